package giteatest

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// Repo is a private repository on a Server. Its methods do what people and CI do, and fail the test on an error.
type Repo struct {
	Name    string
	URL     string // to clone from, with no credentials
	PushURL string // with the owner's credentials
	Dir     string // the bare repository, which a test may only read

	t      testing.TB
	server *Server
}

// AddRepo adds a repository with the branches of the repository at source.
func (s *Server) AddRepo(t testing.TB, source string) *Repo {
	t.Helper()
	name := fmt.Sprint("shop", s.repos.Add(1))
	path := "/" + Owner + "/" + name + ".git"
	r := &Repo{name, s.URL + path, s.signedIn(Owner) + path, filepath.Join(s.dir, "repos", path), t, s}
	owner := s.As(Owner)
	_, _, err := owner.CreateRepo(sdk.CreateRepoOption{Name: name, Private: true, DefaultBranch: "main"})
	r.must(err)
	for _, login := range []string{Hub, Ann, Bob} {
		_, err := owner.AddCollaborator(Owner, name, login, sdk.AddCollaboratorOption{Permission: new(sdk.AccessModeWrite)})
		r.must(err)
	}
	if testenv.Git(t, source, "for-each-ref", "refs/heads") != "" {
		testenv.Git(t, source, "push", "-q", "--all", r.PushURL)
		r.Patiently(func() error {
			_, _, err := owner.ListRepoCommits(Owner, name, sdk.ListCommitOptions{})
			return err
		})
	}
	return r
}

func (r *Repo) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatalf("on Gitea: %v", err)
	}
}

// Patiently tries until there is no error. Gitea takes in a push, and tries a merge, in the background.
func (r *Repo) Patiently(try func() error) {
	r.t.Helper()
	err := try()
	for deadline := time.Now().Add(2 * time.Minute); err != nil && time.Now().Before(deadline); err = try() {
		time.Sleep(100 * time.Millisecond)
	}
	r.must(err)
}

// Protect sets a rule on main. The owner can still push to it.
func (r *Repo) Protect(rule sdk.CreateBranchProtectionOption) {
	r.t.Helper()
	rule.RuleName, rule.EnablePush = "main", true
	rule.EnablePushWhitelist, rule.PushWhitelistUsernames = true, []string{Owner}
	_, _, err := r.server.As(Owner).CreateBranchProtection(Owner, r.Name, rule)
	r.must(err)
}

// SetStatus plays CI.
func (r *Repo) SetStatus(commit, context, state, description string) {
	r.t.Helper()
	_, _, err := r.server.As(Owner).CreateStatus(Owner, r.Name, commit,
		sdk.CreateStatusOption{Context: context, State: sdk.StatusState(state), Description: description})
	r.must(err)
}

// AddIssue has Bob open an issue, and returns its number.
func (r *Repo) AddIssue(title, body string) int {
	r.t.Helper()
	issue, _, err := r.server.As(Bob).CreateIssue(Owner, r.Name, sdk.CreateIssueOption{Title: title, Body: body})
	r.must(err)
	return int(issue.Index)
}

// EditIssue has Bob change an issue's text, in a later second than all before.
func (r *Repo) EditIssue(number int, body string) {
	r.t.Helper()
	time.Sleep(time.Second)
	_, _, err := r.server.As(Bob).EditIssue(Owner, r.Name, int64(number), sdk.EditIssueOption{Body: &body})
	r.must(err)
}

// Label has someone set a label on an issue, after taking it off if it is there.
func (r *Repo) Label(number int, by, name string) {
	r.t.Helper()
	client := r.server.As(by)
	labels, _, err := client.ListRepoLabels(Owner, r.Name, sdk.ListLabelsOptions{})
	r.must(err)
	var label *sdk.Label
	for _, l := range labels {
		if l.Name == name {
			label = l
			_, err = client.DeleteIssueLabel(Owner, r.Name, int64(number), l.ID)
		}
	}
	if label == nil {
		label, _, err = client.CreateLabel(Owner, r.Name, sdk.CreateLabelOption{Name: name, Color: "#00aabb"})
	}
	r.must(err)
	_, _, err = client.AddIssueLabels(Owner, r.Name, int64(number), sdk.IssueLabelsOption{Labels: []int64{label.ID}})
	r.must(err)
}

