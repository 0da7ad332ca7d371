package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/riverqueue/river"

	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Job is a session whose step is running. The step may set Kept, and clear Slot
// once the rest of its work needs no model.
type Job struct {
	store.Session
	store  *store.Store
	encode func() error // the step's state into Data
}

// Update is a transaction of the step's own, which fails if the session has
// gone to another. It may be repeated, as the step is.
func (j *Job) Update(ctx context.Context, fn func(*store.Tx) error) error {
	return j.store.Update(ctx, func(tx *store.Tx) error {
		s, err := tx.Session(j.ID)
		if err != nil {
			return err
		}
		if s.Epoch != j.Epoch {
			return errors.New("another job has taken this session over")
		}
		return fn(tx)
	})
}

// Checkpoint saves the step's state as it is now, together with what fn writes.
// Nothing may change that state meanwhile.
func (j *Job) Checkpoint(ctx context.Context, fn func(*store.Tx) error) error {
	if err := j.encode(); err != nil {
		return err
	}
	return j.Update(ctx, func(tx *store.Tx) error {
		s, err := tx.Session(j.ID)
		if err != nil {
			return err
		}
		s.Data, s.Kept = j.Data, j.Kept
		tx.SaveSession(s)
		return fn(tx)
	})
}

// Steering returns the corrections that people have made to the session's work.
func (j *Job) Steering(ctx context.Context) ([]string, error) {
	return store.Get(ctx, j.store, func(tx *store.Tx) ([]string, error) { return tx.Steering(j.Work) })
}

// Progress tells the session's channel how it is going.
func (j *Job) Progress(ctx context.Context, text string) error {
	return j.Update(ctx, func(tx *store.Tx) error {
		progress(tx, store.Session{ID: j.ID, Origin: j.Origin}, text) // the step may be changing the rest
		return nil
	})
}

// work is the River job.
func (r *Runner) work(ctx context.Context, rj *river.Job[ticket]) error {
	next, err := r.advance(ctx, rj.Args)
	if next.Waits() {
		return river.JobSnooze(next.after)
	}
	if err != nil { // the store is in trouble, and River's own retries would wait ever longer
		r.log.Error("a session is held up, and will be tried again", "session", rj.Args.Session, "err", err)
		return river.JobSnooze(2 * time.Second)
	}
	return nil
}

// advance runs steps until the session waits, ends, or is no longer t's.
func (r *Runner) advance(ctx context.Context, t ticket) (Next, error) {
	for {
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
		if err := r.store.Update(ctx, func(tx *store.Tx) error { return r.settle(tx, job, next) }); err != nil {
			return Next{}, err
		}
		if next.Waits() {
			return next, nil
		}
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
			tx.SaveSession(s)
		}
		mine = s.State == store.Running || s.State == store.Stopping
		return nil
	})
	return s, mine, err
}

// step runs one step, and cancels it when the session is stopped or goes to another.
func (r *Runner) step(ctx context.Context, job *Job) (next Next, err error) {
	step, ok := r.steps[job.Kind]
	if !ok {
		return next, fmt.Errorf("this version of Ratatoskr cannot run a %q", job.Kind)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go r.watch(ctx, ticket{job.ID, job.Epoch}, cancel)
	err = Guard(func() (err error) {
		next, err = step(ctx, job)
		return err
	})
	return next, err
}

// Guard makes an error of a panic in fn, so that a bug fails one session and not the hub.
func Guard(fn func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("a bug in Ratatoskr: %v", p)
		}
	}()
	return fn()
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

// settle records what a step came to. Work that was finished before a request to
// stop reached it counts as done.
func (r *Runner) settle(tx *store.Tx, job *Job, next Next) error {
	s, err := tx.Session(job.ID)
	if err != nil || s.Epoch != job.Epoch || s.State.Ended() {
		return err
	}
	s.Data, s.Kept, s.Slot = job.Data, job.Kept, job.Slot
	if s.State == store.Stopping && next.state != store.Done {
		next = stopped(s)
	}
	switch next.state {
	case store.Running:
		if tx.SaveSession(s); s.Holder != "" && !s.Slot {
			r.enqueue(tx, s) // for the hub
		}
	case store.Waiting:
		if next.text != s.Note && !next.quiet {
			progress(tx, s, fmt.Sprintf("Session %s waits. %s", s.ID, next.text))
			tx.Log(store.Entry{Stream: s.Stream(), Kind: "waiting", Cause: s.Origin.Cause(), Text: next.text})
		}
		nudged := s.Nudged
		s.State, s.Note, s.Nudged = store.Waiting, next.text, false
		if tx.SaveSession(s); nudged {
			r.enqueue(tx, s)
		}
	default:
		err = end(tx, s, next)
	}
	for _, effect := range next.effects {
		if err == nil {
			err = effect(tx, s)
		}
	}
	if err != nil {
		return err
	}
	return r.admit(tx)
}

// end records and posts a session's outcome, with time and cost if it was work
// for a model.
func end(tx *store.Tx, s store.Session, next Next) error {
	spent, err := tx.SpentOn(s.ID)
	if err != nil {
		return err
	}
	text := next.text
	if next.state != store.Done && s.Kept != "" {
		text += fmt.Sprintf("\n%s `%s %s` goes on from there.", s.Kept, command(s, "resume"), s.ID)
	}
	findings, err := tx.CountOpenFindings(s.Work)
	if err != nil {
		return err
	}
	if findings > 0 {
		text += fmt.Sprintf("\n\nAwaiting the owner's decision: %s, which `!findings` lists.", prose.Count(findings, "finding"))
	}
	if s.Slot || spent != (store.Cost{}) {
		text += fmt.Sprintf("\n\n(session %s: %s, %s)", s.ID, tx.Now.Sub(s.Created).Round(time.Second), spent)
	}
	s.State = next.state
	tx.SaveSession(s)
	tx.VoidApprovals(s.ID)
	// The log gets the gist too, because !why quotes it in the chat.
	tx.Log(store.Entry{Stream: s.Stream(), Kind: string(s.State), Cause: s.Origin.Cause(), Text: prose.Line(cmp.Or(next.gist, next.text), 300)})
	tx.Post(store.Post{
		Origin: s.Origin, Type: store.Result, Author: s.Voice, Session: s.ID,
		Outcome: s.State, Ring: s.State == store.Failed, Text: text, Gist: next.gist,
	})
	return nil
}

func progress(tx *store.Tx, s store.Session, text string) {
	tx.Post(store.Post{Origin: s.Origin, Type: store.Progress, Session: s.ID, Text: text})
}

// command spells a session's control for the place where it began.
func command(s store.Session, verb string) string {
	if s.Origin.Channel == store.Terminal {
		return "ratatoskr sessions " + verb
	}
	return "!" + verb
}
