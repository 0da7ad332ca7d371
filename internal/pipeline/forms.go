package pipeline

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/pipeline/plan"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/tools"
)

// form is the one tool call with which a role ends.
type form[T any] struct {
	spec tools.Spec[T]
	help string
}

var (
	briefForm   = form[Brief]{tools.Define[Brief]("SubmitBrief"), "Hand in the brief."}
	risksForm   = form[risks]{tools.Define[risks]("SubmitRisks"), "Hand in the risks. An empty list is a fair answer."}
	planForm    = form[plan.Plan]{tools.Define[plan.Plan]("SubmitPlan"), "Hand in the whole plan. Code lints it, and a reviewer judges it."}
	verdictForm = form[verdict]{tools.Define[verdict]("SubmitVerdict"), "Hand in your verdict. An approval with a blocker counts as a rejection."}
	workForm    = form[work]{tools.Define[work]("SubmitWork"), "Hand in your work. Code then compares the files with your scope and runs the checks."}
)

// The sizes of a task.
const (
	trivial      = "trivial"
	standard     = "standard"
	architecture = "architecture"
)

// Brief is what the scout makes of a task.
type Brief struct {
	Size     string     `json:"size" jsonschema:"trivial, standard or architecture"`
	Goal     string     `json:"goal" jsonschema:"one short imperative sentence, fit to be a commit's subject"`
	Criteria []string   `json:"criteria" jsonschema:"what must hold when the task is done, each checkable"`
	Plan     *plan.Plan `json:"plan,omitempty" jsonschema:"only for a trivial task: a plan with one todo"`
}

func (b Brief) check() error {
	switch {
	case !slices.Contains([]string{trivial, standard, architecture}, b.Size):
		return fmt.Errorf("size is %q; it must be trivial, standard or architecture", b.Size)
	case strings.TrimSpace(b.Goal) == "":
		return errors.New("the goal is empty")
	}
	return nil
}

func (b Brief) String() string {
	return fmt.Sprintf("Goal: %s\nSize: %s\nCriteria:\n%s", prose.Line(b.Goal, 500), b.Size, bullets(b.Criteria, 1000))
}

type risks struct {
	Risks []string `json:"risks" jsonschema:"each a risk, with its evidence and what the plan should do about it"`
}

type work struct {
	Summary    string   `json:"summary" jsonschema:"what you changed and why, and anything that a reviewer should know"`
	NeedsFiles []string `json:"needs_files,omitempty" jsonschema:"only if the todo cannot be done within its files: the others that it needs. The plan is then amended"`
}

type verdict struct {
	Verdict  string    `json:"verdict" jsonschema:"approve or reject"`
	Findings []finding `json:"findings,omitempty"`
}

type finding struct {
	Severity string `json:"severity" jsonschema:"blocker, important or advisory"`
	Text     string `json:"text" jsonschema:"what is wrong, where, and what would put it right"`
}

const approve, reject, blocker = "approve", "reject", "blocker"

func (v verdict) check() error {
	if v.Verdict != approve && v.Verdict != reject {
		return fmt.Errorf("verdict is %q; it must be approve or reject", v.Verdict)
	}
	for _, f := range v.Findings {
		if !slices.Contains([]string{blocker, "important", "advisory"}, f.Severity) {
			return fmt.Errorf("a severity is %q; it must be blocker, important or advisory", f.Severity)
		}
	}
	return nil
}

// sum is one verdict out of all that a run handed in. Any rejection stands.
func sum(verdicts []verdict) verdict {
	total := verdicts[0]
	for _, v := range verdicts[1:] {
		if total.Findings = append(total.Findings, v.Findings...); v.Verdict != approve {
			total.Verdict = v.Verdict
		}
	}
	return total
}

func (v verdict) approves() bool { return v.Verdict == approve && !v.blocks() }

func (v verdict) blocks() bool {
	return slices.ContainsFunc(v.Findings, func(f finding) bool { return f.Severity == blocker })
}

func (v verdict) String() string {
	word := "Rejected."
	if v.approves() {
		word = "Approved."
	}
	lines := make([]string, len(v.Findings))
	for i, f := range v.Findings {
		lines[i] = f.Severity + ": " + f.Text
	}
	return strings.TrimSpace(word + "\n" + prose.Clip(bullets(lines, 2000), 16<<10))
}
