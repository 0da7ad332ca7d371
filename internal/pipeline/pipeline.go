// Package pipeline takes a task to checked code: prime, consult, plan, review,
// execute, verify, the final wave, the audit, and landing.
//
// The conductor is code. A role is one agent run that ends in one schema-checked
// tool call, and no gate rests on what a model says it did: scopes are enforced
// by the tools and again on the diff, checks are run here, and every verdict
// names one plan or one commit.
//
// A build is a session. Each transition is logged in the transaction that saves
// its state, so a restart repeats at most the runs that were in progress.
package pipeline

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent"
	"github.com/ratatoskr/ratatoskr/internal/approval"
	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/landing"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/repos"
	"github.com/ratatoskr/ratatoskr/internal/store"
	"github.com/ratatoskr/ratatoskr/internal/workspace"
)

// Conductor runs the builds of one home.
type Conductor struct {
	dock       *landing.Dock
	workspaces *workspace.Workspaces
	agents     *agent.Runner
	builds     jobs.Kind[Build]
	waivers    jobs.Kind[waiver]
}

// New defines the pipeline's kinds of session on runner.
func New(runner *jobs.Runner, agents *agent.Runner, dock *landing.Dock) *Conductor {
	c := &Conductor{dock: dock, workspaces: dock.Workspaces, agents: agents}
	c.builds = jobs.Define(runner, "build", c.step)
	c.waivers = jobs.Define(runner, "waiver", c.awaitWaiver)
	return c
}

// Build returns a session's state, if it is a build.
func (c *Conductor) Build(s store.Session) (Build, bool, error) { return c.builds.State(s) }

// Diff returns a build's verified work so far.
func (c *Conductor) Diff(ctx context.Context, b Build) (string, error) {
	if b.Head == b.Base {
		return "", nil
	}
	repo, err := c.locate(ctx, b.Order)
	if err != nil {
		return "", err
	}
	return c.dock.Forges.Mirrors.Patch(ctx, repo, b.Head)
}

// run is one step of a build.
type run struct {
	*Conductor
	*Build
	job     *jobs.Job
	state   *home.State
	repo    config.Repo // from which work is cut, and to which it is pushed
	mirrors *fence.Mirrors

	mu      sync.Mutex        // guards Build, job and effects while todos run
	effects []func(*store.Tx) // to be written with the state
}

func (c *Conductor) step(ctx context.Context, job *jobs.Job, b *Build) (jobs.Next, error) {
	r := &run{Conductor: c, Build: b, job: job, state: c.dock.Home.State(), mirrors: c.dock.Forges.Mirrors}
	next, err := r.advance(ctx)
	if err != nil && ctx.Err() == nil {
		next, err = approval.Hold(ctx, job, r.state.Config, err)
	}
	if err != nil && ctx.Err() != nil {
		return next, err
	}
	if err != nil {
		next = job.Failed(err)
	}
	if stop, ok := errors.AsType[*stopError](err); ok && stop.waivable() && b.Mode == toCode {
		next = next.Then(func(tx *store.Tx) error { return r.offerWaiver(tx, stop) })
	}
	if next.Ends() {
		next = next.Waking(store.Turn{Agent: b.Wake, Note: fmt.Sprintf(
			"You are woken because session %s (%s) has ended, and its result is in the history. "+
				"Say in a few lines what that means and what should happen next, without repeating it.", job.ID, job.Title)})
	}
	return next.Then(r.flush), nil
}

func (r *run) advance(ctx context.Context) (next jobs.Next, err error) {
	if r.repo, err = r.locate(ctx, r.Order); err != nil {
		return next, err
	}
	if err := r.arrive(ctx); err != nil {
		return next, err
	}
	if r.Session != r.job.ID {
		r.Session = r.job.ID
		r.afresh()
	}
	if steered, err := r.heedSteering(ctx); err != nil {
		return next, err
	} else if steered {
		return r.backToWork(), nil
	}
	switch r.Phase {
	case priming:
		err = r.prime(ctx)
	case triaging:
		err = r.triage(ctx)
	case consulting:
		err = r.consult(ctx)
	case planning:
		err = r.makePlan(ctx)
	case reviewing:
		return r.review(ctx)
	case executing:
		err = r.execute(ctx)
	case judging:
		err = r.finalWave(ctx)
	case leaving:
		return r.land(ctx)
	default:
		err = fmt.Errorf("this version of Ratatoskr has no phase %q", r.Phase)
	}
	return jobs.Again(), err
}

func (c *Conductor) locate(ctx context.Context, o Order) (repo config.Repo, err error) {
	if cfg := c.dock.Home.State().Config; o.Path != "" {
		repo, err = repos.At(ctx, cfg, o.Path)
	} else {
		repo, err = repos.Listed(cfg, o.Repo)
	}
	if err != nil {
		return repo, err
	}
	return c.dock.Forges.Upstream(ctx, repo)
}

// heedSteering sends finished work back when a person has corrected the task.
// Each run is told of every correction, so one that comes before any work is done
// needs no more.
func (r *run) heedSteering(ctx context.Context) (bool, error) {
	steering, err := r.job.Steering(ctx)
	if err != nil {
		return false, err
	}
	if r.Trees == 0 {
		r.Steered = len(steering)
	}
	fresh := steering[r.Steered:]
	if len(fresh) == 0 || r.Phase != judging && r.Phase != leaving {
		return false, nil
	}
	r.Steered = len(steering)
	r.afresh()
	r.voidPasses()
	r.rework("The task was corrected:\n" + prose.Quote(strings.Join(fresh, "\n\n")))
	return true, nil
}

// backToWork takes a slot again, if landing has given it up.
func (r *run) backToWork() jobs.Next {
	if r.job.Slot {
		return jobs.Again()
	}
	r.job.Slot = true
	return jobs.Poll(0, "It goes back to work.").Then(func(tx *store.Tx) error {
		tx.VoidApprovals(r.job.ID)
		return nil
	})
}

// Step is the Kind of log entry that records a build's transition.
const Step = "step"

// log records a transition.
func (r *run) log(actor, format string, args ...any) {
	entry := store.Entry{Stream: r.job.Stream(), Kind: Step, Actor: actor, Cause: r.job.Origin.Cause(), Text: fmt.Sprintf(format, args...)}
	r.Steps++
	r.effects = append(r.effects, func(tx *store.Tx) { tx.Log(entry) })
}

// tell posts progress.
func (r *run) tell(format string, args ...any) {
	post := store.Post{Origin: r.job.Origin, Type: store.Progress, Session: r.job.ID, Text: "Session " + r.job.ID + " " + fmt.Sprintf(format, args...)}
	r.effects = append(r.effects, func(tx *store.Tx) { tx.Post(post) })
}

func (r *run) flush(tx *store.Tx) error {
	for _, effect := range r.effects {
		effect(tx)
	}
	r.effects = nil
	return nil
}

// change runs fn alone, and saves what it did.
func (r *run) change(ctx context.Context, fn func() error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := fn(); err != nil {
		return err
	}
	return r.job.Checkpoint(ctx, r.flush)
}
