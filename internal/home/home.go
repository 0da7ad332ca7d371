// Package home keeps a live view of a home folder: its YAML files, its keys and
// its handbook, checked against each other.
//
// A State never changes, so a State that is taken at the start of a turn holds to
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
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/ratatoskr/ratatoskr/config"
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
	h := &Home{view: view, keyless: keyless, loading: make(chan struct{}, 1), news: make(chan struct{}, 1)}
	first := h.withNewcomers(h.begin(ctx, dir))
	if first.err != nil {
		return nil, first.err
	}
	h.current.Store(first)
	return h, nil
}

// begin makes the first load. If the handbook turns out to be a repository, and h
// has a view, begin fetches the handbook.
func (h *Home) begin(ctx context.Context, dir string) *snapshot {
	var err error
	if h.dir, err = filepath.Abs(dir); err != nil {
		return &snapshot{err: err}
	}
	h.checkout.Store(&checkout{})
	first := h.load(nil)
	if h.view == nil || !errors.Is(first.err, errNotFetched) {
		return first
	}
	h.fetch(ctx, first.state.Config)
	return h.load(nil)
}

// ForWorker reports whether dir is a worker's home: it names a database, and has
// no signing key and none of the files that only a hub makes.
func ForWorker(dir string) bool {
	has := func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return !errors.Is(err, fs.ErrNotExist)
	}
	cfg, err := config.Load(dir)
	return err == nil && cfg.Database != "" && len(readKeys(dir, stamps{}).env) == 0 &&
		!slices.ContainsFunc([]string{KeysDir, ConsoleKeyFile, RelayFile}, has)
}

// Inspect returns the Problems that a hub would have if it started on dir now,
// or why it would not start. It writes and fetches nothing, so it does not judge
// a handbook that is a repository.
func Inspect(ctx context.Context, dir string) []string {
	first := new(Home).begin(ctx, dir)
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
// is as for Open. With worker, it is what a worker would start with.
func Look(ctx context.Context, dir string, worker bool, view View) (*State, error) {
	first := (&Home{view: view, keyless: worker}).begin(ctx, dir)
	if first.err != nil {
		return nil, first.err
	}
	first.state.Problems = lasting(first.state.Problems)
	return first.state, nil
}

// lasting leaves out the problems that a start solves by giving the newcomers their keys.
func lasting(problems []string) []string {
	return slices.DeleteFunc(problems, func(p string) bool { return strings.Contains(p, errNotEnrolled.Error()) })
}

// State returns the State that was loaded last.
func (h *Home) State() *State { return h.current.Load().state }
