package jobs

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/store"
)

// holderFor picks who runs a session's next steps: a worker for as long as it is
// portable and needs a model, and the hub for the rest, which is all that signs,
// pushes or merges. With no live worker the hub does it all.
func holderFor(tx *store.Tx, s store.Session) (string, error) {
	if !s.Portable || !needsSlot(s) {
		return "", nil
	}
	workers, err := tx.LiveWorkers()
	switch {
	case err != nil || len(workers) == 0:
		return "", err
	case slices.Contains(workers, s.Holder): // it has the worktrees
		return s.Holder, nil
	}
	return workers[0], nil
}

// keepLeases renews this worker's lease, if it is one, and takes their sessions
// from workers that have lost theirs, until ctx ends. That gives each a new epoch,
// so nothing that its last holder writes is taken any more. A hub gives up
// when another has claimed the store.
func (r *Runner) keepLeases(ctx context.Context) error {
	for tick := time.Tick(store.Lease / 4); ; {
		err := r.store.Update(ctx, func(tx *store.Tx) error {
			if r.worker != "" && ctx.Err() == nil {
				tx.RenewLease(r.worker)
			}
			return r.rescue(tx)
		})
		if err == nil && r.worker == "" && ctx.Err() == nil {
			err = r.store.ClaimHub(context.WithoutCancel(ctx))
		}
		if errors.Is(err, store.ErrClaimed) {
			return err
		}
		if err != nil {
			r.log.Warn("cannot reach the store; trying again", "err", err)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
	}
}

func (r *Runner) rescue(tx *store.Tx) error {
	workers, err := tx.LiveWorkers()
	open, openErr := tx.OpenSessions()
	if err := errors.Join(err, openErr); err != nil {
		return err
	}
	for _, s := range open {
		if s.Holder == "" || s.State == store.Queued || slices.Contains(workers, s.Holder) {
			continue
		}
		tx.Log(store.Entry{Stream: s.Stream(), Kind: "rescued", Cause: s.Origin.Cause(), Text: "the worker " + s.Holder + " has gone"})
		dropQueue(tx, s.Holder)
		r.enqueue(tx, s)
	}
	return nil
}

// dropQueue removes the jobs of a process that has ended.
func dropQueue(tx *store.Tx, holder string) {
	tx.Join(func(ctx context.Context, sqlTx *sql.Tx) error {
		_, err := sqlTx.ExecContext(ctx, `DELETE FROM river_job WHERE queue = $1`, queueOf(holder))
		return err
	})
}

// leave hands a worker's sessions on at once.
func (r *Runner) leave(ctx context.Context) error {
	return r.store.Update(ctx, func(tx *store.Tx) error {
		tx.EndLease(r.worker)
		return r.rescue(tx)
	})
}
