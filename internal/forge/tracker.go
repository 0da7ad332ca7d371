package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// Tracker is where people give a repository work, and talk about it: its issues and its
// reviews. Nothing that it returns is cut, and each of its writes can be repeated.
type Tracker struct{ host host }

// Tracker returns repo's Tracker, or ErrNoTracker. It makes no request.
func (f *Forges) Tracker(ctx context.Context, repo config.Repo) (Tracker, error) {
	h, err := f.host(ctx, repo)
	if err == nil && h == nil {
		err = ErrNoTracker
	}
	return Tracker{h}, err
}

// Task is an issue with its whole text.
type Task struct {
	Issue
	Body string

	isPull bool
}

// HasLabel ignores letter case, as forges do.
func (t Task) HasLabel(label string) bool {
	return slices.ContainsFunc(t.Labels, func(l string) bool { return strings.EqualFold(l, label) })
}

// Task returns an issue. For an issue that does not exist, the error is a *RefusedError.
func (t Tracker) Task(ctx context.Context, number int) (Task, error) {
	task, err := t.host.issue(ctx, number)
	switch {
	case err != nil:
		return Task{}, final(fmt.Sprint("read issue ", number), err)
	case task.isPull:
		return Task{}, &RefusedError{Reason: fmt.Sprintf("%d is a pull request: look it up with `prs`", number)}
	}
	return task, nil
}

// IsOpen reports whether an issue or a pull request is open. If it does not exist, the error is a *RefusedError.
func (t Tracker) IsOpen(ctx context.Context, number int) (bool, error) {
	task, err := t.host.issue(ctx, number)
	return task.State == "open", final(fmt.Sprint("read issue ", number), err)
}

// Close closes an issue, if it is open.
func (t Tracker) Close(ctx context.Context, number int) error {
	if open, err := t.IsOpen(ctx, number); !open || err != nil {
		return err
	}
	return final(fmt.Sprint("close issue ", number), t.host.closeIssue(ctx, number))
}

// Labelled lists the open issues that have a label, oldest first.
func (t Tracker) Labelled(ctx context.Context, label string) ([]Task, error) {
	tasks, err := whole(t.host.issues(ctx, label, math.MaxInt))
	tasks = slices.DeleteFunc(tasks, func(task Task) bool { return !task.HasLabel(label) })
	slices.SortFunc(tasks, func(a, b Task) int { return a.Number - b.Number })
	return tasks, err
}

func whole[T any](list List[T], err error) ([]T, error) {
	if err == nil && list.Cut {
		return nil, fmt.Errorf("the forge's list has more than %d pages, which is more than the hub reads", maxPages)
	}
	return list.Items, err
}

// Labelling is the last time that someone set a label on an issue.
type Labelling struct {
	ID int64 // zero if the forge does not show it
	By string
	At time.Time
	// Edited says that the issue's title or text has changed since the label was set. Forges date only an issue's last
	// change, in whole seconds, so a later comment or label can hide an edit. Touched says that anything has changed
	// since.
	Edited, Touched bool
}

// Labelling tells who set a label that task has.
func (t Tracker) Labelling(ctx context.Context, task Task, label string) (Labelling, error) {
	events, err := whole(t.host.events(ctx, task.Number))
	if err != nil {
		return Labelling{}, err
	}
	var renamed bool
	var last time.Time
	for _, e := range slices.Backward(events) {
		renamed = renamed || e.renamed
		if e.at.After(last) {
			last = e.at
		}
		if strings.EqualFold(e.label, label) {
			return Labelling{e.id, e.actor, e.at, renamed || task.Updated.After(last), task.Updated.After(e.at)}, nil
		}
	}
	return Labelling{}, nil
}

// RemarkKind is where a Remark was made.
type RemarkKind string

// The kinds. A forge numbers the remarks of each kind separately.
const (
	OnThread RemarkKind = "comment"
	OnReview RemarkKind = "review"
	OnLine   RemarkKind = "line"
)

