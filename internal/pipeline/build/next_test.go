package build

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/pipeline/plan"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// mostOutcomes is far more than a build needs that no person helps along.
const mostOutcomes = 3000

func encoded(t *testing.T, b Build) string {
	data, err := json.Marshal(b)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// take applies an outcome. Now and then the build goes through the store on its way.
func (w *world) take(o Outcome) {
	w.t.Helper()
	w.trace = append(w.trace, fmt.Sprintf("%s: %T", w.b.Phase, o))
	old, stored, before := w.b, w.chance(0.05), ""
	if stored {
		before = encoded(w.t, old)
	}
	b, effects := Next(old, o)
	w.b = b
	if stored {
		w.must(encoded(w.t, old) == before, "Next has changed the build that it was given")
		w.b = Build{}
		w.must(json.Unmarshal([]byte(encoded(w.t, b)), &w.b) == nil, "the build cannot be read back")
	}
	for i, effect := range effects {
		if pack, ok := effect.(Pack); ok {
			w.packed[pack.Commit] = true
		}
		if end, ok := effect.(End); ok {
			w.must(w.result == nil && i == len(effects)-1, "something follows a session's result")
			w.must(end.State.Ended() && end.Text != "" && !strings.Contains(end.Text, "bug"), "the result is %+v", end)
			w.result = &end
		}
	}
	w.checkStack(old, o)
	w.must(len(b.Questions) <= 3, "it has asked %d questions", len(b.Questions))
	w.must(b.Loops.Repairs <= 5, "it has had %d repairs", b.Loops.Repairs)
	w.must(!b.Short() || b.Loops.Failures < 2 && !w.fullRoad,
		"it is on the short road after %d failures", b.Loops.Failures)
}

// runSession goes on until the session has its result, or the owner stops it.
func (w *world) runSession() {
	w.sessions++
	w.result = nil
	w.take(Resumed{fmt.Sprint("session", w.sessions)})
	for unhelped := 0; w.result == nil; unhelped++ {
		w.must(unhelped < mostOutcomes, "a loop does not end")
		switch w.rand.IntN(250) {
		case 0:
			return // a stop, after which all that was taken is stored
		case 1:
			w.corrections, unhelped = append(w.corrections, "Do it otherwise."), 0
		case 2:
			w.take(Arrived{w.name("home")})
		default:
			w.moveLower()
			w.take(w.work())
		}
	}
}

// answer is what the owner does about a session that has not succeeded.
func (w *world) answer() {
	if w.result == nil || w.result.Waiver == (Waiver{}) {
		return
	}
	switch waiver := w.result.Waiver; {
	case w.chance(0.3):
		w.corrections = append(w.corrections, "The gate is right.")
	case w.chance(0.25): // the owner only resumes it
	case waiver.Gate == reviewGate:
		w.must(waiver.Subject == "the plan "+w.b.Plan.Hash(), "the waiver is for %s", waiver.Subject)
		w.reviewed[w.b.Plan.Hash()] = true
		w.take(Waived{waiver.Gate, "waiver"})
	default:
		w.must(waiver.Subject == "the commit "+w.b.Head, "the waiver is for %s", waiver.Subject)
		w.waived[w.b.Head+" "+waiver.Gate] = true
		w.take(Waived{waiver.Gate, "waiver"})
	}
}

func (w *world) countEnding() {
	if w.result == nil {
		return
	}
	merged := strings.HasPrefix(w.result.Text, "Merged")
	w.must((w.result.Wake == "") == (merged && w.b.Typed), "the result wakes %q: %s", w.result.Wake, w.result.Text)
	for _, q := range w.b.Questions {
		w.must(!q.ByDefault || strings.Contains(w.result.Text, "default was taken"), "the result hides a default")
	}
	for kind := range w.endings {
		if strings.Contains(w.result.Text, kind) {
			w.endings[kind]++
		}
	}
}

func TestRandomBuildsKeepTheRules(t *testing.T) {
	endings := map[string]int{}
	for _, kind := range []string{
		"Merged into", "Ready in", "Momus on the plan", "Nothing was changed.", "declined", "default was taken", "Waived: ",
		"gate plan lint", "That was round 3", "amended 4 times", "left the plan as it was", "gone back 2 times",
		"nothing was changed", "could not run", "diff is empty", "repaired 5 times", "it fails",
	} {
		endings[kind] = 0
	}
	for seed := range uint64(500) {
		w := newWorld(t, seed, endings)
		for w.sessions < 8 && (w.result == nil || w.result.State != store.Done && !w.b.Declined) {
			w.runSession()
			w.countEnding()
			w.answer()
		}
	}
	if endings[repairedBelow] == 0 {
		t.Error("no build was repaired for the one below it")
	}
	for kind, n := range endings {
		if n == 0 {
			t.Errorf("no build ended with %q, so the rules were not tried there", kind)
		}
	}
}

// The first release gave the todos their Progress only when it began to execute them.
func TestAStateFromBeforeTheFirstTodoGoesOn(t *testing.T) {
	p := plan.Plan{Todos: []plan.Todo{{ID: "new"}, {ID: "amended", Instructions: "Otherwise."}}}
	for _, todos := range []map[string]Progress{nil, {"amended": {Digest: "of the earlier one", Done: true}}} {
		b, _ := Next(Build{Phase: Executing, Plan: &p, Approved: p.Hash(), Todos: todos}, Continued{})
		for _, todo := range p.Todos {
			if !b.Ready(todo, nil) {
				t.Errorf("from %v, the todo %s is not carried out", todos, todo.ID)
			}
			b, _ = Next(b, Opened{Todo: todo})
		}
	}
}
