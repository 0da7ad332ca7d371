package pipeline

import (
	"context"
	"errors"
	"fmt"

	"github.com/ratatoskr/ratatoskr/internal/approval"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
)

// step is one step of a build's session. Each phase is a method that does its work on
// the build as it stands, and returns an outcome.
type step struct {
	*Conductor
	job     *jobs.Job
	state   *home.State
	source  *source
	journal *journal
}

func (c *Conductor) step(ctx context.Context, job *jobs.Job, stored *build.Build) (jobs.Next, error) {
	s := &step{Conductor: c, job: job, state: c.landings.Home.State()}
	s.source = &source{
		landings: c.landings, mirrors: c.landings.Forges.Mirrors, job: job, state: s.state, change: stored.Change,
	}
	s.journal = &journal{conductor: c, job: job, source: s.source, build: stored, next: jobs.Again()}

	outcome, err := s.work(ctx)
	if err == nil {
		err = s.journal.apply(ctx, outcome)
	}
	if err != nil && ctx.Err() == nil {
		err = s.journal.apply(ctx, s.outcomeOf(ctx, err))
	}
	return s.journal.next, err
}

// work takes in what has happened outside the build, or else does the work of its phase.
func (s *step) work(ctx context.Context) (outcome build.Outcome, err error) {
	b := s.journal.now()
	if s.source.repo, err = s.locate(ctx, b.Order); err != nil {
		return nil, err
	}
	var start build.Outcome = build.Continued{}
	if b.Session != s.job.ID {
		start = build.Resumed{Session: s.job.ID}
	}
	hadSlot := s.job.Slot
	if err := s.journal.apply(ctx, start); err != nil || s.job.Slot != hadSlot {
		return build.Continued{}, err // the session takes or gives up its slot only when a step ends
	}
	b = s.journal.now()
	if arrived, err := s.source.arrive(ctx, b); arrived != nil || err != nil {
		return arrived, err
	}
	steering, err := s.job.Steering(ctx)
	switch {
	case err != nil:
		return nil, err
	case b.Heeds(len(steering)):
		return build.Steered{Corrections: steering}, nil
	case b.OpenQuestion() != 0:
		return s.awaitAnswer(ctx, b)
	case b.Withheld != nil:
		return s.awaitCredentials(ctx, *b.Withheld)
	}

	switch b.Phase {
	case build.Reading:
		return s.readIssue(ctx, b)
	case build.Appraising:
		return s.appraise(ctx, b)
	case build.Priming:
		return s.prime(ctx, b)
	case build.Triaging:
		return s.triage(ctx, b)
	case build.Consulting:
		return s.consult(ctx, b)
	case build.Planning:
		return s.plan(ctx, b)
	case build.Reviewing:
		return s.review(ctx, b)
	case build.Executing:
		return s.execute(ctx, b)
	case build.Judging:
		return s.judge(ctx, b)
	case build.Landing:
		return s.land(ctx, b)
	case build.Repairing:
		return s.repair(ctx, b)
	}
	return nil, fmt.Errorf("this version of Ratatoskr has no phase %q", b.Phase)
}

// outcomeOf turns a phase's error into an outcome: a wait if waiting can help, and otherwise a failure.
func (s *step) outcomeOf(ctx context.Context, err error) build.Outcome {
	if cut, ok := errors.AsType[*interruption](err); ok {
		return cut.outcome
	}
	next, err := approval.Hold(ctx, s.job, s.state.Config, err)
	if err == nil {
		return build.Held{Next: next}
	}
	if next := s.job.Failed(err); next.Waits() {
		return build.Held{Next: next}
	}
	return build.Failed{Reason: err.Error()}
}

// interruption is the error of a phase that cannot go on, as when a role's run has ended without its form. It carries
// the outcome to apply.
type interruption struct {
	outcome build.Outcome
	why     string
}

func (e *interruption) Error() string { return e.why }

// silence returns why a role handed in nothing that could be used, if err says so.
func silence(err error) (why string, silent bool) {
	cut, ok := errors.AsType[*interruption](err)
	if !ok {
		return "", false
	}
	_, silent = cut.outcome.(build.Silent)
	return cut.why, silent
}
