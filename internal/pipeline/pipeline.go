// Package pipeline conducts builds: it does the work of each phase, and leaves what
// follows from that to the state machine in package build.
//
// The conductor is code. A role is one agent run that ends in one schema-checked
// tool call, and no gate rests on what a model says it did: scopes are enforced
// by the tools and again on the diff, checks are run here, and every verdict
// names one plan or one commit.
//
// A build is a session. Its state changes only through the journal, which stores
// each outcome together with its effects, so a restart repeats at most the runs that
// were in progress.
//
// A watcher on the hub polls each forge. A reviewer's label starts a build, and a
// reviewer's comment corrects one. Neither can merge it.
package pipeline

import (
	"context"
	"fmt"
	"sync"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/landing"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
	"github.com/ratatoskr/ratatoskr/internal/repos"
	"github.com/ratatoskr/ratatoskr/internal/store"
	"github.com/ratatoskr/ratatoskr/internal/workspace"
)

// Conductor runs the builds of one home.
type Conductor struct {
	landings   *landing.Service
	workspaces *workspace.Workspaces
	agents     *agent.Runner
	jobs       *jobs.Runner
	builds     jobs.Kind[build.Build]
	waivers    jobs.Kind[waiver]

	repairs sync.Mutex // held while a build takes its turn to be repaired
}

// New defines the pipeline's kinds of session on runner.
func New(
	runner *jobs.Runner, agents *agent.Runner, landings *landing.Service, workspaces *workspace.Workspaces,
) *Conductor {
	c := &Conductor{landings: landings, workspaces: workspaces, agents: agents, jobs: runner}
	c.builds = jobs.Define(runner, "build", c.step)
	c.waivers = jobs.Define(runner, "waiver", c.awaitWaiver)
	c.builds.BeforeResume(c.beforeResume)
	return c
}

func (c *Conductor) beforeResume(tx *store.Tx, s store.Session) error {
	b, _, err := c.builds.State(s)
	if err != nil {
		return err
	}
	if b.Declined {
		return fmt.Errorf("the task of session %s was declined, as `!why %[1]s` tells; change the task, and ask anew", s.ID)
	}
	return c.withdrawWaivers(tx, s)
}

// Build returns a session's state, if it is a build.
func (c *Conductor) Build(s store.Session) (build.Build, bool, error) { return c.builds.State(s) }

// Reworks reports whether a no with a reason sends a session's work back to an executor.
func (c *Conductor) Reworks(s store.Session) bool { return c.builds.Is(s) || c.waivers.Is(s) }

// Diff returns a build's verified work so far.
func (c *Conductor) Diff(ctx context.Context, b build.Build) (string, error) {
	if b.Head == "" || b.Head == b.Base {
		return "", nil
	}
	repo, err := c.locate(ctx, b.Order)
	if err != nil {
		return "", err
	}
	return c.landings.Forges.Mirrors.Patch(ctx, repo, b.Head)
}

func (c *Conductor) locate(ctx context.Context, o build.Order) (repo config.Repo, err error) {
	if cfg := c.landings.Home.State().Config; o.Path != "" {
		repo, err = repos.At(ctx, cfg, o.Path)
	} else {
		repo, err = repos.Listed(cfg, o.Repo)
	}
	if err != nil {
		return repo, err
	}
	return c.landings.Forges.Upstream(ctx, repo)
}
