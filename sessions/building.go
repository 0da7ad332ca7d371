package sessions

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/openspec"
	"github.com/ratatoskr/ratatoskr/internal/pipeline"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/repos"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

func (s *sessions) build(tx *store.Tx, c marker.Call) error {
	repo, err := repos.Listed(c.Config, c.Args[0])
	if err != nil {
		return err
	}
	if err := openspec.CheckID(c.Args[1]); err != nil {
		return err
	}
	order := build.Order{Repo: repo.Name, Change: c.Args[1], Wake: runningHub(c), Typed: !c.IsAgent()}
	_, err = s.conductor.Start(tx, c.Caller, fmt.Sprintf("build of %s in %s", order.Change, repo.Name), c.Hub(), order)
	return err
}

func (s *sessions) dispatch(tx *store.Tx, c marker.Call) error {
	repo, err := repos.Listed(c.Config, c.Args[0])
	if err != nil {
		return err
	}
	order, err := pipeline.WithChat(tx, c.Caller, build.Order{
		Repo: repo.Name, Issue: pipeline.IssueIn(c.Args[1]), Wake: runningHub(c), Typed: !c.IsAgent(),
	})
	switch {
	case err != nil:
	case order.Issue != 0:
		_, err = s.conductor.StartIssue(tx, c.Caller, order)
	default:
		order.Task = c.Args[1]
		title := fmt.Sprintf("build in %s: %s", repo.Name, prose.Line(order.Task, 80))
		_, err = s.conductor.Start(tx, c.Caller, title, c.Hub(), order)
	}
	return err
}

func (s *sessions) review(tx *store.Tx, c marker.Call) error {
	repo, err := repos.Listed(c.Config, c.Args[0])
	if err != nil {
		return err
	}
	order := build.Order{Repo: repo.Name, Mode: build.ReviewPull, Review: c.Args[1]}
	title := fmt.Sprintf("review of %s in %s", prose.Line(order.Review, 80), repo.Name)
	_, err = s.conductor.Start(tx, c.Caller, title, c.Hub(), order)
	return err
}

// dispatchAllowed reports whether an agent's !dispatch starts without a yes. The build of an issue
// always does, because that build asks the owner itself, showing the issue's text.
func dispatchAllowed(c marker.Call) bool {
	repo, err := repos.Listed(c.Config, c.Args[0])
	return err == nil && (repo.AllowsDispatch() || pipeline.IssueIn(c.Args[1]) != 0)
}

func dispatchScope(c marker.Caller) (string, error) {
	scope, err := repos.Scope(c)
	allowed := slices.DeleteFunc(slices.Sorted(maps.Keys(c.Repos)), func(name string) bool {
		return !c.Repos[name].AllowsDispatch()
	})
	if len(allowed) > 0 && !c.Turn.Unattended() {
		scope = strings.TrimSpace("It starts with no `!yes` in " + strings.Join(allowed, ", ") + ". " + scope)
	}
	return scope, err
}

func runningHub(c marker.Call) string {
	hub, _ := c.Agent(c.Hub())
	return hub.Handle
}

// orderOf is what a type that writes, or plans, asks of the pipeline.
func orderOf(cfg *config.Config, t config.SessionType, task, agent string) (build.Order, error) {
	order := build.Order{
		Path: t.Workdir, Task: task, Mode: build.Mode(t.Pipeline), System: t.System, Model: t.Model, Timeout: t.Timeout,
	}
	if t.Wake {
		order.Wake = agent
	}
	if t.Workdir != "" {
		return order, nil
	}
	if t.Repo == "" {
		return order, fmt.Errorf("the pipeline needs a repository; give %s a `repo` or `workdir` in sessions.yml", t.Name)
	}
	repo, err := repos.Listed(cfg, t.Repo)
	order.Repo = repo.Name
	return order, err
}
