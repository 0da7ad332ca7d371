package repos

import (
	"context"
	"errors"

	"github.com/ratatoskr/ratatoskr/internal/agent"
	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
	"github.com/ratatoskr/ratatoskr/internal/workspace"
)

// sessions are the kinds of session behind `!repo`.
type sessions struct {
	home       *home.Home
	agents     *agent.Runner
	mirrors    *fence.Mirrors
	workspaces *workspace.Workspaces

	adding    jobs.Kind[string] // a path or URL
	verifying jobs.Kind[string] // a listed repository's name
	searching jobs.Kind[search]
}

// Markers defines the sessions behind `!repo add` and `!repo setup`, and returns their rows.
func Markers(
	h *home.Home, runner *jobs.Runner, agents *agent.Runner, mirrors *fence.Mirrors, workspaces *workspace.Workspaces,
) []marker.Row {
	s := &sessions{home: h, agents: agents, mirrors: mirrors, workspaces: workspaces}
	s.adding = jobs.Define(runner, "repo-add", s.add)
	s.verifying = jobs.Define(runner, "repo-verify", s.verify)
	s.searching = jobs.Define(runner, "repo-setup", s.search)
	return []marker.Row{{
		Usage: "!repo add <path or url…>",
		Help:  "Lists a repository, by its URL or its full path on the hub's machine, and runs its tests.",
		Who:   marker.Owner,
		Run:   s.startAdding,
	}, {
		Usage: "!repo setup <repo>",
		Help:  "Has an agent find a repository's set-up and test commands, for your `!yes`.",
		Who:   marker.Owner,
		Scope: Scope,
		Run:   s.startSearching,
	}}
}

func (s *sessions) startAdding(tx *store.Tx, c marker.Call) error {
	session := store.Session{Title: "repo add " + prose.Line(c.Args[0], 80), Origin: c.Origin}
	_, err := s.adding.Start(tx, c.Actor, session, c.Args[0])
	return err
}

// add leaves the tests to a second session, so that its own result comes at once.
func (s *sessions) add(ctx context.Context, job *jobs.Job, where *string) (jobs.Next, error) {
	added, err := Add(ctx, s.home.State().Config, s.mirrors, *where)
	s.home.Refresh(ctx)
	if err != nil || added.Test == "" {
		return jobs.Done(added.String()), err
	}
	text := added.String() + "\nIts set-up and tests now run in the background, and their result comes here."
	return jobs.Done(text).Then(func(tx *store.Tx) error {
		session := store.Session{Title: "set-up and tests of " + added.Name, Origin: job.Origin}
		_, err := s.verifying.Start(tx, job.Origin.Person, session, added.Name)
		return err
	}), nil
}

func (s *sessions) verify(ctx context.Context, job *jobs.Job, name *string) (jobs.Next, error) {
	checkout, err := Base(ctx, s.home.State().Config, s.mirrors, *name, job.Work)
	if err != nil {
		return jobs.Next{}, err
	}
	checkout.Progress = job.ShowOutput(ctx)
	verified, err := Verify(ctx, s.workspaces, checkout)
	if err == nil && verified.Outcome != Passed {
		err = errors.New(verified.String())
	}
	return jobs.Done(verified.String()), err
}
