package githubtest

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/google/go-github/v62/github"
)

// pullState is what a pull request has beyond an issue.
type pullState struct {
	base, head string
	lagging    string // the commit that is shown for head, if any
	mergeable  *bool  // unknown until a merge is tried
	mergedAt   *github.Timestamp
	mergedAs   string
	queued     string // the commit with which it is in the merge queue
	joining    queueAnswer
}

func (t *thread) isOpen() bool { return t.issue.GetState() == "open" }

// follow brings an open pull request up to date with its branch. Deleting the
// branch closes it.
func (r *Repo) follow(t *thread) {
	if !t.isOpen() || t.branch == "" {
		return
	}
	if head := r.head(t.branch); head != "" {
		if head != t.head {
			r.git("update-ref", fmt.Sprintf("refs/pull/%d/head", t.issue.GetNumber()), head)
		}
		t.head = head
	} else if t.head != "" {
		t.issue.State = new("closed")
	}
}

// pulls returns the pull requests, oldest first.
func (r *Repo) pulls() (pulls []*thread) {
	for _, t := range r.threads {
		if t.branch != "" {
			r.follow(t)
			pulls = append(pulls, t)
		}
	}
	return pulls
}

// summary is a pull request as a list shows it, which is without `merged`.
func (t *thread) summary() github.PullRequest {
	i := t.issue
	return github.PullRequest{
		Number: i.Number, Title: i.Title, Body: i.Body, State: i.State, User: i.User,
		UpdatedAt: i.UpdatedAt, HTMLURL: i.HTMLURL,
		MergedAt: t.mergedAt, MergeCommitSHA: &t.mergedAs,
		Head: &github.PullRequestBranch{Ref: &t.branch, SHA: new(cmp.Or(t.lagging, t.head))},
		Base: &github.PullRequestBranch{Ref: &t.base},
	}
}

func (t *thread) detail() github.PullRequest {
	pull := t.summary()
	pull.Merged, pull.Mergeable = new(t.mergedAt != nil), t.mergeable
	return pull
}

// listPulls ignores a head that names no owner, as GitHub does.
func (r *Repo) listPulls(x exchange) {
	state := cmp.Or(x.req.FormValue("state"), "open")
	owner, branch, byHead := strings.Cut(x.req.FormValue("head"), ":")
	var pulls []github.PullRequest
	for _, t := range slices.Backward(r.pulls()) {
		if (state == "all" || state == t.issue.GetState()) && (!byHead || owner == Owner && branch == t.branch) {
			pulls = append(pulls, t.summary())
		}
	}
	replyPage(x, pulls)
}

func (r *Repo) getPull(t *thread, x exchange) {
	r.follow(t)
	if !strings.HasSuffix(x.req.Header.Get("Accept"), ".diff") {
		pull := t.detail()
		if r.isBehind(t) {
			pull.MergeableState = new("behind")
		}
		reply(x, http.StatusOK, pull)
		return
	}
	for _, line := range r.git("diff", t.base+"..."+t.head, "--") {
		fmt.Fprintln(x.w, line)
	}
}

func (r *Repo) listPullCommits(t *thread, x exchange) {
	r.follow(t)
	commits := r.log(t.base + ".." + t.head)
	slices.Reverse(commits)
	replyPage(x, commits)
}

func (r *Repo) createPull(x exchange) {
	request, ok := decode[github.NewPullRequest](x)
	if !ok {
		return
	}
	base, branch := request.GetBase(), strings.TrimPrefix(request.GetHead(), Owner+":")
	switch {
	case request.GetTitle() == "" || r.head(base) == "" || r.head(branch) == "":
		x.invalid("The title, base or head is missing")
	case slices.ContainsFunc(r.pulls(), func(t *thread) bool {
		return t.isOpen() && t.branch == branch && t.base == base
	}):
		x.invalid("A pull request already exists for " + Owner + ":" + branch + ".")
	case r.log(r.head(base)+".."+r.head(branch)) == nil:
		x.invalid("No commits between " + base + " and " + branch)
	default:
		t := r.newThread(branch, request.GetTitle(), request.GetBody())
		t.base = base
		reply(x, http.StatusCreated, t.detail())
	}
}

func (r *Repo) updatePull(t *thread, x exchange) {
	request, ok := decode[struct{ Title, Body, State, Base *string }](x)
	if !ok {
		return
	}
	r.follow(t)
	if t.mergedAt != nil && (request.State != nil || request.Base != nil) {
		x.invalid("A merged pull request keeps its state and base")
		return
	}
	i := &t.issue
	i.Title, i.Body, i.State = cmp.Or(request.Title, i.Title), cmp.Or(request.Body, i.Body), cmp.Or(request.State, i.State)
	t.base, i.UpdatedAt = *cmp.Or(request.Base, &t.base), r.tick()
	reply(x, http.StatusOK, t.detail())
}
