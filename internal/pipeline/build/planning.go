package build

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/pipeline/plan"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Ground is the commit that a build starts from, and what the build reads from it. The commit is on the base branch,
// or has Layers on top of the base branch.
type Ground struct {
	Commit, Branch string
	Test, Guide    string
	Task           string // of an OpenSpec change; else empty

	Layers   []Layer
	Unmerged []string // the commits that hold Layers, from the lowest up to Commit
}

func (t *transition) standOn(g Ground) {
	t.Base, t.Test, t.Guide, t.Task = g.Commit, g.Test, g.Guide, cmp.Or(g.Task, t.Task)
	t.Layers = g.Layers
	for _, commit := range g.Unmerged {
		t.do(Pack{commit})
	}
}

// Primed says that the base is fit to build on.
type Primed struct {
	Ground
	Broken string // the output of its tests, if none passes
}

func (o Primed) apply(t *transition) {
	t.standOn(o.Ground)
	t.Head, t.Phase = t.Base, Triaging
	if t.Mode == ReviewPlan {
		t.Phase = Consulting
	}
	t.log("", "the base is %.12s, of %s", t.Base, o.Branch)
	for _, layer := range o.Layers {
		t.log("", "it has the unmerged work of session %s", layer.Work)
	}
	t.Broken = o.Broken
	if o.Broken != "" {
		t.tell("finds that the tests fail on the base, and that none can be seen to pass. Only a change that mends them "+
			"can merge; `!stop %s` ends it.\n%s",
			t.Session, prose.Quote(o.Broken))
	}
}

// Briefed is the scout's brief. A plan that it brings has passed lint.
type Briefed struct {
	Brief    Brief
	FullRoad bool // the owner has ruled out the short road
}

func (o Briefed) apply(t *transition) {
	known := t.Brief.String()
	t.Brief = o.Brief
	t.Brief.Plan = nil
	t.do(Score{Scout, true})
	t.log(Scout, "the task is %s: %s", t.Brief.Size, prose.Line(t.Brief.Goal, 200))
	if t.Brief.String() != known {
		t.tell("works to this brief, which `!steer %s <text>` amends:\n%s",
			t.Session, prose.Quote(strings.TrimSpace(t.Brief.String())))
	}

	t.Road = fullRoad
	if !o.FullRoad && (o.Brief.BringsPlan() || o.Brief.Size == Trivial) {
		t.Road = shortRoad
	}
	if t.Short() && o.Brief.BringsPlan() {
		t.toReview(Scout, o.Brief.Plan)
	} else {
		t.toPlanner(t.Feedback)
	}
}

// toPlanner asks for a plan, or for an amended one. On the full road the advisers come first.
func (t *transition) toPlanner(why string) {
	t.Phase, t.Feedback = Planning, why
	if !t.Short() && len(t.Advice) == 0 {
		t.Phase = Consulting
	}
}

func (t *transition) toReview(planner string, p *plan.Plan) {
	t.Phase, t.Plan, t.Planner, t.Trial = Reviewing, p, planner, ""
}

// NextAdviser names the role to consult next. It returns "" when all have been consulted.
func (b Build) NextAdviser() string {
	advisers := []string{Analyst}
	if b.Brief.Size == Architecture {
		advisers = append(advisers, "oracle", Searcher)
	}
	if len(b.Advice) >= len(advisers) {
		return ""
	}
	return advisers[len(b.Advice)]
}

// Advised is what NextAdviser has found.
type Advised Advice

func (o Advised) apply(t *transition) {
	t.Advice = append(t.Advice, Advice(o))
	t.do(Score{o.Role, true})
	t.log(o.Role, "names %s", prose.Count(len(o.Risks), "risk"))
	switch {
	case t.NextAdviser() != "":
	case t.Mode == ReviewPlan:
		t.Phase = Reviewing
	default:
		t.Phase = Planning
	}
}

// Planned is the planner's plan, which has passed lint.
type Planned struct{ Plan plan.Plan }

func (o Planned) apply(t *transition) {
	t.toReview(Planner, &o.Plan)
	t.log(Planner, "plans %s, as %.12s", prose.Count(len(o.Plan.Todos), "todo"), o.Plan.Hash())
	if len(o.Plan.Todos) > 1 {
		t.Road = fullRoad
	}
	if o.Plan.Hash() != t.Approved {
		return
	}
	t.Phase = Executing
	if t.stuck() {
		t.stop(verifyGate, t.Feedback+"\nThe planner left the plan as it was.")
	}
}

// NeedsTrial reports whether the plan's checks have yet to be tried on the base.
func (b Build) NeedsTrial() bool { return b.Mode != ReviewPlan && b.Trial == "" }

// Tried says how the plan's checks did on the base.
type Tried struct {
	Report  string
	AllPass bool
}

func (o Tried) apply(t *transition) {
	t.Trial = o.Report
	if !o.AllPass || t.SentBack || t.Approved != "" {
		return
	}
	t.SentBack = true
	t.log("", "the plan goes back, because all its checks already pass on the base")
	t.toPlanner("All its checks already pass on the base, so none would show that the work is done. " +
		"Add one that fails now and passes afterwards. A test filter that matches no test passes, so look for the test " +
		"first, as in `grep 'func TestX' x_test.go && go test -run TestX .`. " +
		"If the task changes nothing that a command can see, keep the checks and say so in the summary.")
	if t.Planner == Scout {
		t.Phase = Triaging
	}
}

// Reviewed is the verdict on the plan.
type Reviewed struct{ Judgement }

func (o Reviewed) apply(t *transition) {
	t.record(Critic, o.Judgement)
	t.log(Critic, "%s", prose.Line(o.String(), 300))
	if t.Mode == ReviewPlan {
		t.end(End{State: store.Done, Text: fmt.Sprintf("Momus on the plan: %s\n\nRisks that metis sees:\n%s",
			o, prose.Bullets(t.Advice[0].Risks, 1000))})
		return
	}
	if t.Planner != Scout {
		t.do(Score{Planner, o.approves()})
	}
	switch {
	case !o.approves():
		t.rejectPlan(o.Verdict)
	case t.Mode == PlanOnly:
		t.end(End{State: store.Done, Text: fmt.Sprintf("%s\n\nMomus: %s\nNothing was changed.", t.Plan, o)})
	default:
		t.tell("has a reviewed plan of %s, and builds it.", prose.Count(len(t.Plan.Todos), "todo"))
		t.adoptPlan(o.lines())
	}
}

func (t *transition) rejectPlan(v Verdict) {
	t.Loops.Rounds++
	t.countFailure()
	t.toPlanner("The reviewer: " + v.String())
	if t.Loops.Rounds >= maxRounds {
		t.stop(reviewGate, fmt.Sprintf("%s\nThat was round %d.", v, maxRounds))
	}
}

// adoptPlan makes the plan the one to execute. Work on a todo that it keeps is kept.
func (t *transition) adoptPlan(cautions []string) {
	t.Phase, t.Approved, t.Cautions = Executing, t.Plan.Hash(), cautions
	t.Feedback, t.Loops.Rounds = "", 0
	t.Waivers = slices.DeleteFunc(t.Waivers, waives(reviewGate))
	t.voidPasses()
	t.resetTries()
}

// Checks lists each of the plan's checks once.
func (b Build) Checks() (scripts []string) {
	for _, todo := range b.Plan.Todos {
		scripts = appendNew(scripts, todo.Checks...)
	}
	return scripts
}
