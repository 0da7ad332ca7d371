// Package readshell answers fixed questions about a repository: log,
// branches, changes, prs, issues, checks, tags, diff and blame.
//
// A caller gives a lookup, a repository's bare name and at most one argument.
// Where that repository is follows from the configuration alone, and nothing is
// ever written to it. An Answer that lists nothing means that there is nothing;
// when the shell could not look, it returns an error. An Answer that is cut short says so.
package readshell

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/forge"
)

// Shell runs lookups. It is safe for concurrent use.
type Shell struct {
	forges *forge.Forges
}

// New returns a shell that reads through forges.
func New(forges *forge.Forges) *Shell { return &Shell{forges} }

// Check returns the refusal that Read would give before looking, without any I/O.
func Check(cfg *config.Config, lookup, repo, arg string) error {
	_, err := parse(cfg, lookup, repo, arg)
	return err
}

// Read runs one lookup. arg may be empty.
func (s *Shell) Read(ctx context.Context, cfg *config.Config, lookup, repo, arg string) (Answer, error) {
	q, err := parse(cfg, lookup, repo, arg)
	if err != nil {
		return Answer{}, err
	}
	answer := Answer{Lookup: q.lookup.name, Repo: q.repo.Name, Arg: q.arg}
	err = s.look(ctx, q, &answer)
	switch {
	case errors.Is(err, forge.ErrNoTracker):
		return Answer{Lookup: q.lookup.name, Repo: q.repo.Name, Arg: q.arg, Note: err.Error()}, nil
	case err != nil:
		return Answer{}, fmt.Errorf("could not look up %s of %s: %w", q.lookup.name, q.repo.Name, err)
	}
	return answer, nil
}

func (s *Shell) look(ctx context.Context, q query, answer *Answer) error {
	if q.asksArchive() {
		past, err := s.forges.Archive(ctx, q.repo)
		if err != nil {
			return err
		}
		return q.lookup.past(ctx, past, answer)
	}
	f, err := s.forges.Open(ctx, q.repo)
	if err != nil {
		return err
	}
	return q.lookup.run(ctx, f, answer)
}

// query is a request that passed every check.
type query struct {
	lookup lookup
	repo   config.Repo
	arg    string
}

func (q query) asksArchive() bool {
	_, _, isRange := cutRange(q.arg)
	return q.lookup.run == nil || isRange
}

func parse(cfg *config.Config, name, repo, arg string) (q query, err error) {
	i := slices.IndexFunc(lookups, func(l lookup) bool { return strings.EqualFold(l.name, name) })
	if i < 0 {
		return q, fmt.Errorf("there is no lookup %q: use %s", name, usage())
	}
	q.lookup = lookups[i]
	if q.repo, err = findRepo(cfg, repo); err != nil {
		return q, err
	}
	q.arg = strings.TrimPrefix(strings.TrimSpace(arg), "#")
	switch {
	case q.arg == "" && !q.lookup.needsArg:
	case q.lookup.valid == nil:
		return q, fmt.Errorf("%s takes nothing after the repository: leave out %q", q.lookup.name, arg)
	case !q.lookup.valid(q.arg):
		return q, fmt.Errorf("%s takes a %s, and %q is none", q.lookup.name, q.lookup.arg, arg)
	}
	if _, listed := cfg.Repos[q.repo.Name]; !listed && q.asksArchive() {
		return q, fmt.Errorf("tags, ranges, diff and blame read the hub's own copy, and it keeps one only of a listed "+
			"repository (%s): the owner can add %s with `!repo add <path or url>`", listedRepos(cfg), repo)
	}
	return q, nil
}

func findRepo(cfg *config.Config, name string) (config.Repo, error) {
	if err := fence.CheckName(name); err != nil {
		return config.Repo{}, fmt.Errorf("the repository %w; its owner is fixed in config.yml", err)
	}
	listed := slices.Sorted(maps.Keys(cfg.Repos))
	if i := slices.IndexFunc(listed, func(l string) bool { return strings.EqualFold(l, name) }); i >= 0 {
		return cfg.Repos[listed[i]], nil
	}
	if owner := cfg.GitHub.Owner; owner != "" {
		return config.Repo{Name: name, URL: "https://github.com/" + owner + "/" + name + ".git", Forge: "github"}, nil
	}
	return config.Repo{}, fmt.Errorf("the repository %s is not listed (%s): "+
		"the owner can add it with `ratatoskr repo add <path or url>` or `!repo add <path or url>`",
		name, listedRepos(cfg))
}

func listedRepos(cfg *config.Config) string {
	if len(cfg.Repos) == 0 {
		return "none is listed yet"
	}
	return "listed: " + strings.Join(slices.Sorted(maps.Keys(cfg.Repos)), ", ")
}
