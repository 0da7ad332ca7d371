package build

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/forge"
	"github.com/ratatoskr/ratatoskr/internal/gate"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/landing"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/plan"
	"github.com/ratatoskr/ratatoskr/internal/proof"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// world plays everything around a build, at random: the roles, the gates, git, the
// forge and the owner. It keeps its own account of what has happened, by which the
// machine is judged.
type world struct {
	t     *testing.T
	rand  *rand.Rand
	luck  float64 // how often work goes well
	b     Build
	trace []string

	sessions, names int
	corrections     []string
	fullRoad        bool
	restless        bool   // the base never stands still long enough
	clumsy          bool   // no executor's work passes
	lower           *Lower // the build that must merge first, if there is one

	// What the world has seen for itself.
	reviewed  map[string]bool          // plans that passed review or were waived, by hash
	passed    map[string]bool          // by commit and gate
	waived    map[string]bool          // likewise
	sensitive map[string]bool          // by commit
	marked    map[string]bool          // commits with conflict markers
	proofs    map[string]proof.Verdict // by commit
	packed    map[string]bool          // commits that another home can get
	cutFrom   string                   // the lower build's commit that is in the base, if any
	heeded    int                      // corrections that the last executor or reviewer was told of
	result    *End                     // of the present session
	endings   map[string]int           // how often each kind was reached
}

func newWorld(t *testing.T, seed uint64, endings map[string]int) *world {
	w := &world{
		t: t, rand: rand.New(rand.NewPCG(seed, 0)), endings: endings,
		reviewed: map[string]bool{}, passed: map[string]bool{}, waived: map[string]bool{},
		sensitive: map[string]bool{}, marked: map[string]bool{}, proofs: map[string]proof.Verdict{},
		packed: map[string]bool{},
	}
	w.luck, w.fullRoad = oneOf(w, 0.5, 0.8, 0.95), w.chance(0.2)
	w.clumsy, w.restless = w.chance(0.03), w.chance(0.05)
	w.b = New(Order{
		Task: "a task", Mode: oneOf(w, ToCode, ToCode, ToCode, ToCode, ToCode, ToCode, PlanOnly, ReviewPlan),
		Change: oneOf(w, "", "", "a-change"), Wake: "odin", Typed: w.chance(0.5),
	})
	if w.chance(0.3) {
		w.lower = &Lower{Build: Build{Phase: Landing, Head: "lower"}, Latest: store.Session{ID: "below", Work: "below"}}
	}
	w.trace = []string{fmt.Sprint("seed ", seed)}
	return w
}

func oneOf[T any](w *world, items ...T) T { return items[w.rand.IntN(len(items))] }

func (w *world) chance(p float64) bool { return w.rand.Float64() < p }
func (w *world) lucky() bool           { return w.chance(w.luck) }

func (w *world) name(kind string) string {
	w.names++
	return fmt.Sprint(kind, w.names)
}

func (w *world) must(holds bool, format string, args ...any) {
	w.t.Helper()
	if !holds {
		last := w.trace[max(1, len(w.trace)-25):]
		w.t.Fatalf("%s: %s, after:\n%s", w.trace[0], fmt.Sprintf(format, args...), strings.Join(last, "\n"))
	}
}

func (w *world) plan() plan.Plan {
	p := plan.Plan{Summary: w.name("plan")}
	for i := range oneOf(w, 1, 1, 2, 3) {
		id := fmt.Sprint("t", i)
		todo := plan.Todo{ID: id, Instructions: oneOf(w, "a", "b"), Files: []string{oneOf(w, id, "shared")},
			Checks: []string{"check"}}
		if i > 0 && w.chance(0.5) {
			todo.After = []string{"t0"}
		}
		p.Todos = append(p.Todos, todo)
	}
	return p
}

func (w *world) verdict() Judgement {
	if w.lucky() {
		return Judgement{Verdict: Verdict{Verdict: approve}}
	}
	return Judgement{Verdict: Verdict{Verdict: oneOf(w, approve, reject), Findings: []Finding{{blocker, "It leaks."}}}}
}

