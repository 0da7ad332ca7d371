package doctor

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/ratatoskr/ratatoskr/internal/agent"
	"github.com/ratatoskr/ratatoskr/internal/schedule"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// store reports the trouble that the store has recorded, if a hub has ever run here.
func (e *exam) store(ctx context.Context) {
	const area = "store"
	if _, err := os.Stat(filepath.Join(e.state.Dir, store.SQLiteFile)); err != nil && e.state.Database == "" {
		return
	}
	st, err := store.Open(ctx, e.state.Dir, e.state.Database)
	if err == nil {
		defer st.Close()
		err = st.View(ctx, e.history)
	}
	if err != nil {
		e.note(area, Fault, "%v; check that this user owns the home, or `ratatoskr restore` a backup", err)
	}
}

func (e *exam) history(tx *store.Tx) error {
	if err := tx.WalkLog(func(store.Entry) error { return nil }); err != nil {
		e.note("store", Fault, "The log's chain does not hold: %v; "+
			"find out who wrote to the store, and `ratatoskr restore` a backup from before that", err)
	}
	strangers, strangersErr := tx.Strangers()
	for _, key := range strangers {
		if _, listed := e.state.Author(key); !listed {
			e.ignore(npub(key), "it has written in a channel, and is not in identities.yml")
		}
	}
	troubles, troublesErr := agent.Troubles(tx, e.state.Config)
	for _, pause := range troubles {
		e.note("provider", Warning, "At the hub's last try: %s", pause.Reason)
	}
	schedules, err := schedule.List(tx, e.state.Config)
	for _, s := range schedules {
		if s.Off {
			e.note("schedule", Warning, "%s", s)
		}
	}
	return errors.Join(strangersErr, troublesErr, err)
}
