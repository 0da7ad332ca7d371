package build

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// The roles that the machine knows by name.
const (
	Scout    = "scout"
	Planner  = "prometheus"
	Critic   = "momus"
	Analyst  = "metis"
	Searcher = "librarian"
)

// maxBlockers bounds what one verdict adds to the findings ledger.
const maxBlockers = 50

// Question is a role's Ask, and what became of it.
type Question struct {
	Ask
	Role      string `json:"role"`
	Answer    string `json:"answer,omitempty"` // empty while it is open
	ByDefault bool   `json:"by_default,omitempty"`
}

// MayAsk reports whether the build has a question left.
func (b Build) MayAsk() bool { return len(b.Questions) < maxQuestions }

// OpenQuestion returns the number, from 1, of the first question with no answer, or 0.
func (b Build) OpenQuestion() int {
	return 1 + slices.IndexFunc(b.Questions, func(q Question) bool { return q.Answer == "" })
}

// Asked says that a role has ended its run with a question.
type Asked struct {
	Role string
	Ask  Ask
}

func (o Asked) apply(t *transition) {
	if t.MayAsk() {
		t.Questions = append(t.Questions, Question{Ask: o.Ask, Role: o.Role})
	}
}

// Answered is the answer to the open question.
type Answered struct {
	Text      string
	ByDefault bool
}

func (o Answered) apply(t *transition) {
	q := &t.Questions[t.OpenQuestion()-1]
	q.Answer, q.ByDefault = o.Text, o.ByDefault
	if o.ByDefault {
		t.tell("got no answer in time, and goes on with the default:\n%s", prose.Quote(o.Text))
	}
}

// Declined says that a role has found that the task cannot be done honestly.
type Declined struct{ Role, Reason string }

func (o Declined) apply(t *transition) {
	t.Declined = true
	t.log(o.Role, "declines: %s", prose.Line(o.Reason, 300))
	t.end(End{State: store.Failed, Text: fmt.Sprintf(
		"%s declined the task, so nothing was merged and it is not tried again. "+
			"Change the task, and ask anew. The reason:\n%s",
		o.Role, prose.Quote(prose.Clip(o.Reason, 4000)))})
}

// Silent says that a role before the first todo handed in nothing that could be used.
type Silent struct{ Role, Why string }

func (o Silent) apply(t *transition) {
	t.do(Score{o.Role, false})
	switch t.Phase {
	case Planning:
		t.stop(lintGate, o.Why)
	case Reviewing:
		t.stop(reviewGate, o.Why)
	default:
		t.fail(o.Why)
	}
}

// Served says that a provider takes part in a role's run. After a failover, another provider may finish the run.
type Served struct {
	Role, Provider string
	Tools          []string // the tools that the run was offered
}

func (o Served) apply(t *transition) {
	u := t.use(o.Role)
	u.Providers, u.Declared = appendNew(u.Providers, o.Provider), appendNew(u.Declared, o.Tools...)
}

// Ran says that a role's run has ended.
type Ran struct {
	Served
	Used []string
}

func (o Ran) apply(t *transition) {
	o.Served.apply(t)
	u := t.use(o.Role)
	u.Runs++
	for _, tool := range o.Used {
		if slices.Contains(o.Tools, tool) {
			u.Used = appendNew(u.Used, tool)
		}
	}
}

func (t *transition) use(role string) *Use {
	i := slices.IndexFunc(t.Uses, func(u Use) bool { return u.Role == role })
	if i < 0 {
		i, t.Uses = len(t.Uses), append(t.Uses, Use{Role: role})
	}
	return &t.Uses[i]
}

// WroteOn reports whether a provider has served a role that could change files.
func (b Build) WroteOn(provider string) bool {
	writes := func(tool string) bool { return tool == "Edit" || tool == "Write" || tool == "Bash" }
	return slices.ContainsFunc(b.Uses, func(u Use) bool {
		return slices.Contains(u.Providers, provider) && slices.ContainsFunc(u.Declared, writes)
	})
}

// Judgement is a Verdict, and where it came from.
type Judgement struct {
	Verdict
	Run       string   // the run's name in the findings ledger
	Providers []string // every provider that took part
}

// record scores a role for its verdict, and adds the verdict's blockers to the findings ledger.
func (t *transition) record(role string, j Judgement) {
	t.do(Score{role, true})
	report := Report{Run: j.Run, Commit: t.Head}
	for _, f := range j.Findings {
		if f.Severity == blocker && strings.TrimSpace(f.Text) != "" && len(report.Blockers) < maxBlockers {
			report.Blockers = append(report.Blockers, f.Text)
		}
	}
	if len(report.Blockers) > 0 {
		t.do(report)
	}
}
