package proof

import (
	"context"
	"errors"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/gate"
	"github.com/ratatoskr/ratatoskr/internal/workspace"
)

var errOutOfTime = errors.New("the proof's time ran out")

// slowSuite is how long the whole suite must take before it is worth running the change's own tests first.
const slowSuite = 3 * time.Second

// at is the checkout of a commit, with other files in it.
func (p *prover) at(commit string, altered []gate.Version) workspace.Checkout {
	c := p.Checkout
	c.Commit, c.Altered = commit, altered
	return c
}

// try runs the tests that could notice a try. The change's own tests run first, since they usually notice it. In the
// full run, Go tests only the packages that depend on the altered files, because it caches the other results.
func (p *prover) try(ctx context.Context, commit string, try gate.Try) (gate.Outcome, []string, error) {
	checkout := p.at(commit, try.Files)
	checkout.Limit = 4*p.commit.Took + 15*time.Second // a fault can make a loop endless
	if narrow := gate.Narrow(p.Test, p.change.TestPaths(), p.files); narrow != "" && p.commit.Took > slowSuite {
		run, err := p.run(ctx, checkout, narrow)
		outcome, by := try.Judge(p.commit.Run, run)
		if err != nil || outcome == gate.Caught || run.BuildErrors > p.commit.BuildErrors {
			return outcome, by, err
		}
	}
	run, err := p.run(ctx, checkout, p.Test)
	outcome, by := try.Judge(p.commit.Run, run)
	return outcome, by, err
}

// run runs a test command before the deadline, if there is one. A checkout that cannot be set up counts as a build
// error.
func (p *prover) run(ctx context.Context, c workspace.Checkout, command string) (gate.Run, error) {
	if !p.deadline.IsZero() {
		var cancel func()
		ctx, cancel = context.WithDeadlineCause(ctx, p.deadline, errOutOfTime)
		defer cancel()
	}
	tested, err := p.workspaces.TestOnce(ctx, c, command)
	if ctx.Err() != nil {
		return gate.Run{}, context.Cause(ctx)
	}
	p.report.Runs++
	if _, failed := errors.AsType[*workspace.SetUpError](err); failed {
		return gate.Run{BuildErrors: p.commit.BuildErrors + p.base.BuildErrors + 1}, nil
	}
	return tested.Run, err
}
