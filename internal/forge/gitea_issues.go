package forge

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"time"

	sdk "code.gitea.io/sdk/gitea"
)

func (g *gitea) issues(ctx context.Context, label string, limit int) (List[Task], error) {
	options := sdk.ListIssueOption{State: sdk.StateOpen, Type: sdk.IssueTypeIssue}
	if label != "" {
		options.Labels = []string{label}
	}
	issues, err := pages(limit, func(page sdk.ListOptions) ([]*sdk.Issue, *sdk.Response, error) {
		options.ListOptions = page
		return g.client(ctx).ListRepoIssues(g.owner, g.name, options)
	})
	return convert(issues, taskFromGitea), err
}

func (g *gitea) issue(ctx context.Context, number int) (Task, error) {
	issue, err := answered(g.client(ctx).GetIssue(g.owner, g.name, int64(number)))
	if err != nil {
		return Task{}, err
	}
	if issue.Index == 0 {
		return Task{}, errors.New("could not read Gitea's answer: it is no issue")
	}
	return taskFromGitea(issue), nil
}

func (g *gitea) closeIssue(ctx context.Context, number int) error {
	_, err := answered(g.client(ctx).EditIssue(g.owner, g.name, int64(number),
		sdk.EditIssueOption{State: new(sdk.StateClosed)}))
	return err
}

func taskFromGitea(i *sdk.Issue) Task {
	return Task{Body: i.Body, isPull: i.PullRequest != nil, Issue: Issue{
		Number: int(i.Index), Title: i.Title, Author: login(i.Poster), State: string(i.State),
		Labels: giteaLabels(i.Labels), Updated: i.Updated.UTC(), URL: i.HTMLURL,
	}}
}

func giteaLabels(labels []*sdk.Label) (names []string) {
	for _, label := range labels {
		names = append(names, label.Name)
	}
	return names
}

// giteaEvent is an entry of a timeline. The SDK's own type expects a list of labels, and so cannot read an event's
// label.
type giteaEvent struct {
	ID      int64      `json:"id"`
	Type    string     `json:"type"`
	User    *sdk.User  `json:"user"`
	Body    string     `json:"body"` // for a label, "1" if it was set
	Created time.Time  `json:"created_at"`
	Label   *sdk.Label `json:"label"`
}

func (g *gitea) events(ctx context.Context, number int) (List[event], error) {
	timeline, err := pages(math.MaxInt, func(page sdk.ListOptions) (events []giteaEvent, _ *sdk.Response, err error) {
		address := g.api.JoinPath("repos", g.owner, g.name, "issues", strconv.Itoa(number), "timeline")
		address.RawQuery = url.Values{"page": {strconv.Itoa(page.Page)}, "limit": {strconv.Itoa(page.PageSize)}}.Encode()
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
		if err != nil {
			return nil, nil, err
		}
		resp, err := g.http.Do(req)
		if err != nil {
			return nil, nil, err
		}
		defer resp.Body.Close()
		err = json.NewDecoder(resp.Body).Decode(&events)
		return events, nil, err
	})
	return convert(timeline, func(t giteaEvent) event {
		e := event{id: t.ID, actor: login(t.User), at: t.Created, renamed: t.Type == "change_title"}
		if t.Type == "label" && t.Body == "1" && t.Label != nil {
			e.label = t.Label.Name
		}
		return e
	}), err
}

// comments makes one request: Gitea gives all the comments, whatever page is asked for.
func (g *gitea) comments(ctx context.Context, number int) (List[Remark], error) {
	comments, err := answered(g.client(ctx).ListIssueComments(g.owner, g.name, int64(number),
		sdk.ListIssueCommentOptions{}))
	return convert(List[*sdk.Comment]{Items: comments}, func(c *sdk.Comment) Remark {
		return Remark{Kind: OnThread, ID: c.ID, Author: login(c.Poster), Time: c.Created.UTC(), Body: c.Body}
	}), err
}

// giteaVerdicts lacks the states of a draft and of a request for a review.
var giteaVerdicts = map[sdk.ReviewStateType]string{
	sdk.ReviewStateApproved: "approved", sdk.ReviewStateRequestChanges: "changes requested",
	sdk.ReviewStateComment: "commented",
}

func (g *gitea) reviews(ctx context.Context, number int) (List[Remark], error) {
	client := g.client(ctx)
	reviews, err := pages(math.MaxInt, func(page sdk.ListOptions) ([]*sdk.PullReview, *sdk.Response, error) {
		return client.ListPullReviews(g.owner, g.name, int64(number), sdk.ListPullReviewsOptions{ListOptions: page})
	})
	remarks := List[Remark]{Cut: reviews.Cut}
	for _, r := range reviews.Items {
		verdict, submitted := giteaVerdicts[r.State]
		if !submitted {
			continue
		}
		remarks.Items = append(remarks.Items, Remark{
			Kind: OnReview, ID: r.ID, Author: login(r.Reviewer), Time: r.Submitted.UTC(), Body: r.Body, Verdict: verdict,
		})
		if r.CodeCommentsCount == 0 {
			continue
		}
		lines, err := answered(client.ListPullReviewComments(g.owner, g.name, int64(number), r.ID))
		if err != nil {
			return List[Remark]{}, err
		}
		for _, c := range lines {
			remarks.Items = append(remarks.Items, Remark{
				Kind: OnLine, ID: c.ID, Author: login(c.Reviewer), Time: c.Created.UTC(), Body: c.Body,
				Path: c.Path, Line: int(max(c.LineNum, c.OldLineNum)), Removed: c.LineNum == 0,
			})
		}
	}
	return remarks, err
}

func (g *gitea) comment(ctx context.Context, number int, body string) error {
	_, err := answered(g.client(ctx).CreateIssueComment(g.owner, g.name, int64(number),
		sdk.CreateIssueCommentOption{Body: body}))
	return err
}

func (g *gitea) editComment(ctx context.Context, id int64, body string) error {
	_, err := answered(g.client(ctx).EditIssueComment(g.owner, g.name, id, sdk.EditIssueCommentOption{Body: body}))
	return err
}

// replyOnLine comments on the same line, which is what makes a thread on Gitea.
func (g *gitea) replyOnLine(ctx context.Context, number int, to Remark, body string) error {
	comment := sdk.CreatePullReviewComment{Path: to.Path, Body: body, NewLineNum: int64(to.Line)}
	if to.Removed {
		comment.NewLineNum, comment.OldLineNum = 0, int64(to.Line)
	}
	_, err := answered(g.client(ctx).CreatePullReview(g.owner, g.name, int64(number),
		sdk.CreatePullReviewOptions{State: sdk.ReviewStateComment, Comments: []sdk.CreatePullReviewComment{comment}}))
	return err
}
