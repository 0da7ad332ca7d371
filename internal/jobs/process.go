package jobs

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/riverqueue/river"

	"github.com/ratatoskr/ratatoskr/internal/store"
)

// process works one queue: the hub's, a worker's or a terminal's. All but the hub hold a lease in the queue's name.
type process struct {
	*Runner
	queue   string
	closing <-chan struct{} // closed when the process shuts down

	mu      sync.Mutex
	running map[ticket]context.CancelFunc

	unattended []ticket // jobs that nothing was running at the last upkeep: see replaceLostJobs
}

func (p *process) isHub() bool { return p.queue == hubQueue }

// Run works the hub's queue, or the worker's, until ctx ends. Steps that it interrupts
// run again: at the next start of a hub, and at once elsewhere for a worker.
func (r *Runner) Run(ctx context.Context) error {
	return r.serve(ctx, queueOf(store.Session{Holder: r.worker}))
}

// RunAtTerminal is Run for one session that a command has started, which no hub ever runs.
// The caller makes sure that no other process runs the session.
func (r *Runner) RunAtTerminal(ctx context.Context, s store.Session) error {
	return r.serve(ctx, queueOf(s))
}

func (r *Runner) serve(ctx context.Context, queue string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p := &process{Runner: r, queue: queue, closing: ctx.Done(), running: map[ticket]context.CancelFunc{}}
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(p.work))
	client, err := river.NewClient(r.driver, &river.Config{
		Workers:              workers,
		Queues:               map[string]river.QueueConfig{queue: {MaxWorkers: 1000}}, // admit sets the real limit
		FetchCooldown:        fetchCooldown,
		JobTimeout:           -1,                  // each step sets its own
		RescueStuckJobsAfter: 30 * 24 * time.Hour, // leases do the rescuing; this only clears the rows of killed processes
		Logger:               r.log,
	})
	if err != nil {
		return err
	}
	if !p.isHub() { // before the session runs, or a terminal's could be taken for abandoned
		if err := r.store.RenewLease(ctx, queue); err != nil {
			return err
		}
	}
	if err := r.store.Update(ctx, p.takeOver); err != nil {
		return err
	}
	if err := client.Start(ctx); err != nil {
		return err
	}
	err = p.keepUp(ctx)
	cancel()
	<-client.Stopped()
	if p.isHub() {
		return err
	}
	return errors.Join(err, r.store.Update(ctx, p.leave))
}

// takeOver gives each session of the queue a new job. Only one process works a queue, so any job
// that seems to be running belongs to a process that has ended.
func (p *process) takeOver(tx *store.Tx) error {
	open, err := tx.OpenSessions()
	if err != nil {
		return err
	}
	tx.DropLapsedLeases()
	for _, s := range open {
		if queueOf(s) == p.queue && s.State != store.Queued {
			p.enqueue(tx, s)
		}
	}
	if !p.isHub() {
		return nil // only the hub is sure to have the present max_concurrent
	}
	return p.admit(tx)
}

// leave hands the process's sessions on at once, so that they need not wait for its lease to lapse.
func (p *process) leave(tx *store.Tx) error {
	tx.EndLease(p.queue)
	return errors.Join(p.rescue(tx), parkAbandoned(tx))
}

// track makes a job known as running, until done is called.
func (p *process) track(t ticket, interrupt context.CancelFunc) (done func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.running[t] = interrupt
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.running, t)
	}
}

func (p *process) isClosing() bool {
	select {
	case <-p.closing:
		return true
	default:
		return false
	}
}
