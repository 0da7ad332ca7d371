package jobs

import (
	"context"
	"log/slog"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/store"
)

func TestAStepThatHasLostItsSessionWritesNothing(t *testing.T) {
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

	lost := false
	kind := Define(r, "test", func(_ context.Context, job *Job, state *string) (Next, error) {
		if lost {
			return Done("The new holder has " + *state), nil
		}
		lost = true
		must(st.Update(ctx, func(tx *store.Tx) error {
			r.enqueue(tx, job.Session) // as when a lease has lapsed
			return nil
		}))
		*state = "the old holder's state"
		if job.Checkpoint(ctx, func(*store.Tx) error { return nil }) == nil || job.Progress(ctx, "The old holder goes on.") == nil {
			t.Error("a write was taken")
		}
		return Done("The old holder is done."), nil
	})
	var s store.Session
	must(st.Update(ctx, func(tx *store.Tx) (err error) {
		s, err = kind.Start(tx, "owner", store.Session{Origin: store.Origin{Channel: store.Terminal}}, "the first state")
		return err
	}))
	must(r.Drive(ctx, s.ID))

	said, err := store.Get(ctx, st, func(tx *store.Tx) ([]store.Entry, error) { return tx.Latest(s.Origin.Stream(), 10) })
	if must(err); len(said) != 1 || !strings.HasPrefix(said[0].Text, "The new holder has the first state") {
		t.Errorf("got %+v", said)
	}
}
