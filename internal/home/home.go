// Package home keeps a live view of a home folder: its YAML files, its keys and
// its handbook, checked against each other.
//
// A State never changes, so one that is taken at the start of a turn holds to
// its end. An edit yields a new State. A part that no longer loads keeps its
// last good content and becomes a Problem, while the other parts still follow
// their files: no other broken file delays the revoking of a key.
//
// Whatever this package writes appears whole or not at all, and a key is on
// disk before anything names it. After a crash, the same call finishes the job.
package home

import (
	"context"
	"errors"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
)

const (
	// A file counts as written once it has been left alone for settleTime. What
	// looks broken, emptied or removed may be a slow save, and gets doubtTime.
	settleTime = 100 * time.Millisecond
	doubtTime  = 600 * time.Millisecond
	// Files that keep changing hold up a caller no longer than this.
	patience = 2 * time.Second

	refreshEvery = time.Second
	fetchEvery   = time.Minute
)

// Home is an open home folder. It is safe for concurrent use.
type Home struct {
	dir     string
	view    View
	keyless bool

	current  atomic.Pointer[snapshot]
	checkout atomic.Pointer[checkout]
	loading  chan struct{} // held by the one goroutine that reloads
	news     chan struct{} // holds a token while Watch has a State to pass on
}

// Open loads the home folder dir. When the handbook is a listed repository,
// view fetches it and returns a folder with its content; only Open, Fetch and
// Watch call it.
func Open(ctx context.Context, dir string, view View) (*Home, error) {
	return open(ctx, dir, view, false)
}

// OpenKeyless is Open for a worker: it reads no key and makes none, and so has no fleet.
func OpenKeyless(ctx context.Context, dir string, view View) (*Home, error) {
	return open(ctx, dir, view, true)
}

// View fetches a repository, and returns a folder with its content.
type View func(context.Context, *config.Config, config.Repo) (string, error)

func open(ctx context.Context, dir string, view View, keyless bool) (*Home, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	cfg, err := config.Load(dir)
	if err != nil {
		return nil, err
	}
	h := &Home{dir: dir, view: view, keyless: keyless, loading: make(chan struct{}, 1), news: make(chan struct{}, 1)}
	h.checkout.Store(&checkout{})
	h.fetch(ctx, cfg)

	first := h.withNewcomers(h.load(nil))
	if first.err != nil {
		return nil, first.err
	}
	h.current.Store(first)
	return h, nil
}

// Inspect returns the Problems that a hub would have if it started on dir now,
// or why it would not start. It writes and fetches nothing, so it does not judge
// a handbook that is a repository.
func Inspect(dir string) []string {
	h := &Home{dir: dir}
	h.checkout.Store(&checkout{})
	first := h.load(nil)
	switch {
	case errors.Is(first.err, errNotFetched):
		return first.state.Warnings
	case first.err != nil:
		return []string{first.err.Error()}
	}
	return lasting(first.state.Problems)
}

// Look returns the State that a hub would start with, but enrols nobody: an
// agent that has no entry yet is not in its fleet, and Newcomers names it. view
// is as for Open.
func Look(ctx context.Context, dir string, view func(context.Context, *config.Config, config.Repo) (string, error)) (*State, error) {
	cfg, err := config.Load(dir)
	if err != nil {
		return nil, err
	}
	h := &Home{dir: cfg.Dir, view: view}
	h.checkout.Store(&checkout{})
	h.fetch(ctx, cfg)
	first := h.load(nil)
	if first.err != nil {
		return nil, first.err
	}
	first.state.Problems = lasting(first.state.Problems)
	return first.state, nil
}

// lasting leaves out what a start solves, which gives the newcomers their keys.
func lasting(problems []string) []string {
	return slices.DeleteFunc(problems, func(p string) bool { return strings.Contains(p, errNotEnrolled.Error()) })
}

// State returns the State that was loaded last.
func (h *Home) State() *State { return h.current.Load().state }

// Refresh returns the State that the files now describe. With no change that
// costs one stat for each file, and the result is the same pointer as before.
func (h *Home) Refresh(ctx context.Context) *State {
	if s := h.current.Load(); h.fresh(s) {
		return s.state
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	select {
	case h.loading <- struct{}{}:
		defer func() { <-h.loading }()
	case <-ctx.Done():
		return h.State()
	}
	last := h.current.Load()
	if h.fresh(last) {
		return last.state
	}
	next := h.loadSettled(ctx, last)
	if next == nil {
		return last.state
	}
	next = h.withNewcomers(next)
	h.publish(last, next)
	return next.state
}

// Fetch is Refresh, after a fetch of a handbook that is a repository.
func (h *Home) Fetch(ctx context.Context) *State {
	h.fetch(ctx, h.State().Config)
	return h.Refresh(ctx)
}

func (h *Home) fresh(s *snapshot) bool {
	return s.checkout == h.checkout.Load() && s.stamps.current()
}

// loadSettled loads until the files that it read stay as they were for a while.
// It returns nil if ctx ends first.
func (h *Home) loadSettled(ctx context.Context, last *snapshot) *snapshot {
	for {
		next := h.load(last)
		wait := settleTime
		if next.worseThan(last) {
			wait = doubtTime
		}
		for next.stamps.current() {
			if wait <= 0 {
				return next
			}
			if !sleep(ctx, settleTime) {
				return nil
			}
			wait -= settleTime
		}
		if ctx.Err() != nil {
			return nil
		}
	}
}

// withNewcomers enrols the agents that s found to be new, and loads the result.
func (h *Home) withNewcomers(s *snapshot) *snapshot {
	if h.keyless || s.err != nil || len(s.state.Newcomers()) == 0 {
		return s
	}
	err := s.state.enrol("")
	s = h.load(s)
	if err != nil {
		s.state.problem("%v", err)
	}
	return s
}

func (h *Home) publish(last, next *snapshot) {
	if reflect.DeepEqual(last.state, next.state) {
		next.state = last.state // an editor's scratch file, or a save with no change
	}
	h.current.Store(next)
	if next.state != last.state {
		select {
		case h.news <- struct{}{}:
		default:
		}
	}
}

// Watch refreshes every second, and fetches a handbook that is a repository
// every minute, until ctx ends. It calls changed with each new State, whoever
// loaded it, one call at a time. States that arrive during a call are passed on
// as one, the newest. A Home has one watcher.
func (h *Home) Watch(ctx context.Context, changed func(*State)) {
	var wg sync.WaitGroup
	defer wg.Wait()
	wg.Go(func() {
		for sleep(ctx, refreshEvery) {
			h.Refresh(ctx)
		}
	})
	// A slow fetch must not hold up edits to the other files.
	wg.Go(func() {
		fetched := time.Now()
		for sleep(ctx, refreshEvery) {
			cfg := h.State().Config
			if time.Since(fetched) >= fetchEvery || !h.checkout.Load().of(cfg.Repos[cfg.Handbook]) {
				h.Fetch(ctx)
				fetched = time.Now()
			}
		}
	})
	var told *State
	for {
		select {
		case <-ctx.Done():
			return
		case <-h.news:
			if s := h.State(); s != told {
				told = s
				changed(s)
			}
		}
	}
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
