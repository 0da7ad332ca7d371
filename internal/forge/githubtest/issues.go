package githubtest

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/go-github/v62/github"
)

// Login is the account of every token.
const Login = "hub"

// AddComment comments on an issue or a pull request.
func (r *Repo) AddComment(number int, author, body string) {
	r.byHand(number, func(t *thread) { r.comment(t, author, body) })
}

func (r *Repo) comment(t *thread, author, body string) *github.IssueComment {
	event := r.record(t, author, "commented")
	c := &github.IssueComment{ID: event.ID, User: user(author), Body: &body, CreatedAt: event.CreatedAt}
	t.comments = append(t.comments, c)
	return c
}

// record adds to a thread's timeline.
func (r *Repo) record(t *thread, actor, event string) *github.Timeline {
	t.issue.UpdatedAt = r.tick()
	t.timeline = append(t.timeline, &github.Timeline{
		ID: new(r.nextID()), Actor: user(actor), Event: &event, CreatedAt: t.issue.UpdatedAt,
	})
	return t.timeline[len(t.timeline)-1]
}

// AddReview reviews a pull request, with a state such as APPROVED.
func (r *Repo) AddReview(number int, author, state, body string) {
	r.byHand(number, func(t *thread) {
		t.issue.UpdatedAt = r.tick()
		t.reviews = append(t.reviews, &github.PullRequestReview{
			ID: new(r.nextID()), User: user(author), State: &state, Body: &body, SubmittedAt: t.issue.UpdatedAt,
		})
	})
}

// AddRemark comments on a line of a pull request's diff.
func (r *Repo) AddRemark(number int, author, path string, line int, body string) {
	r.byHand(number, func(t *thread) {
		t.remarks = append(t.remarks, &github.PullRequestComment{
			ID: new(r.nextID()), User: user(author), Path: &path, Line: &line, Body: &body, CreatedAt: r.tick(),
		})
	})
}

// Label has someone set a label on an issue, after taking it off if it is there.
func (r *Repo) Label(number int, by, label string) {
	r.byHand(number, func(t *thread) {
		t.issue.Labels = append(slices.DeleteFunc(t.issue.Labels, hasName(label)), &github.Label{Name: &label})
		r.record(t, by, "labeled").Label = &github.Label{Name: &label}
	})
}

// Unlabel takes a label off an issue.
func (r *Repo) Unlabel(number int, by, label string) {
	r.byHand(number, func(t *thread) {
		t.issue.Labels = slices.DeleteFunc(t.issue.Labels, hasName(label))
		r.record(t, by, "unlabeled").Label = &github.Label{Name: &label}
	})
}

func hasName(name string) func(*github.Label) bool {
	return func(l *github.Label) bool { return strings.EqualFold(l.GetName(), name) }
}

// EditIssue changes an issue's text, which leaves nothing in its timeline.
func (r *Repo) EditIssue(number int, body string) {
	r.byHand(number, func(t *thread) { t.issue.Body, t.issue.UpdatedAt = &body, r.tick() })
}

// IsOpen reports whether an issue or a pull request is open.
func (r *Repo) IsOpen(number int) (open bool) {
	r.byHand(number, func(t *thread) { open = t.isOpen() })
	return open
}

// HubsComments returns what Login has written on an issue or a pull request: on the whole first, and then on lines.
func (r *Repo) HubsComments(number int) (bodies []string) {
	r.byHand(number, func(t *thread) {
		for _, c := range t.comments {
			if c.GetUser().GetLogin() == Login {
				bodies = append(bodies, c.GetBody())
			}
		}
		for _, c := range t.remarks {
			if c.GetUser().GetLogin() == Login {
				bodies = append(bodies, c.GetBody())
			}
		}
	})
	return bodies
}

func (r *Repo) listIssues(x exchange) {
	state, label := cmp.Or(x.req.FormValue("state"), "open"), x.req.FormValue("labels")
	var issues []github.Issue
	for _, t := range slices.Backward(r.threads) {
		if (state == "all" || state == t.issue.GetState()) &&
			(label == "" || slices.ContainsFunc(t.issue.Labels, hasName(label))) {
			issues = append(issues, t.issue)
		}
	}
	replyPage(x, issues)
}

func (r *Repo) updateIssue(t *thread, x exchange) {
	if request, ok := decode[github.IssueRequest](x); ok {
		t.issue.State, t.issue.UpdatedAt = cmp.Or(request.State, t.issue.State), r.tick()
		reply(x, http.StatusOK, t.issue)
	}
}

func (r *Repo) createComment(t *thread, x exchange) {
	if request, ok := decode[github.IssueComment](x); ok {
		reply(x, http.StatusCreated, r.comment(t, Login, request.GetBody()))
	}
}

func (r *Repo) editComment(x exchange) {
	request, ok := decode[github.IssueComment](x)
	if !ok {
		return
	}
	for _, t := range r.threads {
		for _, c := range t.comments {
			if strconv.FormatInt(c.GetID(), 10) == x.req.PathValue("comment_id") {
				c.Body, t.issue.UpdatedAt = request.Body, r.tick()
				reply(x, http.StatusOK, c)
				return
			}
		}
	}
	x.notFound()
}

// createReply takes no reply to a reply.
func (r *Repo) createReply(t *thread, x exchange) {
	request, ok := decode[github.IssueComment](x)
	if !ok {
		return
	}
	for _, c := range t.remarks {
		if strconv.FormatInt(c.GetID(), 10) == x.req.PathValue("comment_id") && c.InReplyTo == nil {
			answer := *c
			answer.ID, answer.InReplyTo = new(r.nextID()), c.ID
			answer.User, answer.Body, answer.CreatedAt = user(Login), request.Body, r.tick()
			t.remarks = append(t.remarks, &answer)
			reply(x, http.StatusCreated, answer)
			return
		}
	}
	x.notFound()
}

var closes = regexp.MustCompile(`(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? #(\d+)`)

// closeIssuesOf closes the issues that a merged pull request names.
func (r *Repo) closeIssuesOf(t *thread) {
	for _, match := range closes.FindAllStringSubmatch(t.issue.GetBody(), -1) {
		if n, _ := strconv.Atoi(match[1]); n >= 1 && n <= len(r.threads) {
			r.threads[n-1].issue.State = new("closed")
		}
	}
}
