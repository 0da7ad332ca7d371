package forge

import (
	"fmt"
	"strings"
	"time"
)

// The bounds keep any one result fit for a chat message or a model's context.
const (
	maxCommits      = 30
	maxItems        = 100
	maxComments     = 20
	maxBodyBytes    = 8_000
	maxCommentBytes = 2_000
	maxDiffBytes    = 40_000
)

// List is a list that may be incomplete.
type List[T any] struct {
	Items []T  `json:"items"` // never nil
	Cut   bool `json:"cut"`   // there are, or may be, more
}

func firstOf[T any](items []T, n int) List[T] {
	return List[T]{Items: append([]T{}, items[:min(n, len(items))]...), Cut: len(items) > n}
}

func convert[From, To any](list List[From], f func(From) To) List[To] {
	items := make([]To, len(list.Items))
	for i, item := range list.Items {
		items[i] = f(item)
	}
	return List[To]{Items: items, Cut: list.Cut}
}

// Commit is one entry of a log.
type Commit struct {
	SHA     string    `json:"sha"`
	Author  string    `json:"author"`
	Time    time.Time `json:"time"`
	Subject string    `json:"subject"`
}

// Branch is a branch and its newest commit.
type Branch struct {
	Name   string `json:"name"`
	Commit string `json:"commit"`
	Base   bool   `json:"base"`
}

// Issue is the heading of an issue, and of a pull request.
type Issue struct {
	Number  int       `json:"number,omitempty"` // plain git has none
	Title   string    `json:"title"`
	Author  string    `json:"author"`
	State   string    `json:"state"` // open, draft, closed or merged
	Labels  []string  `json:"labels,omitempty"`
	Updated time.Time `json:"updated"`
	URL     string    `json:"url,omitempty"`
}

// PullRequest asks that Branch, now at Commit, be merged into Base.
type PullRequest struct {
	Issue
	Branch string `json:"branch"`
	Commit string `json:"commit"`
	Base   string `json:"base"`
}

// Discussion is an opening text and the latest comments on it, oldest first.
type Discussion struct {
	Body     string        `json:"body"`
	Comments List[Comment] `json:"comments"`
}

// Comment is a remark or a review.
type Comment struct {
	Author string    `json:"author"`
	Time   time.Time `json:"time"`
	About  string    `json:"about,omitempty"` // a review's verdict, or a place in the diff
	Body   string    `json:"body"`
}

// IssueDetail is an issue with what was said in it.
type IssueDetail struct {
	Issue
	Discussion
}

// PullRequestDetail is a pull request with what was said and what it changes.
type PullRequestDetail struct {
	PullRequest
	Discussion
	Commits List[Commit] `json:"commits"` // oldest first
	Diff    Diff         `json:"diff"`
}

// Diff is a unified diff against the point where a branch left its base.
type Diff struct {
	Text string `json:"text"`
	Cut  bool   `json:"cut"` // the end, or a file that is too large, is left out
}

func boundedDiff(text string) Diff {
	if len(text) <= maxDiffBytes {
		return Diff{Text: text}
	}
	return Diff{Text: text[:strings.LastIndexByte(text[:maxDiffBytes], '\n')+1], Cut: true}
}

// Checks is all that is known about the checks on one commit.
type Checks struct {
	Commit string  `json:"commit"`         // empty in an empty repository
	Items  []Check `json:"items"`          // never nil, and never cut
	Note   string  `json:"note,omitempty"` // what Items cannot show

	runs []Check // the workflow runs that have no job in Items to speak for them
}

// Check is a check run, a workflow run or a commit status. Names need not be
// unique.
type Check struct {
	Name   string     `json:"name"`
	State  CheckState `json:"state"`
	Detail string     `json:"detail"` // the state in the forge's own word
	URL    string     `json:"url,omitempty"`

	id       int64  // of a check run or a job, by which its log is found
	output   string // what the check reports
	stalled  bool   // it failed without judging the code: it was cancelled, or never started
	workflow string // another name by which required_checks may list it
}

// CheckState is what a check means for its commit.
type CheckState string

// The states of a check. A Skipped check neither blocks a commit nor vouches for it.
const (
	Failed  CheckState = "failed"
	Pending CheckState = "pending"
	Passed  CheckState = "passed"
	Skipped CheckState = "skipped"
)

// clip shortens text to about n bytes, and says so in it.
func clip(text string, n int) string {
	text = strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n"))
	if len(text) <= n {
		return text
	}
	return fmt.Sprintf("%s [cut: %d more bytes]", strings.ToValidUTF8(text[:n], ""), len(text)-n)
}

func subject(message string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(message), "\n")
	return clip(line, 200)
}
