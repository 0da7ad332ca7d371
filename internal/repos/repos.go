// Package repos lists repositories, tries their set-up and tests, has an agent work
// those commands out where detection fails, and lays repositories out for an agent's
// tools. What an agent has written reaches config.yml only on the owner's `!yes`.
package repos

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/project"
	"github.com/ratatoskr/ratatoskr/internal/prose"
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
	return fmt.Sprintf("Listed %s (%s).\nSet-up: %s. Tests: %s. To change either, set repos.%[1]s.setup or .test "+
		"in config.yml, or have `!repo setup %[1]s` work them out.\n"+
		"Agents can now read it, and `!sessie %[1]s <question>` looks into it.",
		a.Name, a.URL, command(a.Setup), command(a.Test))
}

// Add lists the repository at a path or URL, once it has been fetched. Adding it
// again changes nothing.
func Add(ctx context.Context, cfg *config.Config, mirrors *fence.Mirrors, where string) (Added, error) {
	repo, err := fence.Locate(ctx, where)
	if err != nil {
		return Added{}, err
	}
	// A mirror is found by its name, so a fetch would point the listed repository's mirror at another URL.
	listed, ok := cfg.Repos[repo.Name]
	if ok && listed.URL != repo.URL {
		return Added{}, fmt.Errorf("the name %s is taken by %s; list this one under another name, in repos: in %s",
			repo.Name, listed.URL, filepath.Join(cfg.Dir, home.SettingsFile))
	}
	source := repo
	if ok {
		source = listed // whose forge and token a private repository needs
	}
	dir, err := mirrors.View(ctx, source)
	if err != nil {
		return Added{}, err
	}
	setup, test := project.Detect(dir)
	added := Added{repo.Name, repo.URL, cmp.Or(listed.Setup, setup), cmp.Or(listed.Test, test)}
	return added, config.AddRepo(cfg.Dir, repo)
}

const howToList = "the owner can list one with `!repo add <path or url>` or `ratatoskr repo add`"

// Scope is the Scope of a marker that works on a listed repository.
func Scope(c marker.Caller) (string, error) {
	if len(c.Repos) == 0 {
		return "", fmt.Errorf("no repository is listed; %s", howToList)
	}
	if c.IsAgent() {
		return "", nil // an agent's prompt already names the repositories, with its files
	}
	return "Repositories: " + strings.Join(slices.Sorted(maps.Keys(c.Repos)), ", ") + ".", nil
}

// Listed returns the repository of that name, in any letter case.
func Listed(cfg *config.Config, name string) (config.Repo, error) {
	for _, repo := range cfg.Repos {
		if strings.EqualFold(repo.Name, name) {
			return repo, nil
		}
	}
	return config.Repo{}, fmt.Errorf("the repository %q is not listed; %s", name, howToList)
}

// At returns the repository at an absolute path. If the path is not listed, the repository gets the default settings
// and a name that no other path has.
func At(ctx context.Context, cfg *config.Config, path string) (config.Repo, error) {
	repo, err := fence.Locate(ctx, path)
	if err != nil {
		return repo, err
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Repos)) {
		if cfg.Repos[name].URL == repo.URL {
			return cfg.Repos[name], nil
		}
	}
	repo.Name, repo.Merge = fmt.Sprintf("%s-%.3x", prose.Head(repo.Name, 80), sha256.Sum256([]byte(repo.URL))), "approve"
	return repo, nil
}
