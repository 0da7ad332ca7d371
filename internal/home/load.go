package home

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/handbook"
)

// A snapshot is a State and what it was made from.
type snapshot struct {
	state    *State // nil, or without its Book, only if the first load fails
	err      error  // why a part of state is older than its files
	stamps   stamps
	checkout *checkout
}

// load reads everything and writes nothing. A part that fails is taken from
// last, which is nil the first time.
func (h *Home) load(last *snapshot) *snapshot {
	next := &snapshot{stamps: stamps{}, checkout: h.checkout.Load()}
	for _, name := range ConfigFiles() {
		next.stamps.add(filepath.Join(h.dir, name))
	}
	s := &State{}
	if !h.keyless {
		s.keys = readKeys(h.dir, next.stamps)
	}
	s.ChannelsEdited = time.Unix(0, next.stamps[filepath.Join(h.dir, ChannelsFile)].modified)

	cfg, err := config.Load(h.dir)
	s.Config = cfg
	if err == nil && !h.keyless {
		err = s.checkOrchestrator()
	}
	switch {
	case err != nil && last == nil:
		return &snapshot{err: err}
	case err != nil:
		next.err = err
		s.Config, s.ChannelsEdited = last.state.WithRevocations(), last.state.ChannelsEdited
		if !h.keyless {
			s.keys.keep(last.state.keys, s.Orchestrator())
		}
		s.problem("The last good configuration stays in use until this is fixed:\n%v", err)
	case last != nil:
		s.keepFixedSettings(last.state.Config)
	}

	if err := s.loadBook(next); err != nil {
		if last == nil {
			return &snapshot{state: s, err: err}
		}
		s.Book, s.HandbookDir = last.state.Book, last.state.HandbookDir
		next.err = errors.Join(next.err, err)
		if !errors.Is(err, errNotFetched) {
			s.problem("The last good handbook stays in use until this is fixed:\n%v", err)
		}
	}
	s.check(h.keyless)
	next.state = s
	return next
}

// worseThan reports whether s looks like a save that is not finished.
func (s *snapshot) worseThan(last *snapshot) bool {
	for path, now := range s.stamps {
		if now.size == 0 && last.stamps[path].size > 0 {
			return true
		}
	}
	known := func(r handbook.Refusal) bool {
		return slices.ContainsFunc(last.state.Book.Refused, func(old handbook.Refusal) bool { return old.File == r.File })
	}
	return s.err != nil && (last.err == nil || s.err.Error() != last.err.Error()) ||
		slices.ContainsFunc(s.state.Book.Refused, func(r handbook.Refusal) bool { return !known(r) })
}

// keepFixedSettings holds on to the settings that are used only at the start,
// so that the State tells what is really in force.
func (s *State) keepFixedSettings(running *config.Config) {
	keep := func(key string, now *string, was string) {
		if *now != was {
			*now = was
			s.problem("The new `%s` in config.yml needs a restart of the hub; until then the old one holds.", key)
		}
	}
	keep("listen", &s.Listen, running.Listen)
	keep("relay", &s.Relay, running.Relay)
	keep("database", &s.Database, running.Database)
}

// errNotFetched lasts from an edit that names a repository until Watch's next
// round, and is nothing for the owner to fix.
var errNotFetched = errors.New("the handbook has not been fetched yet")

func (s *State) loadBook(into *snapshot) (err error) {
	s.HandbookDir = s.Handbook
	if repo, listed := s.Repos[s.Handbook]; listed {
		switch c := into.checkout; {
		case !c.of(repo):
			return errNotFetched
		case c.dir == "":
			return fmt.Errorf("cannot fetch the handbook %s: %s; check its url in config.yml", repo.Name, c.failure)
		case c.failure != "":
			s.problem("The handbook %s cannot be fetched, so the last copy stays in use: %s. "+
				"Check the connection, and its url in config.yml.", repo.Name, c.failure)
		}
		s.HandbookDir = into.checkout.dir
	}
	if s.Book, err = handbook.Load(stampedFS{s.HandbookDir, into.stamps}); err != nil {
		if _, statErr := os.Stat(s.HandbookDir); statErr != nil {
			return fmt.Errorf("there is no handbook at %s; correct `handbook:` in config.yml, or run `ratatoskr init`",
				s.HandbookDir)
		}
		return fmt.Errorf("the handbook at %s: %w", s.HandbookDir, err)
	}
	return nil
}

// A checkout is the result of fetching a handbook that is a repository.
type checkout struct {
	name, url string
	dir       string // from the last fetch that gave a folder
	failure   string
}

func (c *checkout) of(repo config.Repo) bool { return c.name == repo.Name && c.url == repo.URL }

func (h *Home) fetch(ctx context.Context, cfg *config.Config) {
	last := h.checkout.Load()
	repo, listed := cfg.Repos[cfg.Handbook]
	next := checkout{name: repo.Name, url: repo.URL}
	if listed {
		if last.of(repo) {
			next = *last
		}
		limited, cancel := context.WithTimeout(ctx, fetchEvery)
		defer cancel()
		dir, err := h.view(limited, cfg, repo)
		next.dir = cmp.Or(dir, next.dir)
		if err == nil {
			next.failure = ""
		} else if next.failure == "" {
			// One outage is one Problem, however its errors are worded.
			next.failure = err.Error()
		}
	}
	if next != *last {
		h.checkout.Store(&next)
	}
}
