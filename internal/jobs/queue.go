package jobs

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"slices"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/ratatoskr/ratatoskr/internal/store"
)

const hubQueue = river.QueueDefault

// queueOf names the queue of the process that runs a session.
func queueOf(s store.Session) string {
	if s.Origin.AtTerminal() {
		return "terminal-" + s.ID
	}
	return cmp.Or(s.Holder, hubQueue)
}

// needsSlot leaves out a terminal's session, which has a process of its own.
func needsSlot(s store.Session) bool { return s.Slot && !s.Origin.AtTerminal() }

// holderFor picks who runs a session's next steps: a worker for as long as the session is
// portable and needs a model, and the hub for the other steps, which include every step that
// signs, pushes or merges. With no worker ready, the hub runs every step.
func holderFor(tx *store.Tx, s store.Session) (string, error) {
	if !s.Portable || !needsSlot(s) {
		return "", nil
	}
	workers, err := tx.ReadyWorkers()
	switch {
	case err != nil || len(workers) == 0:
		return "", err
	case slices.Contains(workers, s.Holder): // that worker has the worktrees
		return s.Holder, nil
	}
	return workers[0], nil
}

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

func ticketOf(s store.Session) ticket { return ticket{s.ID, s.Epoch} }

func ticketIn(job *rivertype.JobRow) (t ticket) {
	_ = json.Unmarshal(job.EncodedArgs, &t) // a job that cannot be read belongs to no session
	return t
}

// maxListed is the most jobs that River lists at once.
const maxListed = 10_000

// enqueue saves s and gives it a new job, in the place of any earlier one.
func (r *Runner) enqueue(tx *store.Tx, s store.Session) {
	r.cancelJobs(tx, s)
	holder, holderErr := holderFor(tx, s)
	s.Epoch, s.Holder = s.Epoch+1, holder
	tx.SaveSession(s)
	tx.Join(func(ctx context.Context, sqlTx *sql.Tx) error {
		_, err := r.river.InsertTx(ctx, sqlTx, ticketOf(s), &river.InsertOpts{Queue: queueOf(s)})
		return cmp.Or(holderErr, err)
	})
}

// cancelJobs cancels a session's jobs, and reports whether its current job is running. River then interrupts
// that job in whichever process has it.
func (r *Runner) cancelJobs(tx *store.Tx, s store.Session) (isRunning bool) {
	unfinished := river.NewJobListParams().First(maxListed).
		States(rivertype.JobStateAvailable, rivertype.JobStateRunning,
			rivertype.JobStateScheduled, rivertype.JobStateRetryable).
		Where(`args->>'session' = @session`, river.NamedArgs{"session": s.ID})
	tx.Join(func(ctx context.Context, sqlTx *sql.Tx) error {
		list, err := r.river.JobListTx(ctx, sqlTx, unfinished)
		if err != nil {
			return err
		}
		for _, job := range list.Jobs {
			if job, err = r.river.JobCancelTx(ctx, sqlTx, job.ID); err != nil {
				return err
			}
			isRunning = isRunning || job.State == rivertype.JobStateRunning && ticketIn(job) == ticketOf(s)
		}
		return nil
	})
	return isRunning
}
