package plans

import (
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/forge"
	"github.com/ratatoskr/ratatoskr/internal/landing"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

func TestWhenAStepIsDue(t *testing.T) {
	in := func(state store.State) *step { return &step{session: store.Session{ID: "a", Work: "a", State: state}} }
	resting := func(change func(*step)) *step {
		s := in(store.Waiting)
		s.build = build.Build{Session: "a", Phase: build.Landing, Head: "commit"}
		s.build.Landing = &landing.Landing{Change: forge.Change{Commit: "commit"}, Behind: true}
		change(s)
		return s
	}
	for name, c := range map[string]struct {
		before         *step
		build, reading standing
	}{
		"done":      {in(store.Done), due, due},
		"running":   {in(store.Running), later, later},
		"failed":    {in(store.Failed), held, held},
		"stopped":   {in(store.Stopped), held, held},
		"resting":   {resting(func(*step) {}), due, later},
		"merging":   {resting(func(s *step) { s.build.Landing.Behind = false }), later, later},
		"reworking": {resting(func(s *step) { s.build.Phase = build.Executing }), later, later},
		"resumed":   {resting(func(s *step) { s.session.ID = "b" }), later, later},
		"refused":   {resting(func(s *step) { s.session.State = store.Stopped }), held, held},
		"outdated": {resting(func(s *step) {
			s.before, s.build.Layers = []*step{in(store.Done)}, []build.Layer{{Work: "a", Head: "an old commit"}}
		}), later, later},
	} {
		c.before.judge(true)
		for isBuild, want := range map[bool]standing{true: c.build, false: c.reading} {
			s := step{before: []*step{c.before}}
			s.judge(isBuild)
			if s.standing != want {
				t.Errorf("after a step that is %s, a step (a build: %t) is %s, want %s", name, isBuild, s.standing, want)
			}
		}
	}
}
