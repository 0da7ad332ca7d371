package build

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/gate"
	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// Inspected is what the paths that Head changes say about it.
type Inspected struct {
	Empty     bool // the executors have changed nothing
	Sensitive bool // it needs the security reviewer
}

func (o Inspected) apply(t *transition) {
	if o.Empty {
		t.sendBack("The diff is empty: the base is as it would be with this work.")
		t.stop(ComplianceGate, "The diff is empty: the work was undone, or the base has all of it by now.")
		return
	}
	t.Inspected, t.Sensitive = t.Head, o.Sensitive
	t.do(Name{t.Head})
}

// NeedsArchive reports whether the OpenSpec change has yet to be ticked and archived.
func (b Build) NeedsArchive() bool { return b.Change != "" && b.Archived == nil }

// Archived says that Head has the OpenSpec change ticked and archived.
type Archived struct {
	Head  string
	Paths []string
}

func (o Archived) apply(t *transition) {
	t.moveHead(o.Head)
	t.Archived = o.Paths
	t.log("", "the change %s is ticked and archived", t.Change)
}

// Checked is a code gate's result on Head, or the result of a gate whose reviewer gave no verdict.
type Checked struct {
	Gate   string
	Result gate.Result
	Views  []View
}

func (o Checked) apply(t *transition) {
	if role := Reviewer(o.Gate); role != "" {
		t.do(Score{role, false})
	}
	t.addGate(Gate{Name: o.Gate, Result: o.Result, Views: o.Views})
}

// The labels of an audit.
const (
	independent    = "Independent: a fresh context, on another provider than wrote the code. "
	notIndependent = "Not independent: a fresh context, but on a provider that wrote the code. "
)

// Judged is a reviewer's verdict on Head.
type Judged struct {
	Gate string
	Judgement
}

func (o Judged) apply(t *transition) {
	t.record(Reviewer(o.Gate), o.Judgement)
	result := gate.Result{Status: gate.Pass, Detail: o.String()}
	switch {
	case !o.approves():
		result.Status = gate.Fail
	case o.Gate == AuditGate && slices.ContainsFunc(o.Providers, t.WroteOn):
		result.Detail = notIndependent + result.Detail
	case o.Gate == AuditGate:
		result.Detail = independent + result.Detail
	}
	t.addGate(Gate{Name: o.Gate, Result: result, Findings: o.Findings})
}

// addGate keeps the gates in their usual order, however the reviewers finish.
func (t *transition) addGate(g Gate) {
	g.Role = Reviewer(g.Name)
	order := slices.Concat(codeGates, t.reviews())
	t.Gates = append(t.Gates, g)
	slices.SortStableFunc(t.Gates, func(a, b Gate) int {
		return slices.Index(order, a.Name) - slices.Index(order, b.Name)
	})
	t.log(g.Role, "%s on %.12s: %s. %s", g.Name, t.Head, g.Status, prose.Line(g.Detail, 200))
}

// GatesRun says that no gate is due. The commit lands, goes back, or stops the build.
type GatesRun struct{}

func (GatesRun) apply(t *transition) {
	if t.Inspected != t.Head || t.NeedsArchive() || len(t.DueGates()) > 0 {
		return
	}
	closed := t.closedGates()
	if len(closed) == 0 {
		t.Phase = Landing
		return
	}
	if first := closed[0]; first.Name == IntegrityGate && first.Status == gate.Fail && !t.Loops.Excusing {
		t.askToExcuse(first.Detail)
		return
	}
	var failures []string
	counters := map[*int]bool{}
	for _, g := range closed {
		returns := &t.Loops.Final
		if g.Name == AuditGate {
			returns = &t.Loops.Audit
		}
		if why := t.whyNotBack(g, *returns); why != "" {
			t.stop(g.Name, why)
			return
		}
		counters[returns] = true
		failures = append(failures, fmt.Sprintf("The gate %s fails. %s", g.Name, g.Detail))
	}
	for returns := range counters {
		*returns++
	}
	for _, g := range closed {
		t.do(Tripped{g.Name, g.Detail})
	}
	t.countFailure()
	t.sendBack(strings.Join(failures, "\n\n"))
}

// askToExcuse has the planner decide about changed tests that the plan does not list.
func (t *transition) askToExcuse(detail string) {
	why := "The work changes existing tests that the plan does not list."
	if t.Repaired() {
		why = "The work was moved onto a newer base, with tests that the plan could not know."
	}
	t.Loops.Excusing = true
	t.toPlanner(why + " If the task makes these changes necessary, list their files in test_changes, " +
		"and change no todo. " +
		"If not, hand in the plan as it is, and an executor will undo them.\n" + detail)
	t.log("", "the planner is asked about the tests that have changed")
}

// whyNotBack says why a closed gate stops the build. It returns "" if the work can go back to an executor instead.
func (t *transition) whyNotBack(g Gate, returns int) string {
	switch {
	case g.Status != gate.Fail:
		return "It could not run. " + g.Detail
	case t.Loops.Stalled == t.Head:
		return g.Detail + "\nAn executor tried again, and nothing was changed."
	case returns >= maxReturns:
		return fmt.Sprintf("%s\nThe work has gone back %d times.", g.Detail, maxReturns)
	}
	return ""
}
