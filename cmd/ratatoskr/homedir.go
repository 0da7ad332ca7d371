package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/home"
)

// homeDir is the folder that a command works on.
type homeDir string

// load reads a home's files, and tells the owner what to do when there is no home yet.
func (dir homeDir) load() (*config.Config, error) {
	if !home.Exists(string(dir)) {
		return nil, fmt.Errorf("%s is no home folder yet; run `ratatoskr up` or `ratatoskr init`, "+
			"or name another with --home", dir)
	}
	return config.Load(string(dir))
}

// salvage is load for a command that only has to reach the hub. A running hub survives a broken edit of
// its settings, so such a command warns and goes on with what can still be read.
func (dir homeDir) salvage() (*config.Config, error) {
	cfg, err := dir.load()
	if err == nil {
		return cfg, nil
	}
	cfg, ok := config.Salvage(string(dir))
	if !ok {
		return nil, err
	}
	fmt.Fprintln(os.Stderr, "ratatoskr: warning:", printable(err.Error()))
	return cfg, nil
}

// lockHome makes this process the only hub of its home. The lock is released when the process ends.
func lockHome(ctx context.Context, dir homeDir) (*flock.Flock, error) {
	if err := os.MkdirAll(string(dir), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(lockPath(dir))
	// `status` holds the lock for an instant, to see whether a hub is running.
	ctx, cancel := context.WithTimeout(ctx, 300*time.Millisecond)
	defer cancel()
	_, err := lock.TryLockContext(ctx, 20*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("another hub is already running on %s; stop that one, or name another home with --home", dir)
	}
	return lock, err
}

func lockPath(dir homeDir) string { return filepath.Join(string(dir), "hub.lock") }
