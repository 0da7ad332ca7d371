// Package jobs runs detached work. Each piece is a session: a row in the store
// that a River job moves from step to step until it has exactly one outcome,
// which is posted in the transaction that records it.
//
// A step runs at least once: after a crash it runs again from the state that
// the step before it saved. A session that waits holds no slot and no process.
//
// The hub, each worker on a shared store, and each terminal that runs a build have a
// queue of their own. Workers and terminals also hold a lease, and a session's epoch
// fences off a process that has lost its lease.
package jobs

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"log/slog"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/ratatoskr/ratatoskr/internal/store"
)

// fetchCooldown is the least time between two of River's fetches, and between two of its notices of new jobs.
const fetchCooldown = 10 * time.Millisecond

// Runner runs the sessions of one home.
type Runner struct {
	store  *store.Store
	driver riverdriver.Driver[*sql.Tx]
	river  *river.Client[*sql.Tx] // adds and cancels jobs, but runs none
	slots  func() int
	worker string // this process's name; empty in the hub
	log    *slog.Logger
	steps  map[string]func(context.Context, *Job) (Next, error)

	beforeResume map[string]func(*store.Tx, store.Session) error // by kind
	stepChanged  func(*store.Tx, store.Session) error
}

// Open prepares the queue of the named worker, or of the hub if worker is empty. slots gives the
// current max_concurrent.
func Open(ctx context.Context, st *store.Store, worker string, slots func() int, log *slog.Logger) (*Runner, error) {
	var driver riverdriver.Driver[*sql.Tx] = riversqlite.New(st.Pool())
	if st.Shared() {
		// A job is added in the store's own transaction, which uses database/sql. Notifications use pgx.
		driver = riverdatabasesql.NewWithPgxListener(st.Pool(), st.ListenerPool())
	}
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return nil, err
	}
	err = st.Migrating(ctx, func() error {
		_, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("migrating the job queue: %w", err)
	}
	r := &Runner{
		store: st, slots: slots, worker: worker, driver: driver, log: log,
		steps:        map[string]func(context.Context, *Job) (Next, error){},
		beforeResume: map[string]func(*store.Tx, store.Session) error{},
	}
	r.river, err = river.NewClient(driver, &river.Config{FetchCooldown: fetchCooldown, Logger: log})
	return r, err
}

// Reconsider lets queued and waiting sessions profit from changed settings.
func (r *Runner) Reconsider(ctx context.Context) error {
	return r.store.Update(ctx, func(tx *store.Tx) error {
		open, err := tx.OpenSessions()
		if err != nil {
			return err
		}
		for _, s := range open {
			if s.State == store.Waiting {
				r.enqueue(tx, s)
			}
		}
		return r.admit(tx)
	})
}

// Kind is a kind of session whose own state is an S.
type Kind[S any] struct {
	runner *Runner
	name   string
}

// Define adds a kind of session, before Run. Its name and the JSON form of S
// are stored, so later versions must keep reading them. What step leaves in its
// *S is saved together with the Next that it returns; an error fails the session.
func Define[S any](r *Runner, name string, step func(context.Context, *Job, *S) (Next, error)) Kind[S] {
	r.steps[name] = func(ctx context.Context, job *Job) (Next, error) {
		var state S
		if err := json.Unmarshal([]byte(job.Data), &state); err != nil {
			return Next{}, err
		}
		job.encode = func() error {
			data, err := json.Marshal(state)
			if err == nil {
				job.Data = string(data)
			}
			return err
		}
		next, err := step(ctx, job, &state)
		return next, cmp.Or(job.encode(), err)
	}
	return Kind[S]{r, name}
}
