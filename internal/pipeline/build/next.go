package build

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Outcome is the result of a piece of a build's work, or something that has happened to the build from outside.
type Outcome interface{ apply(*transition) }

// Next returns the build that follows from an outcome, and the effects that must be
// stored together with it. It leaves b as it is. A Wait or an End is the last effect.
func Next(b Build, o Outcome) (Build, []Effect) {
	t := transition{Build: b}
	t.Advice, t.Questions, t.Notes = slices.Clone(b.Advice), slices.Clone(b.Questions), slices.Clone(b.Notes)
	t.Gates, t.Earlier, t.Waivers = slices.Clone(b.Gates), slices.Clone(b.Earlier), slices.Clone(b.Waivers)
	t.Uses, t.Todos = slices.Clone(b.Uses), maps.Clone(b.Todos)
	o.apply(&t)
	if t.Phase == Executing {
		t.trackTodos()
	}
	return t.Build, t.effects
}

// transition is a build while one outcome is applied to it.
type transition struct {
	Build
	effects []Effect
}

func (t *transition) do(e Effect) { t.effects = append(t.effects, e) }

func (t *transition) log(actor, format string, args ...any) {
	t.Steps++
	t.do(Log{actor, fmt.Sprintf(format, args...)})
}

func (t *transition) tell(format string, args ...any) {
	t.do(Tell{"Session " + t.Session + " " + fmt.Sprintf(format, args...)})
}

// end ends the session. A later session can resume from the state that this one leaves.
func (t *transition) end(e End) {
	e.Text = strings.TrimSpace(e.Text + "\n" + t.defaults())
	if !t.Typed || !t.HasMerged() {
		e.Wake = t.Wake
	}
	t.do(e)
}

func (t *transition) fail(reason string) { t.end(End{State: store.Failed, Text: reason}) }

// stop ends the build at a gate. The owner is offered a waiver if there is a plan or a commit to go on with.
func (t *transition) stop(gate, detail string) {
	t.do(Tripped{gate, detail})
	var waiver Waiver
	switch {
	case t.Mode == PlanOnly && t.Plan != nil:
		detail += "\n\nThe last plan:\n" + t.Plan.String()
	case t.Mode != ToCode:
	case gate == reviewGate:
		waiver = Waiver{Gate: gate, Subject: "the plan " + t.Plan.Hash(), Failure: detail}
	case t.Phase == Judging:
		waiver = Waiver{Gate: gate, Subject: "the commit " + t.Head, Commit: t.Head, Failure: detail}
	}
	text := fmt.Sprintf("it stopped at the gate %s, and nothing was merged.\n%s", gate, prose.Quote(detail))
	t.end(End{State: store.Failed, Text: text, Waiver: waiver})
}

// countFailure moves a build that fails twice from the short road to the full one.
func (t *transition) countFailure() {
	t.Loops.Failures++
	if t.Short() && t.Loops.Failures >= maxFailures {
		t.Road = fullRoad
		t.log("", "after %d failures it takes the full road", maxFailures)
	}
}

// resetLoops gives every loop its full number of rounds again. Only a person's action leads here.
func (t *transition) resetLoops() {
	t.Loops = loops{}
	t.resetTries()
}

// Resumed says that a session has taken up the build: either its first session, or a later one that a person asked
// for.
type Resumed struct{ Session string }

func (o Resumed) apply(t *transition) {
	t.Session = o.Session
	t.resetLoops()
	if t.IsReady() {
		l := *t.Landing
		l.Ready, t.Landing = false, &l
	}
	// A model's rejection stands: asking again might only get a different answer by chance.
	t.voidGates(func(g Gate) bool { return g.Open() || g.rejected() })
}

// Arrived says that the build's commits are now in another home's mirror.
type Arrived struct{ Place string }

func (o Arrived) apply(t *transition) {
	t.Place = o.Place
	for id, p := range t.Todos {
		p.Moved = true
		t.Todos[id] = p
	}
}

// Steered holds all the corrections that people have made to the task, oldest first.
type Steered struct{ Corrections []string }

// Heeds reports whether the build must now take in corrections, of which there are n. Every run is told of all
// corrections, so a correction that comes before any work needs nothing more. A correction that comes during the work
// waits until there is a commit to correct.
func (b Build) Heeds(n int) bool {
	return n > b.Steered && (b.Trees == 0 || b.Phase == Judging || b.Phase == Landing)
}

func (o Steered) apply(t *transition) {
	if !t.Heeds(len(o.Corrections)) {
		return
	}
	fresh := o.Corrections[t.Steered:]
	t.Steered = len(o.Corrections)
	if t.Trees == 0 {
		return
	}
	repairs := t.Loops.Repairs
	t.resetLoops()
	t.Loops.Repairs = repairs
	t.voidPasses()
	t.sendBack("The task was corrected:\n" + prose.Quote(strings.Join(fresh, "\n\n")))
}

// Continued changes nothing in a state that this version has stored. Applying it brings a state that an older version
// stored up to date.
type Continued struct{}

func (Continued) apply(*transition) {}

// Held says that the build must wait for something outside, or must end because that will not come.
type Held struct{ Next jobs.Next }

func (o Held) apply(t *transition) {
	if o.Next.Ends() {
		t.end(End{State: store.Stopped, Text: o.Next.Text()})
	} else if o.Next.Waits() {
		t.do(Wait(o))
	}
}

// Failed says that a phase could not do its work.
type Failed struct{ Reason string }

func (o Failed) apply(t *transition) { t.fail(o.Reason) }
