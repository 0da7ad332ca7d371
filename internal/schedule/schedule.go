// Package schedule gives the commands under `schedules:` in config.yml at their
// times, and writes the digest of what waits for the owner.
//
// A run has the owner's rights, because it comes from config.yml, which an agent
// changes only after the owner's yes. The run goes through a marker table that has no
// !yes and no !no, and its cause is a stored message whose author is the schedule.
// A schedule may put a question to an agent instead, whose marker waits for a yes.
//
// Where a schedule stands is the last entry of its stream in the log, written in
// the transaction that holds the run's effects. So a run happens exactly once,
// whenever the hub is killed. One run makes up for any number of missed runs,
// and no run starts while the previous run is under way.
package schedule

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Scheduler runs the schedules of one home.
type Scheduler struct {
	table *marker.Table

	// These are as of the last look.
	adopted   *home.State
	commits   int64
	idleUntil time.Time
}

// New returns a Scheduler whose commands are rows and !digest. None of rows may
// need a signed message.
func New(rows []marker.Row) *Scheduler {
	// Only an agent's marker asks the owner, and a schedule is no agent.
	return &Scheduler{table: marker.NewTable(nil, append([]marker.Row{digestRow()}, rows...)...)}
}

// Run looks at the clock each second until ctx ends, since a longer timer stands
// still while the machine sleeps.
func (sc *Scheduler) Run(ctx context.Context, h *home.Home, st *store.Store, log *slog.Logger) {
	tick := time.Tick(time.Second)
	for {
		if err := sc.look(ctx, h.State(), st); err != nil {
			log.Error("cannot run the schedules; trying again", "err", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}

// look advances the schedules if there is anything to do. On an idle hub it writes nothing, and rarely reads.
func (sc *Scheduler) look(ctx context.Context, state *home.State, st *store.Store) error {
	if state == sc.adopted {
		commits := st.Commits()
		if len(state.Schedules) == 0 || commits == sc.commits && time.Now().Before(sc.idleUntil) {
			return nil
		}
		until, err := store.Get(ctx, st, func(tx *store.Tx) (time.Time, error) { return idleUntil(tx, state.Config) })
		sc.commits, sc.idleUntil = commits, until
		if err != nil || time.Now().Before(until) {
			return err
		}
	}
	err := st.Update(ctx, func(tx *store.Tx) error { return sc.advance(tx, state) })
	if err == nil {
		sc.adopted = state
	}
	return err
}

// idleUntil returns when there is next something to do. That is in a minute at most, because another process can end
// a run without telling this one.
func idleUntil(tx *store.Tx, cfg *config.Config) (time.Time, error) {
	until := tx.Now.Add(time.Minute)
	for _, s := range cfg.Schedules {
		at, err := standingOf(tx, s)
		if err != nil {
			return time.Time{}, err
		}
		if at.Run != "" {
			if going, err := tx.UnderWay(at.Run); !going || err != nil {
				return time.Time{}, err
			}
		} else if at.due(s, until) {
			until = s.Next(at.Since)
		}
	}
	return until, nil
}

// advance takes every schedule as far as it can go at tx.Now.
func (sc *Scheduler) advance(tx *store.Tx, state *home.State) error {
	const topic = "schedule"
	var listed []string
	var errs []error
	for _, s := range state.Schedules {
		at, err := standingOf(tx, s)
		if err != nil {
			return err
		}
		r := runner{tx: tx, state: state, schedule: s, standing: at, command: sc.table.Parse(s.Command)}
		settings := fmt.Sprintf("%q", []string{s.Name, s.Cron, s.Timezone, s.Channel, s.Command})
		listed = append(listed, settings)
		if tx.Once(topic, settings) {
			r.adopt()
		}
		errs = append(errs, r.advance())
	}
	tx.Forget(topic, listed...)
	return errors.Join(errs...)
}
