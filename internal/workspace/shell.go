package workspace

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/fence/sandbox"
	"github.com/ratatoskr/ratatoskr/internal/home"
)

// Cache is one of a repository's two caches. What an agent's command leaves in
// its own cannot sway a gate.
type Cache string

// The caches.
const (
	ForAgents Cache = "agents"
	ForGates  Cache = "gates"
)

// Shell runs commands in one checkout of a repository, in the sandbox.
type Shell struct {
	box     *sandbox.Sandbox
	setup   string
	command sandbox.Command
}

// shell returns the shell for the checkout of repo at dir.
func (w *Workspaces) shell(ctx context.Context, repo config.Repo, dir string, cache Cache) (*Shell, error) {
	state := w.home.State()
	box, proven := w.sandboxes.Load(state.Sandbox)
	if !proven {
		var err error
		if box, err = sandbox.Choose(ctx, state.Sandbox); err != nil {
			return nil, err
		}
		w.sandboxes.Store(state.Sandbox, box)
	}
	command := sandbox.Command{
		Dir: dir, Cache: filepath.Join(state.Dir, "cache", repo.Name, string(cache)),
		ReadOnly: []string{w.mirrors.Dir(repo)}, Hidden: []string{state.Dir},
		Network: repo.Network, Timeout: time.Duration(state.Limits.ChecksSeconds) * time.Second,
	}
	if key, err := home.OwnerKeyPath(); err == nil {
		command.Hidden = append(command.Hidden, filepath.Dir(key))
	}
	return &Shell{box: box.(*sandbox.Sandbox), setup: repo.Setup, command: command}, nil
}

// Run runs a script for at most limits.checks_seconds, and for at most limit
// unless that is zero. An error means that it could not run.
func (s *Shell) Run(ctx context.Context, script string, limit time.Duration) (Ran, error) {
	command := s.command
	command.Script = script
	command.Timeout = min(cmp.Or(limit, command.Timeout), command.Timeout)
	return s.run(ctx, command)
}

func (s *Shell) run(ctx context.Context, command sandbox.Command) (Ran, error) {
	result, err := s.box.Run(ctx, command)
	if err != nil {
		return Ran{}, fmt.Errorf("`%s` could not run in the sandbox (%s): %w", command.Script, s.box.Name(), err)
	}
	return Ran{result, command.Script, command.Timeout}, nil
}

// Ran is a command that has ended.
type Ran struct {
	sandbox.Result
	script string
	limit  time.Duration
}

// Passed reports whether it ended in time and with status 0.
func (r Ran) Passed() bool { return r.Exit == 0 && !r.TimedOut }

// Ending says how it ended.
func (r Ran) Ending() string {
	if r.TimedOut {
		return fmt.Sprintf("did not end within %s", r.limit)
	}
	return fmt.Sprintf("exited with %d", r.Exit)
}

func (r Ran) String() string {
	return strings.TrimSpace(fmt.Sprintf("`%s` %s.\n%s", r.script, r.Ending(), r.Output))
}