// mishap is an outcome that any run of a role can have, or nil.
func (w *world) mishap(role string, mayAsk bool) Outcome {
	switch {
	case w.chance(0.02):
		return oneOf[Outcome](w, Failed{"git broke"}, Held{jobs.Wait(time.Hour, "No model.")},
			Held{jobs.Stopped("No more money.")})
	case mayAsk && w.b.MayAsk() && w.chance(0.1):
		return Asked{role, Ask{Question: "Which?", Default: "This."}}
	case mayAsk && w.chance(0.01):
		return Declined{role, "It cannot be done."}
	}
	return nil
}

// work is what the conductor's next step comes to.
func (w *world) work() Outcome {
	b := w.b
	switch {
	case b.Heeds(len(w.corrections)):
		return Steered{w.corrections}
	case b.OpenQuestion() != 0:
		return Answered{"That.", w.chance(0.5)}
	case b.Withheld != nil:
		return Allowed{}
	case b.Trees > 0 && w.chance(0.01):
		return Withheld{Commit: b.Head}
	case b.Phase == Priming:
		return cmp.Or(w.heldBelow(), Outcome(Primed{Ground: w.ground()}))
	case b.Phase == Executing:
		return w.execute()
	case b.Phase == Judging:
		return w.judge()
	case b.Phase == Landing:
		return w.land()
	case b.Phase == Repairing:
		if held := w.heldBelow(); held != nil {
			return held
		}
		o := Rebased{Ground: w.ground(), Head: w.name("commit")}
		if w.chance(0.6) {
			o.Conflicts, w.marked[o.Head] = []string{"NEWS"}, true
		}
		return o
	}
	return w.prepare()
}

// prepare is a step between the base and a reviewed plan.
func (w *world) prepare() Outcome {
	b := w.b
	if o := w.mishap("a role", b.Phase == Triaging || b.Phase == Planning); o != nil {
		return o
	}
	switch {
	case w.chance(0.02):
		return Silent{"a role", "It said nothing."}
	case b.Phase == Triaging:
		brief := Brief{Size: oneOf(w, Trivial, Standard, Architecture), Goal: "a goal"}
		if w.chance(0.7) {
			brief.Plan = new(w.plan())
		}
		return Briefed{brief, w.fullRoad}
	case b.Phase == Consulting:
		w.must(b.NextAdviser() != "", "nobody is left to consult")
		return Advised{Role: b.NextAdviser()}
	case b.Phase == Planning && b.Plan != nil && !w.lucky():
		return Planned{*b.Plan}
	case b.Phase == Planning:
		return Planned{w.plan()}
	case b.NeedsTrial():
		return Tried{"a report", !w.lucky()}
	}
	j := w.verdict()
	if b.Plan != nil && len(j.Findings) == 0 {
		w.reviewed[b.Plan.Hash()] = true
	}
	return Reviewed{j}
}

func (w *world) execute() Outcome {
	b := w.b
	ready := slices.DeleteFunc(slices.Clone(b.AllTodos()), func(todo plan.Todo) bool { return !b.Ready(todo, nil) })
	if len(ready) == 0 {
		return Executed{}
	}
	w.must(w.reviewed[b.Plan.Hash()], "an executor gets write tools under a plan that has not passed review")
	todo := oneOf(w, ready...)
	w.must(!w.marked[b.Head] || todo.ID == ReworkID, "todo %s starts from conflict markers", todo.ID)
	p := b.Todos[todo.ID]
	if b.NeedsWorktree(todo.ID) {
		return Opened{Todo: todo, Lost: !w.lucky()}
	}
	if p.Handed == nil {
		w.heeded = len(w.corrections)
		return cmp.Or[Outcome](w.mishap("an executor", true), HandedIn{Todo: todo, Commit: w.name("work")})
	}
	if !w.lucky() || w.clumsy {
		try := Try{Todo: todo, Commit: oneOf(w, p.Commit, cmp.Or(p.Failed, p.Commit)), Problem: "It fails."}
		return oneOf[Outcome](w, TryFailed(try), TryFailed(try), NeedsFiles(try), Clashed(try))
	}
	if (todo.ID == ReworkID || p.Again) && !w.marked[b.Head] && !w.lucky() {
		return Verified{Todo: todo, Head: b.Head}
	}
	return Verified{Todo: todo, Head: w.name("commit"), Changed: 1}
}

