// Package jobs runs detached work. Each piece is a session: a row in the store
// that a River job moves from step to step until it has exactly one outcome,
// which is posted in the transaction that records it.
//
// A step runs at least once: after a crash it runs again from the state that
// the step before it saved. A session that waits holds no slot and no process.
//
// With a shared store, workers on other machines run the steps that need a model.
// Each has a queue of its own and a lease, and a session's epoch fences off one
// that has lost it.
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

// pollInterval bounds how long a request to stop, or a new job in a shared store,
// goes unnoticed. On SQLite a new job rings the bell, so only the end of a wait or
// another process's job needs a look, which quietPoll spaces.
const pollInterval, quietPoll = 200 * time.Millisecond, time.Second

// Runner runs the sessions of one home.
type Runner struct {
	store  *store.Store
	river  *river.Client[*sql.Tx]
	bell   bell
	slots  func() int
	worker string // this process's name; empty in the hub
	log    *slog.Logger
	steps  map[string]func(context.Context, *Job) (Next, error)

	beforeResume map[string]func(*store.Tx, store.Session) error // by kind
	stepChanged  func(*store.Tx, store.Session) error
}

// Open prepares the queue of a worker or, for "", of the hub; slots gives the
// current max_concurrent.
func Open(ctx context.Context, st *store.Store, worker string, slots func() int, log *slog.Logger) (*Runner, error) {
	ring, poll := make(bell, 1), quietPoll
	var driver riverdriver.Driver[*sql.Tx] = belled{riversqlite.New(st.Pool()), ring}
	if st.Shared() {
		driver, poll = riverdatabasesql.New(st.Pool()), pollInterval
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
		store: st, slots: slots, worker: worker, bell: ring, log: log,
		steps:        map[string]func(context.Context, *Job) (Next, error){},
		beforeResume: map[string]func(*store.Tx, store.Session) error{},
	}
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(r.work))
	r.river, err = river.NewClient(driver, &river.Config{
		Workers:              workers,
		Queues:               map[string]river.QueueConfig{queueOf(worker): {MaxWorkers: 1000}}, // admit sets the real limit
		PollOnly:             st.Shared(),
		FetchCooldown:        10 * time.Millisecond,
		FetchPollInterval:    poll,
		JobTimeout:           -1, // each step sets its own
		RescueStuckJobsAfter: 365 * 24 * time.Hour,
		Logger:               log,
	})
	return r, err
}

// Run works until ctx ends. Steps that it interrupts run again: at the next start
// of a hub, and at once elsewhere for a worker.
func (r *Runner) Run(ctx context.Context) error {
	if r.worker == "" {
		if err := r.store.Update(ctx, r.takeOver); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	err := r.river.Start(ctx)
	if err != nil {
		return err
	}
	if r.store.Shared() {
		err = r.keepLeases(ctx)
		cancel()
	}
	if <-r.river.Stopped(); r.worker != "" {
		return r.leave(ctx)
	}
	return err
}

// takeOver gives each of the hub's sessions a new job. The caller is the only
// hub, so those that there are belong to one that has ended.
func (r *Runner) takeOver(tx *store.Tx) error {
	open, err := tx.OpenSessions()
	if err != nil {
		return err
	}
	dropQueue(tx, "")
	tx.Join(func(ctx context.Context, sqlTx *sql.Tx) error {
		_, err := sqlTx.ExecContext(ctx, `DELETE FROM river_leader`) // which may be that hub
		return err
	})
	for _, s := range open {
		if s.Holder == "" && s.State != store.Queued && s.Origin.Channel != store.Terminal {
			r.enqueue(tx, s)
		}
	}
	return r.admit(tx)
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
