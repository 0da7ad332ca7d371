package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Job is a session whose step is running. The step may set Kept, and Slot: whether
// its next step needs a model.
type Job struct {
	store.Session
	store   *store.Store
	cancel  func()                  // ends the step
	encode  func() error            // writes the step's state into Data
	writes  []func(*store.Tx) error // to be stored with that state
	unsaved error                   // why a checkpoint, or the step's end, was not stored
}

var errTakenOver = errors.New("another job has taken this session over")

// View runs fn on a snapshot of the store.
func (j *Job) View(ctx context.Context, fn func(*store.Tx) error) error { return j.store.View(ctx, fn) }

// Update is a transaction of the step's own, which fails if the session has
// gone to another job. The transaction may be repeated, as the step may. fn gets the stored session,
// because the step's other goroutines may be changing the job's own copy.
func (j *Job) Update(ctx context.Context, fn func(*store.Tx, store.Session) error) error {
	return j.store.Update(ctx, func(tx *store.Tx) error {
		s, err := tx.Session(j.ID)
		if err != nil {
			return err
		}
		if s.Epoch != j.Epoch || s.State.Ended() {
			return errTakenOver
		}
		return fn(tx, s)
	})
}

// Write adds a write that belongs to the step's state. Both are stored or neither
// is: at the next Checkpoint or at the step's end, also when a stop overtakes the step.
func (j *Job) Write(write func(*store.Tx) error) { j.writes = append(j.writes, write) }

// Log is a Write of an entry in the session's stream.
func (j *Job) Log(kind, actor, text string) {
	j.Write(func(tx *store.Tx) error {
		tx.Log(store.Entry{Stream: j.Stream(), Kind: kind, Actor: actor, Cause: j.Origin.Cause(), Text: text})
		return nil
	})
}

// Tell is a Write of a post on how the session is going.
func (j *Job) Tell(text string) {
	j.Write(func(tx *store.Tx) error {
		progress(tx, j.Session, text)
		return nil
	})
}

func (j *Job) flush(tx *store.Tx) error {
	for _, write := range j.writes {
		if err := write(tx); err != nil {
			return err
		}
	}
	j.writes = nil
	return nil
}

// Checkpoint saves the step's state as it is now, with its writes. Nothing may change the state
// or the writes meanwhile. A checkpoint that fails may have been stored or not, so it cancels
// the step, which runs again from what the store holds.
func (j *Job) Checkpoint(ctx context.Context) error {
	if err := cmp.Or(j.unsaved, j.encode()); err != nil {
		return err
	}
	j.unsaved = j.Update(ctx, func(tx *store.Tx, s store.Session) error {
		s.Data, s.Kept = j.Data, j.Kept
		tx.SaveSession(s)
		return j.flush(tx)
	})
	if j.unsaved != nil {
		j.cancel()
	}
	return j.unsaved
}

// Steering returns the corrections that people have made to the session's work.
func (j *Job) Steering(ctx context.Context) ([]string, error) {
	return store.Get(ctx, j.store, func(tx *store.Tx) ([]string, error) { return tx.Steering(j.Work) })
}

// Progress tells the session's channel how the session is going.
func (j *Job) Progress(ctx context.Context, text string) error {
	return j.Update(ctx, func(tx *store.Tx, s store.Session) error {
		progress(tx, s, text)
		return nil
	})
}

// firstProgress is how long commands run before the chat sees a line of their output.
// Each later line waits twice as long as the one before.
const firstProgress = 30 * time.Second

// ShowOutput returns a function that is given the lines of a command's output, and
// posts a few of them once the command has taken long.
func (j *Job) ShowOutput(ctx context.Context) func(line string) {
	began, due := time.Now(), firstProgress
	return func(line string) {
		took := time.Since(began)
		if took < due {
			return
		}
		due = 2 * took
		// Progress is a courtesy. If the store is failing, the result will say so.
		_ = j.Progress(ctx, fmt.Sprintf("Session %s (%s) is still working after %s:\n%s",
			j.ID, j.Title, took.Round(time.Second), prose.Quote(prose.Line(line, 200))))
	}
}
