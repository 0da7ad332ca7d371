package build

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/pipeline/plan"
	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// The sizes of a task.
const (
	Trivial      = "trivial"
	Standard     = "standard"
	Architecture = "architecture"
)

// Brief is what the scout makes of a task.
type Brief struct {
	Size     string     `json:"size" jsonschema:"trivial, standard or architecture"`
	Goal     string     `json:"goal" jsonschema:"the outcome that is wanted, in a sentence or two"`
	Subject  string     `json:"subject,omitempty" jsonschema:"the commit's subject: imperative, within 60 characters"`
	Criteria []string   `json:"criteria" jsonschema:"what must hold when the task is done, each checkable"`
	Files    []string   `json:"files,omitempty" jsonschema:"those that later roles should read, such as src/a.go:40-75"`
	Notes    string     `json:"notes,omitempty" jsonschema:"what you found in the code and the chat that later roles need"`
	Plan     *plan.Plan `json:"plan,omitempty" jsonschema:"with one todo, whenever one agent can do the task"`
}

// Check says what is wrong with a brief, apart from its plan.
func (b Brief) Check() error {
	switch {
	case !slices.Contains([]string{Trivial, Standard, Architecture}, b.Size):
		return fmt.Errorf("size is %q; it must be trivial, standard or architecture", b.Size)
	case strings.TrimSpace(b.Goal) == "":
		return errors.New("the goal is empty")
	}
	return nil
}

// BringsPlan reports whether the brief has a plan that can take the short road.
func (b Brief) BringsPlan() bool {
	return b.Size != Architecture && b.Plan != nil && len(b.Plan.Todos) == 1
}

// Title is the subject of the build's commit.
func (b Brief) Title() string { return cmp.Or(strings.TrimSpace(b.Subject), b.Goal) }

func (b Brief) String() string {
	return fmt.Sprintf("Goal: %s\nSize: %s\nCriteria:\n%s",
		prose.Line(b.Goal, 500), b.Size, prose.Bullets(b.Criteria, 1000))
}

// Work is what an executor hands in.
type Work struct {
	Summary    string   `json:"summary" jsonschema:"what you changed and why, and anything that a reviewer should know"`
	NeedsFiles []string `json:"needs_files,omitempty" jsonschema:"only if the todo cannot be done within its files: the others that it needs, or existing tests that it must alter. The plan is then amended"`
	Replies    []Answer `json:"replies,omitempty" jsonschema:"only if your todo quotes numbered review comments: one for each, which is posted under it"`
}

// Answer is an executor's reply to a reviewer's comment on the pull request.
type Answer struct {
	Comment int    `json:"comment"`
	Text    string `json:"text"`
}

// Verdict is what a reviewer hands in.
type Verdict struct {
	Verdict  string    `json:"verdict" jsonschema:"approve or reject"`
	Findings []Finding `json:"findings,omitempty"`
}

// Finding is one remark in a Verdict.
type Finding struct {
	Severity string `json:"severity" jsonschema:"blocker, important or advisory"`
	Text     string `json:"text" jsonschema:"what is wrong, where, and what would put it right"`
}

const approve, reject, blocker, advisory = "approve", "reject", "blocker", "advisory"

// Check says what keeps a verdict from being read.
func (v Verdict) Check() error {
	if v.Verdict != approve && v.Verdict != reject {
		return fmt.Errorf("verdict is %q; it must be approve or reject", v.Verdict)
	}
	for _, f := range v.Findings {
		if !slices.Contains([]string{blocker, "important", advisory}, f.Severity) {
			return fmt.Errorf("a severity is %q; it must be blocker, important or advisory", f.Severity)
		}
	}
	return nil
}

// Sum combines all the verdicts that a run handed in. If any of them rejects, so does the sum.
func Sum(verdicts []Verdict) Verdict {
	total := Verdict{Verdict: verdicts[0].Verdict}
	for _, v := range verdicts {
		total.Findings = append(total.Findings, v.Findings...)
		if v.Verdict != approve {
			total.Verdict = v.Verdict
		}
	}
	return total
}

func (v Verdict) approves() bool {
	return v.Verdict == approve && !slices.ContainsFunc(v.Findings, func(f Finding) bool { return f.Severity == blocker })
}

func (v Verdict) lines() []string {
	lines := make([]string, len(v.Findings))
	for i, f := range v.Findings {
		lines[i] = f.Severity + ": " + f.Text
	}
	return lines
}

func (v Verdict) String() string {
	word := "Rejected."
	if v.approves() {
		word = "Approved."
	}
	return strings.TrimSpace(word + "\n" + prose.Clip(prose.Bullets(v.lines(), 2000), 16<<10))
}

// Ask is a role's question to the owner.
type Ask struct {
	Question string   `json:"question" jsonschema:"complete in itself, for a person who has not seen the code"`
	Options  []string `json:"options,omitempty"`
	Default  string   `json:"default" jsonschema:"the answer that is taken if none comes; if no guess is safe, say to decline the task"`
}

// Check says why a question cannot be put to the owner.
func (a Ask) Check() error {
	switch {
	case strings.TrimSpace(a.Question) == "":
		return errors.New("the question is empty")
	case strings.TrimSpace(a.Default) == "":
		return errors.New("the default is empty; give the answer that you would choose")
	case len(a.Question)+len(a.Default)+len(strings.Join(a.Options, "")) > 4000 || len(a.Options) > 10:
		return errors.New("it is too long to read on a phone; keep it within 4,000 bytes and 10 options")
	}
	return nil
}
