package jobs

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/store"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start queues a terminal's session in a new store.
func start(t *testing.T, step func(context.Context, *Runner, *Job, *string) Next) (r *Runner, s store.Session) {
	st, err := store.Open(t.Context(), t.TempDir(), "")
	must(t, err)
	t.Cleanup(func() { must(t, st.Close()) })
	r, err = Open(t.Context(), st, "", func() int { return 1 }, slog.New(slog.DiscardHandler))
	must(t, err)
	kind := Define(r, "test", func(ctx context.Context, job *Job, state *string) (Next, error) {
		return step(ctx, r, job, state), nil
	})
	must(t, st.Update(t.Context(), func(tx *store.Tx) (err error) {
		session := store.Session{Title: "a test", Origin: store.Origin{Channel: store.Terminal}}
		s, err = kind.Start(tx, "owner", session, "the stored state")
		return err
	}))
	return r, s
}

// run runs a terminal's session until the test ends.
func run(t *testing.T, r *Runner, s store.Session) {
	ended := make(chan error)
	go func() { ended <- r.RunAtTerminal(t.Context(), s) }()
	t.Cleanup(func() { must(t, <-ended) })
}

// await returns s once it is as wanted.
func await(t *testing.T, r *Runner, s store.Session, wanted func(store.Session) bool) store.Session {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		var err error
		s, err = store.Get(t.Context(), r.store, func(tx *store.Tx) (store.Session, error) { return tx.Session(s.ID) })
		must(t, err)
		if wanted(s) {
			return s
		}
	}
	t.Fatalf("the session stays at %+v", s)
	return s
}

// endsIn runs s, whose state must stay, to one outcome that starts with want.
func endsIn(t *testing.T, r *Runner, s store.Session, want string) {
	ctx := t.Context()
	run(t, r, s)
	s = await(t, r, s, func(s store.Session) bool { return s.State.Ended() })
	if !strings.Contains(s.Data, "the stored state") {
		t.Errorf("the state is %s", s.Data)
	}
	said, err := store.Get(ctx, r.store, func(tx *store.Tx) ([]store.Entry, error) {
		return tx.Latest(s.Origin.Stream(), 10)
	})
	must(t, err)
	if len(said) != 1 || !strings.HasPrefix(said[0].Text, want) {
		t.Errorf("got %+v", said)
	}
}

// startsOver drives a session whose first steps change its state and end in spoil.
// None of that may count.
func startsOver(t *testing.T, steps int, want string, spoil func(context.Context, *Runner, *Job) Next) {
	r, s := start(t, func(ctx context.Context, r *Runner, job *Job, state *string) Next {
		if steps == 0 {
			return Done("The last step has " + *state)
		}
		steps, *state = steps-1, "a changed state"
		return spoil(ctx, r, job)
	})
	endsIn(t, r, s, want)
}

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
		if job.Checkpoint(ctx) == nil || job.Progress(ctx, "The old holder goes on.") == nil {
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
		job.Write(func(*store.Tx) error { return errors.New("undone") })
		first, second := job.Checkpoint(t.Context()), job.Checkpoint(t.Context())
		if first == nil || second == nil {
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

func TestAStoreThatOnlyReadsHoldsAStepBackAndDoesNotFailIt(t *testing.T) {
	t.Parallel()
	var runs atomic.Int32
	r, s := start(t, func(_ context.Context, r *Runner, _ *Job, _ *string) Next {
		if runs.Add(1) == 1 {
			execute(t, r, `CREATE TRIGGER outage BEFORE UPDATE ON sessions BEGIN SELECT RAISE(ABORT, 'no writes'); END`)
		}
		return Done("It is merged.")
	})
	complaints := &complaints{}
	r.log = slog.New(slog.NewTextHandler(complaints, nil))
	run(t, r, s)
	await(t, r, s, func(store.Session) bool { return complaints.Load() > maxUnsaved })
	if runs.Load() != 1 {
		t.Errorf("the step has run %d times", runs.Load())
	}
	execute(t, r, `DROP TRIGGER outage`)
	await(t, r, s, func(s store.Session) bool { return s.State == store.Done })
}

// complaints counts the lines of a log that tell of the outage.
type complaints struct{ atomic.Int32 }

func (c *complaints) Write(line []byte) (int, error) {
	c.Add(int32(bytes.Count(line, []byte("no writes"))))
	return len(line), nil
}

func execute(t *testing.T, r *Runner, statement string) {
	if _, err := r.store.Pool().ExecContext(t.Context(), statement); err != nil {
		t.Error(err)
	}
}

func TestAStopAsAStepEndsKeepsItsStateAndItsWritesTogether(t *testing.T) {
	nexts := map[string]Next{"again": Again(), "a wait": Poll(time.Hour, "It waits."), "an ending": Stopped("It gave up.")}
	for name, next := range nexts {
		t.Run(name, func(t *testing.T) {
			r, s := start(t, func(ctx context.Context, r *Runner, job *Job, state *string) Next {
				*state += ", approved"
				job.Log("step", "momus", "approves")
				must(t, r.store.Update(ctx, func(tx *store.Tx) error { return r.Stop(tx, job.Session, "the owner") }))
				return next
			})
			endsIn(t, r, s, "Stopped by the owner")
			must(t, r.store.View(t.Context(), func(tx *store.Tx) error {
				stored, err := tx.Session(s.ID)
				must(t, err)
				entry, err := tx.EntryAt(s.Stream(), 2)
				if !strings.Contains(stored.Data, "approved") || entry.Text != "approves" {
					t.Errorf("the state is %s, and the entry %+v", stored.Data, entry)
				}
				return err
			}))
		})
	}
}