// IsOpen reports whether an issue or a pull request is open.
func (r *Repo) IsOpen(number int) bool {
	r.t.Helper()
	issue, _, err := r.server.As(Owner).GetIssue(Owner, r.Name, int64(number))
	r.must(err)
	return issue.State == sdk.StateOpen
}

// AddPull has Bob open a pull request into main, and returns its number.
func (r *Repo) AddPull(branch, title, body string) (number int) {
	r.t.Helper()
	r.Patiently(func() error {
		pull, _, err := r.server.As(Bob).CreatePullRequest(Owner, r.Name,
			sdk.CreatePullRequestOption{Head: branch, Base: "main", Title: title, Body: body})
		if err == nil {
			number = int(pull.Index)
		}
		return err
	})
	return number
}

// Pulls returns every pull request, oldest first.
func (r *Repo) Pulls() []*sdk.PullRequest {
	r.t.Helper()
	pulls, _, err := r.server.As(Owner).ListRepoPullRequests(Owner, r.Name,
		sdk.ListPullRequestsOptions{State: sdk.StateAll, Sort: "oldest"})
	r.must(err)
	return pulls
}

// Merge squashes a pull request by hand.
func (r *Repo) Merge(number int) {
	r.t.Helper()
	r.Patiently(func() error {
		merged, _, err := r.server.As(Owner).MergePullRequest(Owner, r.Name, int64(number),
			sdk.MergePullRequestOption{Style: sdk.MergeStyleSquash})
		if err == nil && !merged {
			err = fmt.Errorf("#%d was not merged", number)
		}
		return err
	})
}

// AddComment comments on an issue or a pull request.
func (r *Repo) AddComment(number int, author, body string) {
	r.t.Helper()
	_, _, err := r.server.As(author).CreateIssueComment(Owner, r.Name, int64(number),
		sdk.CreateIssueCommentOption{Body: body})
	r.must(err)
}

// AddReview reviews a pull request, with a state such as APPROVED.
func (r *Repo) AddReview(number int, author, state, body string) {
	r.t.Helper()
	r.review(number, author, sdk.CreatePullReviewOptions{State: sdk.ReviewStateType(state), Body: body})
}

// AddRemark comments on a line of a pull request's diff.
func (r *Repo) AddRemark(number int, author, path string, line int, body string) {
	r.t.Helper()
	r.review(number, author, sdk.CreatePullReviewOptions{
		State:    sdk.ReviewStateComment,
		Comments: []sdk.CreatePullReviewComment{{Path: path, NewLineNum: int64(line), Body: body}},
	})
}

func (r *Repo) review(number int, author string, review sdk.CreatePullReviewOptions) {
	r.t.Helper()
	_, _, err := r.server.As(author).CreatePullReview(Owner, r.Name, int64(number), review)
	r.must(err)
}

// HubsComments returns what Hub has written on an issue or a pull request: on the whole first, and then on lines.
func (r *Repo) HubsComments(number int) (bodies []string) {
	r.t.Helper()
	client := r.server.As(Owner)
	comments, _, err := client.ListIssueComments(Owner, r.Name, int64(number), sdk.ListIssueCommentOptions{})
	r.must(err)
	for _, c := range comments {
		if c.Poster.UserName == Hub {
			bodies = append(bodies, c.Body)
		}
	}
	// For an issue this fails, since an issue has no reviews.
	reviews, _, _ := client.ListPullReviews(Owner, r.Name, int64(number), sdk.ListPullReviewsOptions{})
	for _, review := range reviews {
		lines, _, err := client.ListPullReviewComments(Owner, r.Name, int64(number), review.ID)
		r.must(err)
		for _, c := range lines {
			if c.Reviewer.UserName == Hub {
				bodies = append(bodies, c.Body)
			}
		}
	}
	return bodies
}
