package build

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/forge"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/landing"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

const repairedBelow = "a repair for the build below"

// moveLower has the build below go back to work, stop, be resumed and, in the end, merge.
func (w *world) moveLower() {
	l := w.lower
	switch {
	case l == nil || l.Merged || !w.chance(0.1):
	case l.Latest.State.Ended():
		l.Latest.ID, l.Latest.State = w.name("below"), store.Waiting
	case w.chance(0.1):
		l.Latest.State = oneOf(w, store.Stopped, store.Failed)
	case l.Phase != Landing:
		l.Phase, l.Head = Landing, oneOf(w, l.Head, w.name("lower"))
	case w.chance(0.7):
		l.Phase = oneOf(w, Executing, Repairing)
	default:
		l.Merged, l.Latest.State = true, store.Done
	}
}

func (w *world) stack() landing.Stack {
	if w.lower == nil {
		return w.b.StackOn(nil)
	}
	return w.b.StackOn([]Lower{*w.lower})
}

// heldBelow is the wait of a build that cannot be given a base now, or nil.
func (w *world) heldBelow() Outcome {
	if held := w.stack().Held; held != "" {
		return Held{jobs.Wait(time.Minute, held)}
	}
	return nil
}

func (w *world) ground() Ground {
	g := Ground{Commit: w.name("base")}
	if w.lower != nil && !w.lower.Merged {
		g.Layers, g.Unmerged = []Layer{{"below", w.lower.Head}}, []string{g.Commit}
	}
	return g
}

// landBehind is what the landing does about the stack, or nil if the commit may merge.
func (w *world) landBehind() Outcome {
	o := Landed{Landing: landing.Landing{Change: forge.Change{Commit: w.b.Head}}}
	switch stack := w.stack(); {
	case stack.Changed != "":
		w.endings[repairedBelow]++
		o.Outcome = landing.Outcome{Kind: landing.Outdated, Below: true, Err: errors.New("the work below has changed")}
	case len(stack.Unmerged) > 0:
		isBroken := w.lower.Latest.State.Ended() || w.lower.Phase != Landing
		w.must(isBroken == strings.Contains(stack.Held, w.lower.Latest.ID), "it is held for %q", stack.Held)
		o.Landing.Behind, o.Outcome.Next = true, jobs.Poll(time.Minute, "It waits.")
	default:
		w.must(w.lower == nil || w.lower.Merged, "it lands before the build below")
		w.must(w.cutFrom == "" || w.cutFrom == w.lower.Head, "it lands on %s, which has not merged", w.cutFrom)
		w.must(stack.Carries == (w.cutFrom != ""), "it is cut from %q, and the stack is %+v", w.cutFrom, stack)
		return nil
	}
	return o
}

// checkStack follows an outcome that has taken the build from old to w.b.
func (w *world) checkStack(old Build, o Outcome) {
	if w.b.Base != old.Base {
		w.cutFrom = ""
		if l := w.lower; l != nil && !l.Merged {
			w.must(l.Phase == Landing && !l.Latest.State.Ended(), "it is cut from work that is not on its way")
			w.must(w.packed[w.b.Base], "another home cannot get its base")
			w.cutFrom = l.Head
		}
	}
	if landed, ok := o.(Landed); ok && landed.Outcome.Below {
		w.must(w.b.Phase == Repairing && w.b.Loops.Repairs == old.Loops.Repairs, "it counts %s", repairedBelow)
	} else if ok && landed.Outcome.Kind == landing.Pending {
		w.must(w.b.Prepared(), "its landing, and so its request, would be made anew")
	}
}

func TestABuildIsHeldUntilTheOneInBetweenIsRepaired(t *testing.T) {
	lowers := []Lower{
		{Build: Build{Phase: Landing, Head: "a2"}, Latest: store.Session{ID: "a", Work: "a"}, Merged: true},
		{Build: Build{Phase: Landing, Layers: []Layer{{"a", "a1"}}}, Latest: store.Session{ID: "b", Work: "b"}},
	}
	if held := (Build{}).StackOn(lowers).Held; !strings.Contains(held, "session b") {
		t.Errorf("it is held for %q", held)
	}
}
