package jobs

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/riverqueue/river"

	"github.com/ratatoskr/ratatoskr/internal/bug"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// work is the River job.
func (r *Runner) work(ctx context.Context, rj *river.Job[ticket]) error {
	next, err := r.advance(ctx, rj.Args)
	if next.Waits() {
		return river.JobSnooze(next.after)
	}
	if err != nil { // the store is in trouble, and River's own retries would wait ever longer
		return river.JobSnooze(r.heldUp(rj.Args.Session, err))
	}
	return nil
}

// heldUp logs the store's error, and returns how long to leave the store alone.
func (r *Runner) heldUp(session string, err error) time.Duration {
	r.log.Error("a session is held up, and will be tried again", "session", session, "err", err)
	return 2 * time.Second
}

// maxUnsaved is how often a step runs that cannot be saved. Each run may cost money.
const maxUnsaved = 3

// advance runs steps until the session waits, ends, or is no longer t's.
func (r *Runner) advance(ctx context.Context, t ticket) (Next, error) {
	for unsaved := 0; ; {
		s, mine, err := r.claim(ctx, t)
		if err != nil || !mine {
			return Next{}, err
		}
		job := &Job{Session: s, store: r.store}
		var next Next
		if s.State == store.Running {
			next, err = r.step(ctx, job)
		}
		if err != nil && ctx.Err() != nil {
			return Poll(0, ""), nil //nolint:nilerr // the hub is shutting down, and the step runs again
		}
		if err != nil {
			next = job.Failed(err)
		}
		if job.unsaved == nil {
			job.unsaved = r.store.Update(ctx, func(tx *store.Tx) error { return r.settle(tx, job, next) })
		}
		switch {
		case errors.Is(job.unsaved, errTakenOver):
			return Next{}, nil
		case job.unsaved != nil:
			r.log.Error("a step could not be saved", "session", s.ID, "err", job.unsaved)
			if unsaved++; unsaved == maxUnsaved || store.IsFull(job.unsaved) {
				return r.giveUp(ctx, job)
			}
		case next.Waits():
			return next, nil
		default:
			unsaved = 0
		}
	}
}

// giveUp records what a step comes to that cannot be saved, and none of its state.
// It tries until the store takes that, or the step would run and cost without end.
func (r *Runner) giveUp(ctx context.Context, job *Job) (Next, error) {
	next := job.Failed(fmt.Errorf("its progress could not be saved in %d tries: %w", maxUnsaved, job.unsaved))
	for {
		err := job.Update(ctx, func(tx *store.Tx, s store.Session) error { return r.settle(tx, &Job{Session: s}, next) })
		if err == nil || errors.Is(err, errTakenOver) {
			return next, nil
		}
		select {
		case <-ctx.Done():
			return Next{}, err
		case <-time.After(r.heldUp(job.ID, err)):
		}
		next = next.Within(0) // a store that takes it now has room again
	}
}

// claim reports whether t is the ticket that may run its session now. A session
// whose wait is over goes back in the queue if it needs a slot.
func (r *Runner) claim(ctx context.Context, t ticket) (s store.Session, mine bool, err error) {
	err = r.store.Update(ctx, func(tx *store.Tx) error {
		if s, err = tx.Session(t.Session); err != nil || s.Epoch != t.Epoch {
			return err
		}
		switch {
		case s.State == store.Waiting && needsSlot(s):
			s.State = store.Queued
			tx.SaveSession(s)
			return r.admit(tx)
		case s.State == store.Waiting:
			s.State = store.Running
		}
		if mine = s.State == store.Running || s.State == store.Stopping; mine {
			tx.SaveSession(s) // even unchanged, so that no step starts while the store takes no writes
		}
		return nil
	})
	return s, mine, err
}

// step runs one step, and cancels it when the session is stopped or goes to another,
// or a checkpoint fails.
func (r *Runner) step(ctx context.Context, job *Job) (next Next, err error) {
	step, ok := r.steps[job.Kind]
	if !ok {
		return next, fmt.Errorf("this version of Ratatoskr cannot run a %q", job.Kind)
	}
	ctx, job.cancel = context.WithCancel(ctx)
	defer job.cancel()
	go r.watch(ctx, ticket{job.ID, job.Epoch}, job.cancel)
	err = bug.Guard(func() (err error) {
		next, err = step(ctx, job)
		return err
	})
	return next, err
}

func (r *Runner) watch(ctx context.Context, t ticket, cancel context.CancelFunc) {
	for tick := time.Tick(pollInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		s, err := store.Get(ctx, r.store, func(tx *store.Tx) (store.Session, error) { return tx.Session(t.Session) })
		if err == nil && (s.State == store.Stopping || s.Epoch != t.Epoch) { // a failed read is tried again at the next tick
			cancel()
		}
	}
}
