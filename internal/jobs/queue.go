package jobs

import (
	"cmp"
	"context"
	"database/sql"

	"github.com/riverqueue/river"

	"github.com/ratatoskr/ratatoskr/internal/store"
)

func queueOf(holder string) string { return cmp.Or(holder, river.QueueDefault) }

// needsSlot leaves out a terminal's session, which has a process of its own.
func needsSlot(s store.Session) bool { return s.Slot && s.Origin.Channel != store.Terminal }

// admit starts queued sessions, oldest first, as far as the slots allow.
func (r *Runner) admit(tx *store.Tx) error {
	open, err := tx.OpenSessions()
	if err != nil {
		return err
	}
	free := r.slots()
	for _, s := range open {
		if needsSlot(s) && (s.State == store.Running || s.State == store.Stopping) {
			free--
		}
	}
	for _, s := range open {
		if s.State != store.Queued || needsSlot(s) && free <= 0 {
			continue
		}
		if needsSlot(s) {
			free--
		}
		s.State = store.Running
		r.enqueue(tx, s)
	}
	return nil
}

// ticket is a River job's argument.
type ticket struct {
	Session string `json:"session"`
	Epoch   int64  `json:"epoch"`
}

func (ticket) Kind() string { return "session" }

// enqueue saves s and gives it a new job, which voids any earlier one.
func (r *Runner) enqueue(tx *store.Tx, s store.Session) {
	holder, holderErr := holderFor(tx, s)
	s.Epoch, s.Holder = s.Epoch+1, holder
	tx.SaveSession(s)
	if s.Origin.Channel == store.Terminal {
		return // Drive sees the new epoch
	}
	tx.Join(func(ctx context.Context, sqlTx *sql.Tx) error {
		_, err := r.river.InsertTx(ctx, sqlTx, ticket{s.ID, s.Epoch}, &river.InsertOpts{Queue: queueOf(holder)})
		r.bell.ring()
		return cmp.Or(holderErr, err)
	})
}
