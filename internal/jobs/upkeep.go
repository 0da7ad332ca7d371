package jobs

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/ratatoskr/ratatoskr/internal/store"
)

// keepUp does the upkeep four times in each lease, until ctx ends or another hub has claimed the store.
func (p *process) keepUp(ctx context.Context) error {
	for tick := time.Tick(store.Lease / 4); ; {
		err := p.upkeep(ctx)
		if errors.Is(err, store.ErrClaimed) {
			return err
		}
		if err != nil && ctx.Err() == nil {
			p.log.Warn("cannot reach the store; trying again", "err", err)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
	}
}

// upkeep records that the process is alive, and repairs what a lost process or a lost connection has left behind.
// While nothing is amiss it takes no write lock.
func (p *process) upkeep(ctx context.Context) error {
	var err error
	if p.isHub() {
		err = p.store.ClaimHub(context.WithoutCancel(ctx))
	} else {
		err = p.store.RenewLease(ctx, p.queue)
	}
	if err != nil {
		return err
	}
	p.mu.Lock()
	running := maps.Clone(p.running) // copied before the sessions are read, or a newer job would seem cancelled
	p.mu.Unlock()
	open, err := store.Get(ctx, p.store, (*store.Tx).OpenSessions)
	if err != nil {
		return err
	}
	for t, interrupt := range running { // River's notice of a cancelled job is lost with a connection
		if !slices.ContainsFunc(open, func(s store.Session) bool { return ticketOf(s) == t && s.State != store.Stopping }) {
			interrupt()
		}
	}
	if len(open) == 0 {
		return nil
	}
	err = p.replaceLostJobs(ctx, open, running)
	// Each of these reads the open sessions again, so it runs only if one of them can be its concern.
	if slices.ContainsFunc(open, func(s store.Session) bool { return s.Holder != "" }) {
		err = errors.Join(err, whenAny(ctx, p.store, stranded, p.rescue))
	}
	if slices.ContainsFunc(open, func(s store.Session) bool { return s.Origin.AtTerminal() }) {
		err = errors.Join(err, ParkAbandoned(ctx, p.store))
	}
	return err
}

// whenAny runs repair in a write transaction, but only if find returns a session.
func whenAny(
	ctx context.Context, st *store.Store, find func(*store.Tx) ([]store.Session, error), repair func(*store.Tx) error,
) error {
	found, err := store.Get(ctx, st, find)
	if err != nil || len(found) == 0 {
		return err
	}
	return st.Update(ctx, repair)
}

// replaceLostJobs gives a session a new job if, at two upkeeps in a row, River lists its job as running here but
// this process is not running it. That happens when the connection breaks as the job is fetched.
func (p *process) replaceLostJobs(
	ctx context.Context, open []store.Session, running map[ticket]context.CancelFunc,
) error {
	runningHere := river.NewJobListParams().Queues(p.queue).States(rivertype.JobStateRunning).First(maxListed)
	fetched, err := p.river.JobList(ctx, runningHere)
	if err != nil {
		return err
	}
	before := p.unattended
	p.unattended = nil
	for _, job := range fetched.Jobs {
		t := ticketIn(job)
		needsJob := func(s store.Session) bool { return ticketOf(s) == t && s.State != store.Queued }
		if running[t] != nil || !slices.ContainsFunc(open, needsJob) {
			continue
		}
		p.unattended = append(p.unattended, t)
		if !slices.Contains(before, t) {
			continue
		}
		err := p.store.Update(ctx, func(tx *store.Tx) error {
			s, err := tx.Session(t.Session)
			if err == nil && ticketOf(s) == t && !s.State.Ended() && s.State != store.Queued {
				p.enqueue(tx, s)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// stranded lists the sessions whose worker has gone, and those that wait on a worker whose provider is paused.
func stranded(tx *store.Tx) ([]store.Session, error) {
	open, err := tx.OpenSessions()
	live, liveErr := tx.LiveWorkers()
	ready, readyErr := tx.ReadyWorkers()
	return slices.DeleteFunc(open, func(s store.Session) bool {
		if s.State == store.Waiting {
			return s.Holder == "" || slices.Contains(ready, s.Holder)
		}
		return s.Holder == "" || s.State == store.Queued || slices.Contains(live, s.Holder)
	}), errors.Join(err, liveErr, readyErr)
}

// rescue moves the stranded sessions. Each gets a new epoch, so the store takes nothing more from its last worker.
func (r *Runner) rescue(tx *store.Tx) error {
	sessions, err := stranded(tx)
	if err != nil {
		return err
	}
	for _, s := range sessions {
		text := "the worker " + s.Holder + " has gone, or cannot reach its provider"
		tx.Log(store.Entry{Stream: s.Stream(), Kind: "rescued", Cause: s.Origin.Cause(), Text: text})
		r.enqueue(tx, s)
	}
	return nil
}

// ParkAbandoned sets each session whose terminal has gone to wait for the owner, so that it does not count as
// running. A hub parks such sessions by itself; a command calls ParkAbandoned in case no hub runs.
func ParkAbandoned(ctx context.Context, st *store.Store) error {
	return whenAny(ctx, st, abandoned, parkAbandoned)
}

func abandonedNote(s store.Session) string {
	return fmt.Sprintf("Its terminal has gone. `%s %s` goes on with it.", command(s, "resume"), s.ID)
}

// abandoned lists the sessions whose terminal has gone and that are not parked yet. It leaves
// out a new session, whose terminal may not have taken its lease yet.
func abandoned(tx *store.Tx) ([]store.Session, error) {
	open, err := tx.OpenSessions()
	alive, aliveErr := tx.Leaseholders()
	return slices.DeleteFunc(open, func(s store.Session) bool {
		isParked := s.State == store.Waiting && s.Note == abandonedNote(s)
		return !s.Origin.AtTerminal() || isParked || slices.Contains(alive, queueOf(s)) || tx.Now.Sub(s.Created) < store.Lease
	}), errors.Join(err, aliveErr)
}

// parkAbandoned keeps each session's epoch, so a terminal that was only asleep goes on.
func parkAbandoned(tx *store.Tx) error {
	sessions, err := abandoned(tx)
	if err != nil {
		return err
	}
	for _, s := range sessions {
		if s.State != store.Stopping {
			s.State, s.Note = store.Waiting, abandonedNote(s)
			tx.SaveSession(s)
		} else if err := end(tx, s, stopped(s)); err != nil {
			return err
		}
	}
	return nil
}
