package forge

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/google/go-github/v62/github"
)

// issues leaves out the pull requests that GitHub lists among them.
func (g *gitHub) issues(ctx context.Context, label string, limit int) (List[Task], error) {
	path := g.path + "/issues?state=open&per_page=100"
	if label != "" {
		path += "&labels=" + url.QueryEscape(label)
	}
	issues, err := collect(ctx, g.api, path, limit, func(page []*github.Issue) []*github.Issue {
		return slices.DeleteFunc(page, (*github.Issue).IsPullRequest)
	})
	return convert(issues, taskFromGitHub), err
}

func (g *gitHub) issue(ctx context.Context, number int) (Task, error) {
	issue, _, err := get[github.Issue](ctx, g.api, fmt.Sprintf("%s/issues/%d", g.path, number))
	if err == nil && issue.GetNumber() == 0 {
		err = fmt.Errorf("could not read GitHub's answer: it is not issue %d", number)
	}
	return taskFromGitHub(&issue), err
}

func (g *gitHub) closeIssue(ctx context.Context, number int) error {
	_, err := send[struct{}](ctx, g.api, http.MethodPatch, fmt.Sprintf("%s/issues/%d", g.path, number),
		github.IssueRequest{State: new("closed")})
	return err
}

func taskFromGitHub(i *github.Issue) Task {
	return Task{Body: i.GetBody(), isPull: i.IsPullRequest(), Issue: Issue{
		Number: i.GetNumber(), Title: i.GetTitle(), Author: i.GetUser().GetLogin(), State: i.GetState(),
		Labels: labelNames(i.Labels), Updated: i.GetUpdatedAt().UTC(), URL: i.GetHTMLURL(),
	}}
}

func labelNames(labels []*github.Label) (names []string) {
	for _, label := range labels {
		names = append(names, label.GetName())
	}
	return names
}

func (g *gitHub) events(ctx context.Context, number int) (List[event], error) {
	path := fmt.Sprintf("%s/issues/%d/timeline?per_page=100", g.path, number)
	timeline, err := list[*github.Timeline](ctx, g.api, path, math.MaxInt)
	return convert(timeline, func(t *github.Timeline) event {
		e := event{
			id: t.GetID(), actor: t.GetActor().GetLogin(), at: t.GetCreatedAt().Time, renamed: t.GetEvent() == "renamed",
		}
		if t.GetEvent() == "labeled" {
			e.label = t.GetLabel().GetName()
		}
		return e
	}), err
}

func (g *gitHub) comments(ctx context.Context, number int) (List[Remark], error) {
	path := fmt.Sprintf("%s/issues/%d/comments?per_page=100", g.path, number)
	comments, err := list[*github.IssueComment](ctx, g.api, path, math.MaxInt)
	return convert(comments, func(c *github.IssueComment) Remark {
		return Remark{
			Kind: OnThread, ID: c.GetID(), Author: c.GetUser().GetLogin(), Time: c.GetCreatedAt().UTC(), Body: c.GetBody(),
		}
	}), err
}

// reviews leaves out draft reviews, which GitHub shows to the token's owner. It reads the comments before the
// reviews, so that the review of every comment is known.
func (g *gitHub) reviews(ctx context.Context, number int) (List[Remark], error) {
	path := fmt.Sprintf("%s/pulls/%d", g.path, number)
	lines, err := list[*github.PullRequestComment](ctx, g.api, path+"/comments?per_page=100", math.MaxInt)
	if err != nil {
		return List[Remark]{}, err
	}
	reviews, err := list[*github.PullRequestReview](ctx, g.api, path+"/reviews?per_page=100", math.MaxInt)
	remarks := List[Remark]{Cut: lines.Cut || reviews.Cut}
	drafts := map[int64]bool{}
	for _, r := range reviews.Items {
		if r.SubmittedAt == nil {
			drafts[r.GetID()] = true
			continue
		}
		remarks.Items = append(remarks.Items, Remark{
			Kind: OnReview, ID: r.GetID(), Author: r.GetUser().GetLogin(), Time: r.GetSubmittedAt().UTC(), Body: r.GetBody(),
			Verdict: strings.ToLower(strings.ReplaceAll(r.GetState(), "_", " ")),
		})
	}
	for _, c := range lines.Items {
		if drafts[c.GetPullRequestReviewID()] {
			continue
		}
		remarks.Items = append(remarks.Items, Remark{
			Kind: OnLine, ID: c.GetID(), Author: c.GetUser().GetLogin(), Time: c.GetCreatedAt().UTC(), Body: c.GetBody(),
			Path: c.GetPath(), Line: cmp.Or(c.GetLine(), c.GetOriginalLine()), Removed: c.GetSide() == "LEFT",
			Thread: c.GetInReplyTo(),
		})
	}
	return remarks, err
}

func (g *gitHub) write(ctx context.Context, method, path, body string) error {
	_, err := send[struct{}](ctx, g.api, method, g.path+path, github.IssueComment{Body: &body})
	return err
}

func (g *gitHub) comment(ctx context.Context, number int, body string) error {
	return g.write(ctx, http.MethodPost, fmt.Sprintf("/issues/%d/comments", number), body)
}

func (g *gitHub) editComment(ctx context.Context, id int64, body string) error {
	return g.write(ctx, http.MethodPatch, fmt.Sprintf("/issues/comments/%d", id), body)
}

// replyOnLine names the thread's first comment, since GitHub takes no reply to a reply.
func (g *gitHub) replyOnLine(ctx context.Context, number int, to Remark, body string) error {
	path := fmt.Sprintf("/pulls/%d/comments/%d/replies", number, cmp.Or(to.Thread, to.ID))
	return g.write(ctx, http.MethodPost, path, body)
}
