package jobs

import (
	"cmp"
	"context"
	"errors"

	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Job is a session whose step is running. The step may set Kept, and clear Slot
// once the rest of its work needs no model.
type Job struct {
	store.Session
	store   *store.Store
	cancel  func()       // ends the step
	encode  func() error // the step's state into Data
	unsaved error        // why a checkpoint, or the step's end, was not stored
}

var errTakenOver = errors.New("another job has taken this session over")

// View is a look at the store.
func (j *Job) View(ctx context.Context, fn func(*store.Tx) error) error { return j.store.View(ctx, fn) }

// Update is a transaction of the step's own, which fails if the session has
// gone to another. It may be repeated, as the step is.
func (j *Job) Update(ctx context.Context, fn func(*store.Tx) error) error {
	return j.update(ctx, func(tx *store.Tx, _ store.Session) error { return fn(tx) })
}

// Checkpoint saves the step's state as it is now, together with what fn writes.
// Nothing may change that state meanwhile. One that fails may have been stored or
// not, so it cancels the step, which runs again from what the store holds.
func (j *Job) Checkpoint(ctx context.Context, fn func(*store.Tx) error) error {
	if err := cmp.Or(j.unsaved, j.encode()); err != nil {
		return err
	}
	j.unsaved = j.update(ctx, func(tx *store.Tx, s store.Session) error {
		s.Data, s.Kept = j.Data, j.Kept
		tx.SaveSession(s)
		return fn(tx)
	})
	if j.unsaved != nil {
		j.cancel()
	}
	return j.unsaved
}

// update gives fn the session as it is stored.
func (j *Job) update(ctx context.Context, fn func(*store.Tx, store.Session) error) error {
	return j.store.Update(ctx, func(tx *store.Tx) error {
		s, err := tx.Session(j.ID)
		if err != nil {
			return err
		}
		if s.Epoch != j.Epoch {
			return errTakenOver
		}
		return fn(tx, s)
	})
}

// Steering returns the corrections that people have made to the session's work.
func (j *Job) Steering(ctx context.Context) ([]string, error) {
	return store.Get(ctx, j.store, func(tx *store.Tx) ([]string, error) { return tx.Steering(j.Work) })
}

// Progress tells the session's channel how it is going.
func (j *Job) Progress(ctx context.Context, text string) error {
	return j.update(ctx, func(tx *store.Tx, s store.Session) error {
		progress(tx, s, text)
		return nil
	})
}
