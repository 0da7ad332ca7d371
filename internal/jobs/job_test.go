package jobs

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/store"
)

// startsOver drives a session whose first step changes its state, calls first and
// is done. None of that may count: the one outcome is the second step's.
func startsOver(t *testing.T, want error, first func(*Runner, *Job)) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ctx := t.Context()
	st, err := store.Open(ctx, t.TempDir(), "")
	must(err)
	defer st.Close()
	r, err := Open(ctx, st, "", func() int { return 1 }, slog.New(slog.DiscardHandler))
	must(err)

	again := false
	kind := Define(r, "test", func(_ context.Context, job *Job, state *string) (Next, error) {
		if again {
			return Done("The second step has " + *state), nil
		}
		again, *state = true, "a changed state"
		first(r, job)
		return Done("The first step is done."), nil
	})
	var s store.Session
	must(st.Update(ctx, func(tx *store.Tx) (err error) {
		s, err = kind.Start(tx, "owner", store.Session{Origin: store.Origin{Channel: store.Terminal}}, "the stored state")
		return err
	}))
	if err := r.Drive(ctx, s.ID); !errors.Is(err, want) {
		t.Errorf("the first drive ended with %v, want %v", err, want)
	}
	must(r.Drive(ctx, s.ID))

	said, err := store.Get(ctx, st, func(tx *store.Tx) ([]store.Entry, error) { return tx.Latest(s.Origin.Stream(), 10) })
	if must(err); len(said) != 1 || !strings.HasPrefix(said[0].Text, "The second step has the stored state") {
		t.Errorf("got %+v", said)
	}
}

func nothing(*store.Tx) error { return nil }

func TestAStepThatHasLostItsSessionWritesNothing(t *testing.T) {
	startsOver(t, nil, func(r *Runner, job *Job) {
		ctx := t.Context()
		err := r.store.Update(ctx, func(tx *store.Tx) error {
			r.enqueue(tx, job.Session) // as when a lease has lapsed
			return nil
		})
		if err != nil {
			t.Error(err)
		}
		if job.Checkpoint(ctx, nothing) == nil || job.Progress(ctx, "The old holder goes on.") == nil {
			t.Error("a write was taken")
		}
	})
}

func TestAStepWhoseCheckpointFailsRunsAgain(t *testing.T) {
	errUndone := errors.New("undone")
	startsOver(t, errUndone, func(_ *Runner, job *Job) {
		undone := func(*store.Tx) error { return errUndone }
		if job.Checkpoint(t.Context(), undone) == nil || job.Checkpoint(t.Context(), nothing) == nil {
			t.Error("a checkpoint was taken")
		}
	})
}
