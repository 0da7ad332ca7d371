package jobs

import (
	"context"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Drive runs a terminal's session to its outcome in this process; no hub ever
// does. The caller makes sure that no other process drives it.
func (r *Runner) Drive(ctx context.Context, id string) error {
	var epoch int64
	var due time.Time
	for tick := time.Tick(pollInterval); ; {
		s, err := store.Get(ctx, r.store, func(tx *store.Tx) (store.Session, error) { return tx.Session(id) })
		if err != nil || s.State.Ended() {
			return err
		}
		if s.Epoch != epoch || time.Now().After(due) {
			next, err := r.advance(ctx, ticket{s.ID, s.Epoch})
			if err != nil {
				return err
			}
			epoch, due = s.Epoch, time.Now().Add(next.after)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-tick:
		}
	}
}
