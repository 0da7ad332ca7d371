package forge

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/google/go-github/v62/github"
	"golang.org/x/sync/errgroup"
)

// Issues leaves out the pull requests that GitHub lists among them.
func (g *gitHub) Issues(ctx context.Context) (List[Issue], error) {
	issues, err := collect(ctx, g.api, g.path+"/issues?state=open&per_page=100", maxItems, func(page []*github.Issue) []*github.Issue {
		return slices.DeleteFunc(page, (*github.Issue).IsPullRequest)
	})
	return convert(issues, issueFromGitHub), err
}

func (g *gitHub) Issue(ctx context.Context, number int) (IssueDetail, error) {
	issue, _, err := get[github.Issue](ctx, g.api, fmt.Sprintf("%s/issues/%d", g.path, number))
	if err != nil {
		return IssueDetail{}, fmt.Errorf("issue %d: %w", number, err)
	}
	if issue.IsPullRequest() {
		return IssueDetail{}, fmt.Errorf("%d is a pull request: look it up with `prs`", number)
	}
	comments, err := g.comments(ctx, number)
	return IssueDetail{issueFromGitHub(&issue), discussion(issue.GetBody(), comments)}, err
}

func (g *gitHub) PullRequests(ctx context.Context) (List[PullRequest], error) {
	pulls, err := list[*github.PullRequest](ctx, g.api, g.path+"/pulls?state=open&per_page=100", maxItems)
	return convert(pulls, pullFromGitHub), err
}

func (g *gitHub) PullRequest(ctx context.Context, id string) (PullRequestDetail, error) {
	number, err := strconv.Atoi(id)
	if err != nil {
		return PullRequestDetail{}, fmt.Errorf("on GitHub a pull request goes by its number, not by %q: `prs` alone lists them", id)
	}
	pull, err := g.pull(ctx, number)
	if err != nil {
		return PullRequestDetail{}, err
	}

	path := fmt.Sprintf("%s/pulls/%d", g.path, number)
	var (
		comments List[Comment]
		reviews  List[*github.PullRequestReview]
		remarks  List[*github.PullRequestComment]
		commits  List[*github.RepositoryCommit]
		diff     Diff
	)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		comments, err = g.comments(ctx, number)
		return err
	})
	group.Go(func() (err error) {
		reviews, err = list[*github.PullRequestReview](ctx, g.api, path+"/reviews?per_page=100", math.MaxInt)
		return err
	})
	group.Go(func() (err error) {
		remarks, err = list[*github.PullRequestComment](ctx, g.api, path+"/comments?per_page=100", math.MaxInt)
		return err
	})
	group.Go(func() (err error) {
		commits, err = list[*github.RepositoryCommit](ctx, g.api, path+"/commits?per_page=100", maxCommits)
		return err
	})
	group.Go(func() (err error) {
		diff, err = g.diff(ctx, path)
		return err
	})
	if err := group.Wait(); err != nil {
		return PullRequestDetail{}, err
	}
	// A review with no time is a draft of the token's owner.
	reviews.Items = slices.DeleteFunc(reviews.Items, func(r *github.PullRequestReview) bool { return r.SubmittedAt == nil })
	return PullRequestDetail{
		PullRequest: pullFromGitHub(pull),
		Discussion:  discussion(pull.GetBody(), comments, convert(reviews, reviewFromGitHub), convert(remarks, remarkFromGitHub)),
		Commits:     convert(commits, commitFromGitHub),
		Diff:        diff,
	}, nil
}

func (g *gitHub) pull(ctx context.Context, number int) (*github.PullRequest, error) {
	pull, _, err := get[github.PullRequest](ctx, g.api, fmt.Sprintf("%s/pulls/%d", g.path, number))
	if err != nil {
		return nil, fmt.Errorf("pull request %d: %w", number, err)
	}
	return &pull, nil
}

func (g *gitHub) diff(ctx context.Context, pullPath string) (Diff, error) {
	resp, err := g.api.open(ctx, pullPath, "application/vnd.github.diff")
	if hasStatus(err, http.StatusNotAcceptable) { // too large for GitHub to give any of it
		return Diff{Cut: true}, nil
	}
	if err != nil {
		return Diff{}, err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(io.LimitReader(resp.Body, maxDiffBytes+1))
	return boundedDiff(string(text)), err
}

func (g *gitHub) comments(ctx context.Context, number int) (List[Comment], error) {
	path := fmt.Sprintf("%s/issues/%d/comments?per_page=100", g.path, number)
	comments, err := list[*github.IssueComment](ctx, g.api, path, math.MaxInt)
	return convert(comments, func(c *github.IssueComment) Comment {
		return Comment{Author: c.GetUser().GetLogin(), Time: c.GetCreatedAt().UTC(), Body: c.GetBody()}
	}), err
}

// discussion merges lists of comments and keeps the latest, which say where
// things stand.
func discussion(body string, lists ...List[Comment]) Discussion {
	var all []Comment
	cut := false
	for _, l := range lists {
		all, cut = append(all, l.Items...), cut || l.Cut
	}
	slices.SortStableFunc(all, func(a, b Comment) int { return a.Time.Compare(b.Time) })
	latest := List[Comment]{Items: all[max(0, len(all)-maxComments):], Cut: cut || len(all) > maxComments}
	return Discussion{Body: clip(body, maxBodyBytes), Comments: convert(latest, func(c Comment) Comment {
		c.Body = clip(c.Body, maxCommentBytes)
		return c
	})}
}

func reviewFromGitHub(r *github.PullRequestReview) Comment {
	about := "review: " + strings.ToLower(strings.ReplaceAll(r.GetState(), "_", " "))
	return Comment{Author: r.GetUser().GetLogin(), Time: r.GetSubmittedAt().UTC(), About: about, Body: r.GetBody()}
}

func remarkFromGitHub(c *github.PullRequestComment) Comment {
	about := c.GetPath()
	if line := cmp.Or(c.GetLine(), c.GetOriginalLine()); line > 0 {
		about += ":" + strconv.Itoa(line)
	}
	return Comment{Author: c.GetUser().GetLogin(), Time: c.GetCreatedAt().UTC(), About: about, Body: c.GetBody()}
}

func issueFromGitHub(i *github.Issue) Issue {
	return Issue{
		Number: i.GetNumber(), Title: i.GetTitle(), Author: i.GetUser().GetLogin(), State: i.GetState(),
		Labels: labelNames(i.Labels), Updated: i.GetUpdatedAt().UTC(), URL: i.GetHTMLURL(),
	}
}

func pullFromGitHub(p *github.PullRequest) PullRequest {
	state := p.GetState()
	if p.MergedAt != nil {
		state = "merged"
	} else if state == "open" && p.GetDraft() {
		state = "draft"
	}
	return PullRequest{
		Issue: Issue{
			Number: p.GetNumber(), Title: p.GetTitle(), Author: p.GetUser().GetLogin(), State: state,
			Labels: labelNames(p.Labels), Updated: p.GetUpdatedAt().UTC(), URL: p.GetHTMLURL(),
		},
		Branch: p.GetHead().GetRef(), Commit: p.GetHead().GetSHA(), Base: p.GetBase().GetRef(),
	}
}

func labelNames(labels []*github.Label) (names []string) {
	for _, label := range labels {
		names = append(names, label.GetName())
	}
	return names
}
