package pipeline

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Step is the Kind of log entry that records a build's transition.
const Step = "step"

// journal is the one way in which a step changes its build. It applies an outcome,
// and hands the new state and its effects to the job, which stores both or neither.
// It is safe for concurrent use.
type journal struct {
	conductor *Conductor
	job       *jobs.Job
	source    *source

	mu    sync.Mutex
	build *build.Build // the job's state
	next  jobs.Next    // what the step returns
}

// now returns the build as it stands. The caller must not change it.
func (j *journal) now() build.Build {
	j.mu.Lock()
	defer j.mu.Unlock()
	return *j.build
}

// apply takes in an outcome, which is stored at the next save or when the step ends.
func (j *journal) apply(ctx context.Context, o build.Outcome) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.transition(ctx, o)
}

// save takes in an outcome in the middle of a step, and stores it at once.
func (j *journal) save(ctx context.Context, o build.Outcome) error {
	return j.decide(ctx, func(build.Build) (build.Outcome, error) { return o, nil })
}

// decide saves the outcome that fn chooses for the build as it stands. No other outcome can come in between.
func (j *journal) decide(ctx context.Context, fn func(build.Build) (build.Outcome, error)) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	o, err := fn(*j.build)
	if err == nil {
		err = j.transition(ctx, o)
	}
	if err != nil {
		return err
	}
	return j.job.Checkpoint(ctx)
}

func (j *journal) transition(ctx context.Context, o build.Outcome) error {
	b, effects := build.Next(*j.build, o)
	// Packing can fail, and no state may name a commit that another home cannot get.
	for _, effect := range effects {
		if pack, ok := effect.(build.Pack); ok {
			if err := j.source.pack(ctx, pack.Commit); err != nil {
				return err
			}
		}
	}
	isNew := b.Session != j.build.Session || b.Pull != j.build.Pull || b.Task != j.build.Task
	if isNew && j.source.isWatched(b) {
		j.job.Write(j.source.watch)
	}
	*j.build = b
	j.job.Slot, j.job.Kept = b.NeedsModel(), j.source.kept(b)
	for _, effect := range effects {
		j.carryOut(effect)
	}
	return nil
}

func (j *journal) carryOut(effect build.Effect) {
	job := j.job
	switch e := effect.(type) {
	case build.Log:
		job.Log(Step, e.Actor, e.Text)
	case build.Tell:
		job.Tell(e.Text)
	case build.Name:
		job.Log(store.CommitEntry, "", e.Commit+" is to be judged")
	case build.Score:
		job.Write(scoring(j.source.state, job.ID, e))
	case build.Tripped:
		job.Write(remembering(j.source.repo.Name, job.Work, e))
	case build.Report:
		job.Write(reporting(job.Work, j.source.landings.Secrets(j.source.state), e))
	case build.VoidRequests:
		job.Write(func(tx *store.Tx) error {
			tx.VoidApprovals(job.ID)
			return nil
		})
	case build.Wait:
		j.next = e.Next
	case build.End:
		j.next = j.ending(e)
	}
}

// ending returns the session's result. The follow-up writes that it attaches happen only if no stop overtakes the
// result.
func (j *journal) ending(e build.End) jobs.Next {
	job := j.job
	advice := "Say in a few lines what that means and what should happen next, without repeating it."
	if j.build.Declined {
		job.Kept, advice = "", advice+" Do not start the same task again."
	}
	var next jobs.Next
	switch e.State {
	case store.Done:
		mayReturn := j.build.IsReady() && j.source.isWatched(*j.build) // if so, the watcher drops the bundles later
		next = jobs.Done(e.Text).Then(func(tx *store.Tx) error {
			if !mayReturn {
				tx.DropBundles(job.Work)
			}
			return j.conductor.nudgeUppers(tx, job.Work)
		})
	case store.Stopped:
		next = jobs.Stopped(e.Text)
	default:
		next = job.Failed(errors.New(e.Text))
	}
	if e.Waiver.Gate != "" {
		next = next.Then(func(tx *store.Tx) error { return j.conductor.offerWaiver(tx, job.Session, e.Waiver) })
	}
	return next.Waking(store.Turn{Agent: e.Wake, Note: fmt.Sprintf(
		"You are woken because session %s (%s) has ended, and its result is in the history. %s", job.ID, job.Title, advice)})
}