// Remark is a comment or a review. It is stored as JSON.
type Remark struct {
	Kind   RemarkKind `json:"kind"`
	ID     int64      `json:"id"`
	Author string     `json:"author"`
	Time   time.Time  `json:"time"`
	Body   string     `json:"body"`
	// Verdict is a review's: approved, changes requested, commented or dismissed.
	Verdict string `json:"verdict,omitempty"`

	// These are set for a remark on a line.
	Path    string `json:"path,omitempty"`
	Line    int    `json:"line,omitempty"`
	Removed bool   `json:"removed,omitempty"` // Line counts in the file as it was
	Thread  int64  `json:"thread,omitempty"`  // the remark that it follows, if any
}

// Key identifies the remark within its repository.
func (r Remark) Key() string { return fmt.Sprintf("%s %d", r.Kind, r.ID) }

// About is a review's verdict, or a place in the diff.
func (r Remark) About() string {
	switch {
	case r.Kind == OnReview:
		return "review: " + r.Verdict
	case r.Line > 0 && r.Removed:
		return fmt.Sprintf("%s:%d before the change", r.Path, r.Line)
	case r.Line > 0:
		return fmt.Sprintf("%s:%d", r.Path, r.Line)
	}
	return r.Path
}

// ownMark starts each of the hub's own comments, and does not show on the forge's page. The hub may write under a
// reviewer's login, so the author alone cannot identify the hub's comments.
const ownMark = "<!-- ratatoskr "

func marked(key, text string) string { return ownMark + key + " -->\n" + text }

// Asks reports whether the remark may ask for a change: it has words, and is neither an approval nor the hub's own.
func (r Remark) Asks() bool {
	return strings.TrimSpace(r.Body) != "" && !strings.HasPrefix(r.Body, ownMark) &&
		r.Verdict != "approved" && r.Verdict != "dismissed"
}

// Comments returns the comments on an issue, oldest first.
func (t Tracker) Comments(ctx context.Context, number int) ([]Remark, error) {
	return whole(t.host.comments(ctx, number))
}

// Remarks returns all that was said on a pull request, oldest first.
func (t Tracker) Remarks(ctx context.Context, number int) ([]Remark, error) {
	comments, err := t.host.comments(ctx, number)
	if err != nil {
		return nil, err
	}
	reviews, err := t.host.reviews(ctx, number)
	return whole(inOrder(comments, reviews), err)
}

// Say creates or updates the issue's comment that is marked with key. Nobody else may know key beforehand.
func (t Tracker) Say(ctx context.Context, number int, key, text string) error {
	comments, err := t.Comments(ctx, number)
	if err != nil {
		return err
	}
	body := marked(key, text)
	switch i := slices.IndexFunc(comments, markedWith(key)); {
	case i < 0:
		err = t.host.comment(ctx, number, body)
	case strings.TrimSpace(comments[i].Body) != strings.TrimSpace(body):
		err = t.host.editComment(ctx, comments[i].ID, body)
	}
	return final(fmt.Sprint("comment on issue ", number), err)
}

func markedWith(key string) func(Remark) bool {
	return func(r Remark) bool { return strings.HasPrefix(r.Body, ownMark+key+" -->") }
}

// Reply answers a remark on a pull request, unless a reply that is marked with key is already there.
func (t Tracker) Reply(ctx context.Context, number int, to Remark, key, text string) error {
	remarks, err := t.Remarks(ctx, number)
	if err != nil || slices.ContainsFunc(remarks, markedWith(key)) {
		return err
	}
	if to.Kind == OnLine {
		// A forge refuses this once the comment, or its line, has gone.
		if err := t.host.replyOnLine(ctx, number, to, marked(key, text)); !errors.As(err, new(*statusError)) {
			return err
		}
	}
	quote := prose.Quote(prose.Line(cmp.Or(to.Body, to.About()), 200))
	err = t.host.comment(ctx, number, marked(key, fmt.Sprintf("%s\n\n@%s %s", quote, to.Author, text)))
	return final(fmt.Sprint("comment on pull request ", number), err)
}

// Base returns the newest commit of the base branch.
func (t Tracker) Base(ctx context.Context) (string, error) { return t.host.resolve(ctx, "") }