func (w *world) judge() Outcome {
	b := w.b
	w.must(!w.marked[b.Head], "a commit with conflict markers is judged")
	due := b.DueGates()
	switch {
	case b.NeedsArchive():
		return Archived{w.name("commit"), []string{"openspec/x"}}
	case b.Inspected != b.Head:
		w.sensitive[b.Head] = w.chance(0.3)
		return Inspected{Empty: w.chance(0.02), Sensitive: w.sensitive[b.Head]}
	case len(due) == 0 || w.chance(0.1): // it may come early, and must then do nothing
		return GatesRun{}
	}
	name := oneOf(w, due...)
	key := b.Head + " " + name
	if name == ProofGate {
		return w.prove()
	}
	if Reviewer(name) == "" || w.chance(0.03) {
		status := oneOf(w, gate.Fail, gate.Fail, gate.CouldNotRun)
		if Reviewer(name) != "" {
			status = gate.CouldNotRun
		} else if w.chance(w.luck * (2 - w.luck)) {
			status = oneOf(w, gate.Pass, gate.Inert)
		}
		w.passed[key] = status == gate.Pass || status == gate.Inert
		return Checked{Gate: name, Result: gate.Result{Status: status}}
	}
	rejectedBefore := w.passed["rejected "+key]
	w.must(!rejectedBefore, "%s is asked again about a commit that it has rejected", name)
	j := w.verdict()
	w.passed[key], w.passed["rejected "+key] = len(j.Findings) == 0, len(j.Findings) > 0
	return Judged{name, j}
}

func (w *world) prove() Outcome {
	report := proof.Report{Verdict: oneOf(w, proof.Proven, proof.Unproven, proof.GuardsChanged, proof.Failed)}
	if report.Verdict != proof.Proven && w.chance(0.5) {
		report.Untested = []proof.Untested{{Tried: true}}
	}
	w.proofs[w.b.Head] = report.Verdict
	return Proved{report, w.chance(0.3)}
}

// land checks, as a merge could follow at once, that the commit may merge.
func (w *world) land() Outcome {
	b := w.b
	needed := []string{IntegrityGate, ImportsGate, ComplianceGate, RegressionGate, QAGate, AuditGate}
	if w.fullRoad || b.Brief.Size == Architecture || len(b.Plan.Todos) > 1 {
		needed = append(needed, QualityGate, FidelityGate)
	}
	if w.sensitive[b.Head] {
		needed = append(needed, SecurityGate)
	}
	for _, name := range needed {
		key := b.Head + " " + name
		w.must(w.passed[key] || w.waived[key], "%s lands, and the gate %s is not open", b.Head, name)
		w.must(slices.ContainsFunc(b.Waivers, waives(name)) == w.waived[key], "the label of %s's waiver is wrong: %q",
			name, b.Waivers)
	}
	w.must(w.proofs[b.Head] != "", "%s lands with no proof made", b.Head)
	w.must((b.WhyAsk("proven") == "") == (w.proofs[b.Head] == proof.Proven), "%s is %s", b.Head, w.proofs[b.Head])
	w.must(b.Cleared(), "the conductor would refuse to land it")
	w.must(w.heeded == len(w.corrections), "it lands with a correction that no executor was told of")
	w.must(b.Change == "" || b.Archived != nil, "it lands with its change not archived")

	if o := w.landBehind(); o != nil {
		return o
	}
	o := Landed{Landing: landing.Landing{Change: forge.Change{Commit: b.Head}, Opened: true}}
	if w.cutFrom != "" && w.chance(0.5) { // the lower one was squashed
		o.Landing.Change = forge.Change{Commit: w.name("carried"), Original: b.Head}
	}
	o.Outcome = oneOf(w,
		landing.Outcome{Kind: landing.Pending, Next: jobs.Poll(time.Second, "It waits.")},
		landing.Outcome{Kind: landing.Outdated, Err: errors.New("it is in conflict")},
		landing.Outcome{Kind: landing.Outdated, Err: errors.New("it fails when merged"), Detail: "FAIL"},
		landing.Outcome{Kind: landing.Red, Err: errors.New("it fails"), Detail: "FAIL"},
	)
	if w.chance(w.luck/3) && !w.restless {
		o.Outcome = oneOf(w, landing.Outcome{Kind: landing.Merged}, landing.Outcome{Kind: landing.Merged},
			landing.Outcome{Kind: landing.Ready}, landing.Outcome{Kind: landing.Ended, Next: jobs.Stopped("No.")})
		o.Landing.Merged = o.Outcome.Kind == landing.Merged
	}
	return o
}
