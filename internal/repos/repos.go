// Package repos lists repositories, for `!repo add` and `ratatoskr repo add`,
// and lays them out for an agent's tools.
package repos

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Added is a repository that is now listed, with the commands that it gets.
type Added struct {
	Name  string `json:"name"`
	URL   string `json:"url"`
	Setup string `json:"setup"`
	Test  string `json:"test"`
}

func (a Added) String() string {
	command := func(c string) string {
		if c == "" {
			return "none detected"
		}
		return "`" + c + "`"
	}
	return fmt.Sprintf("Listed %s (%s).\nSet-up: %s. Tests: %s. To change either, set repos.%[1]s.setup or .test in config.yml.\n"+
		"Agents can now read it, and `!sessie %[1]s <question>` looks into it.", a.Name, a.URL, command(a.Setup), command(a.Test))
}

// Add lists the repository at a path or URL, once it has been fetched. Adding it
// again changes nothing.
func Add(ctx context.Context, cfg *config.Config, mirrors *fence.Mirrors, where string) (Added, error) {
	repo, err := fence.Locate(ctx, where)
	if err != nil {
		return Added{}, err
	}
	// Mirrors go by name, so a fetch would point the listed one's elsewhere.
	listed, ok := cfg.Repos[repo.Name]
	if ok && listed.URL != repo.URL {
		return Added{}, fmt.Errorf("the name %s is taken by %s; list this one under another name, in repos: in %s",
			repo.Name, listed.URL, filepath.Join(cfg.Dir, "config.yml"))
	}
	dir, err := mirrors.View(ctx, repo)
	if err != nil {
		return Added{}, err
	}
	setup, test := fence.Detect(dir)
	return Added{repo.Name, repo.URL, cmp.Or(listed.Setup, setup), cmp.Or(listed.Test, test)}, config.AddRepo(cfg.Dir, repo)
}

// Marker defines the job behind `!repo add` and returns its row.
func Marker(h *home.Home, runner *jobs.Runner, mirrors *fence.Mirrors) marker.Row {
	kind := jobs.Define(runner, "repo-add", func(ctx context.Context, _ *jobs.Job, where *string) (jobs.Next, error) {
		added, err := Add(ctx, h.State().Config, mirrors, *where)
		h.Refresh(ctx)
		return jobs.Done(added.String()), err
	})
	return marker.Row{
		Usage: "!repo add <path or url…>",
		Help:  "Lists a repository, by its URL or its full path on the hub's machine.",
		Who:   marker.Owner,
		Run: func(tx *store.Tx, c marker.Call) error {
			_, err := kind.Start(tx, c.Actor, store.Session{Title: "repo add " + prose.Line(c.Args[0], 80), Origin: c.Origin}, c.Args[0])
			return err
		},
	}
}
