package build

import (
	"fmt"
	"slices"

	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// Label is a reviewer's label, which has asked for the build of an issue.
type Label struct {
	By     string `json:"by"`     // a login on the forge
	Digest string `json:"digest"` // of the issue's title and text, when the hub saw the label
	// Edited says that the title or the text may have changed before the hub saw the label.
	Edited bool `json:"edited,omitempty"`
}

// IssueRead is an issue's text, which may be built. No later edit changes the task.
type IssueRead struct {
	Task  string
	Needs []int
}

func (o IssueRead) apply(t *transition) {
	t.Task, t.Needs = o.Task, o.Needs
	t.log("", "the task is issue %d: %s", t.Issue, prose.Line(o.Task, 200))
}

// Unblocked says that each issue in Needs is closed, or has a finished commit among After.
type Unblocked struct{ After []string }

func (o Unblocked) apply(t *transition) {
	t.Phase, t.After = Priming, appendNew(slices.Clip(t.After), o.After...)
}

// closing is the line by which a forge closes the issue when the pull request merges.
func (o Order) closing() string {
	if o.Issue == 0 {
		return ""
	}
	return fmt.Sprintf("Closes #%d", o.Issue)
}
