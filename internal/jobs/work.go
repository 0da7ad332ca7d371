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

// work is the River job. While the store is in trouble it tries again by itself: River's
// retries would wait ever longer, and never come for a job that is being cancelled.
func (p *process) work(ctx context.Context, job *river.Job[ticket]) error {
	ctx, interrupt := context.WithCancel(ctx)
	defer interrupt()
	defer p.track(job.Args, interrupt)()
	for {
		next, err := p.advance(ctx, job.Args)
		switch {
		case next.Waits():
			return river.JobSnooze(next.after)
		case err == nil:
			return nil
		case !p.awaitStore(job.Args.Session, err):
			return river.JobSnooze(0)
		}
	}
}

// awaitStore logs the store's error and leaves the store alone for a while. It reports false at a shutdown.
func (p *process) awaitStore(session string, err error) bool {
	p.log.Error("a session is held up, and will be tried again", "session", session, "err", err)
	select {
	case <-p.closing:
		return false
	case <-time.After(2 * time.Second):
		return true
	}
}

// maxUnsaved is how many times a step runs when its result cannot be saved. Each run may cost money.
const maxUnsaved = 3

// advance runs steps until the session waits, ends, or has gone to another job.
func (p *process) advance(ctx context.Context, t ticket) (Next, error) {
	for unsaved := 0; ; {
		s, mine, err := p.claim(ctx, t)
		if err != nil || !mine {
			return Next{}, err
		}
		job := &Job{Session: s, store: p.store}
		var next Next
		if s.State == store.Running {
			next, err = p.step(ctx, job)
		}
		if err != nil && p.isClosing() {
			return Poll(0, ""), nil // the step runs again after the shutdown
		}
		if err != nil {
			next = job.Failed(err)
		}
		if job.unsaved == nil {
			job.unsaved = p.store.Update(ctx, func(tx *store.Tx) error { return p.settle(tx, job, next) })
		}
		switch {
		case errors.Is(job.unsaved, errTakenOver):
			return Next{}, nil
		case job.unsaved != nil:
			p.log.Error("a step could not be saved", "session", s.ID, "err", job.unsaved)
			unsaved++
			if unsaved == maxUnsaved || store.IsFull(job.unsaved) {
				return p.giveUp(ctx, job)
			}
		case next.Waits():
			return next, nil
		default:
			unsaved = 0
		}
	}
}

// giveUp records the failure of a step that cannot be saved, without any of the step's state. It tries until the
// store takes the record, because otherwise the step would run, and cost money, without end.
func (p *process) giveUp(ctx context.Context, job *Job) (Next, error) {
	next := job.Failed(fmt.Errorf("its progress could not be saved in %d tries: %w", maxUnsaved, job.unsaved))
	for {
		err := job.Update(ctx, func(tx *store.Tx, s store.Session) error { return p.settle(tx, &Job{Session: s}, next) })
		if err == nil || errors.Is(err, errTakenOver) {
			return next, nil
		}
		if !p.awaitStore(job.ID, err) {
			return Next{}, err
		}
		next = next.Within(0) // if the next try succeeds, the disk has room again and no wait is needed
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
		mine = s.State == store.Running || s.State == store.Stopping
		if mine {
			tx.SaveSession(s) // even unchanged, so that no step starts while the store takes no writes
		}
		return nil
	})
	return s, mine, err
}

// step runs one step. Its context ends when the session is stopped or goes to another
// job, or a checkpoint fails.
func (r *Runner) step(ctx context.Context, job *Job) (next Next, err error) {
	step, ok := r.steps[job.Kind]
	if !ok {
		return next, fmt.Errorf("this version of Ratatoskr cannot run a %q", job.Kind)
	}
	ctx, job.cancel = context.WithCancel(ctx)
	defer job.cancel()
	err = bug.Guard(func() (err error) {
		next, err = step(ctx, job)
		return err
	})
	return next, err
}
