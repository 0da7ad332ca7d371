// Package memory joins the findings ledger to the hub. Each session is a mission
// and each of its agent runs a worker, who can report findings. What the owner
// accepts enters later prompts, for as long as the files it cites are unchanged. So
// does what the owner asks to be remembered, and a chat turn can search the chat.
package memory

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent"
	"github.com/ratatoskr/ratatoskr/internal/coordinate"
	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// tokens is the budget of memory in one prompt.
const tokens = 1500

// elsewhere stands in for the repository of work that has none. No listed repository can have this name.
const elsewhere = "(other subjects)"

// Memory is the hub's use of the ledger.
type Memory struct {
	Home    *home.Home
	Store   *store.Store
	Mirrors *fence.Mirrors
	Secrets func(*home.State) []string
}

// Inform gives a run its memory and, in a session, the tool to add to it. A chat turn, which has no job, can read
// every repository, and so gets the memory of each.
func (m *Memory) Inform(ctx context.Context, cfg *config.Config, job *jobs.Job, t *agent.Task) error {
	if t.NoLedger {
		return nil
	}
	if job == nil {
		return m.recall(ctx, cfg, t, append(slices.Sorted(maps.Keys(cfg.Repos)), elsewhere))
	}
	repo := cmp.Or(t.Repo, elsewhere)
	reporter := coordinate.Reporter{
		Mission: cmp.Or(t.Mission, job.Work), Worker: cmp.Or(t.Part, t.Agent), Cause: job.Origin.Cause(),
		Ran: t.Ran, Secrets: m.Secrets(m.Home.State()),
	}
	if t.Repo != "" && len(t.Root.Mounts) > 0 {
		reporter.Files = func(path string) ([]byte, error) { return t.Root.ReadFile(ctx, path) }
		reporter.Base = func(path string) ([]byte, error) { return m.Files(ctx, cfg, repo)(path) }
	}
	err := m.Store.Update(ctx, func(tx *store.Tx) error {
		mission := store.Mission{
			ID: reporter.Mission, Objective: job.Title, Repo: repo, AutoPromote: cfg.Repos[repo].AutoPromote,
		}
		return coordinate.Join(tx, coordinate.By{Actor: job.Origin.Person}, mission, store.Worker{ID: reporter.Worker})
	})
	if err != nil {
		return err
	}
	tool, err := reporter.Tool(ctx, m.Store)
	t.Extra = append(slices.Clip(t.Extra), tool)
	if err != nil || t.Unbiased {
		return err
	}
	return m.recall(ctx, cfg, t, []string{repo})
}

func (m *Memory) recall(ctx context.Context, cfg *config.Config, t *agent.Task, repos []string) error {
	if err := m.tellNotes(ctx, t, repos); err != nil {
		return err
	}
	var known []string
	err := m.Store.View(ctx, func(tx *store.Tx) error {
		for _, repo := range repos {
			has, err := coordinate.HasMemory(tx, repo)
			if err != nil {
				return err
			}
			if has {
				known = append(known, repo)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, repo := range known {
		files := m.Files(ctx, cfg, repo)
		text, err := store.Get(ctx, m.Store, func(tx *store.Tx) (string, error) {
			return coordinate.Memory(tx, repo, files, tokens/len(known))
		})
		if err != nil {
			return err
		}
		if text != "" {
			t.System += "\n\n# Memory\n" + text
		}
	}
	return nil
}

// Files reads the base of a listed repository. If the base cannot be fetched, every read fails, and so no finding
// that cites a file counts as fresh.
func (m *Memory) Files(ctx context.Context, cfg *config.Config, name string) coordinate.Files {
	dir, err := m.base(ctx, cfg, name)
	if err != nil {
		return func(string) ([]byte, error) { return nil, errors.New(err.Error()) } // never fs.ErrNotExist
	}
	return coordinate.Folder(dir)
}

func (m *Memory) base(ctx context.Context, cfg *config.Config, name string) (dir string, err error) {
	repo, listed := cfg.Repos[name]
	if !listed {
		return "", errors.New(name + " is not a listed repository")
	}
	return m.Mirrors.View(ctx, repo)
}
