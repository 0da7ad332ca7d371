package jobs

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/store"
)

// startsOver drives a session whose first steps change its state and end in spoil.
// None of that may count: its state stays, and its one outcome starts with want.
func startsOver(t *testing.T, steps int, want string, spoil func(context.Context, *Runner, *Job) Next) {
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

	kind := Define(r, "test", func(ctx context.Context, job *Job, state *string) (Next, error) {
		if steps == 0 {
			return Done("The last step has " + *state), nil
		}
		steps, *state = steps-1, "a changed state"
		return spoil(ctx, r, job), nil
	})
	var s store.Session
	must(st.Update(ctx, func(tx *store.Tx) (err error) {
		s, err = kind.Start(tx, "owner", store.Session{Title: "a test", Origin: store.Origin{Channel: store.Terminal}}, "the stored state")
		return err
	}))
	must(r.Drive(ctx, s.ID))
	s, err = store.Get(ctx, st, func(tx *store.Tx) (store.Session, error) { return tx.Session(s.ID) })
	if must(err); !strings.Contains(s.Data, "the stored state") {
		t.Errorf("the state is %s", s.Data)
	}

	said, err := store.Get(ctx, st, func(tx *store.Tx) ([]store.Entry, error) { return tx.Latest(s.Origin.Stream(), 10) })
	if must(err); len(said) != 1 || !strings.HasPrefix(said[0].Text, want) {
		t.Errorf("got %+v", said)
	}
}

func nothing(*store.Tx) error { return nil }

func TestAStepThatHasLostItsSessionWritesNothing(t *testing.T) {
	startsOver(t, 1, "The last step has the stored state", func(_ context.Context, r *Runner, job *Job) Next {
		ctx := t.Context() // the step's own may be cancelled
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
		return Done("A spoilt step is done.")
	})
}

func TestAStepWhoseEndIsNotSavedRunsAgainButNotForever(t *testing.T) {
	spoil := func(context.Context, *Runner, *Job) Next {
		return Done("A spoilt step is done.").Then(func(*store.Tx) error { return errors.New("undone") })
	}
	startsOver(t, 2, "The last step has the stored state", spoil)
	startsOver(t, 3, "Failed (a test): its progress could not be saved in 3 tries: undone.", spoil)
}

func TestAStepWhoseCheckpointFailsRunsAgainButNotForever(t *testing.T) {
	spoil := func(step context.Context, _ *Runner, job *Job) Next {
		undone := func(*store.Tx) error { return errors.New("undone") }
		if job.Checkpoint(t.Context(), undone) == nil || job.Checkpoint(t.Context(), nothing) == nil {
			t.Error("a checkpoint was taken")
		}
		if step.Err() == nil {
			t.Error("the step goes on")
		}
		return Done("A spoilt step is done.")
	}
	startsOver(t, 2, "The last step has the stored state", spoil)
	startsOver(t, 3, "Failed (a test): its progress could not be saved in 3 tries: undone.", spoil)
}
