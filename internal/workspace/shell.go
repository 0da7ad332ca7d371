package workspace

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/fence/sandbox"
	"github.com/ratatoskr/ratatoskr/internal/fence/sandbox/registry"
	"github.com/ratatoskr/ratatoskr/internal/home"
)

// Cache is one of a repository's two caches. What an agent's command leaves in the agents' cache cannot sway a gate.
type Cache string

// The caches.
const (
	ForAgents Cache = "agents"
	ForGates  Cache = "gates"
)

// Shell runs commands in one checkout of a repository, in the sandbox.
type Shell struct {
	// Progress, if set, is given the last line of a running command's output, at most once a second.
	Progress func(line string)

	box     *sandbox.Sandbox
	repo    config.Repo
	command sandbox.Command
}

// shell returns the shell for the checkout of repo at dir.
func (w *Workspaces) shell(ctx context.Context, repo config.Repo, dir string, cache Cache) (*Shell, error) {
	state := w.config()
	box, proven := w.sandboxes.Load(state.Sandbox)
	if !proven {
		var err error
		if box, err = sandbox.Choose(ctx, state.Sandbox); err != nil {
			return nil, err
		}
		w.sandboxes.Store(state.Sandbox, box)
	}
	registries, err := registry.ReadWithout(ctx, repo.SetupCredentials)
	if err != nil {
		return nil, err
	}
	command := sandbox.Command{
		Dir: dir, Cache: w.cachePath(repo, string(cache)),
		ReadOnly: []string{w.mirrors.Dir(repo)}, Hidden: append(state.SigningKeyFiles(), state.Dir),
		Network: repo.Network, Timeout: time.Duration(state.Limits.ChecksSeconds) * time.Second,
		Registries: registries, Limits: sandbox.LimitsOf(state.Limits),
	}
	for name, value := range repo.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	if key, err := home.OwnerKeyPath(); err == nil {
		command.Hidden = append(command.Hidden, filepath.Dir(key))
	}
	return &Shell{box: box.(*sandbox.Sandbox), repo: repo, command: command}, nil
}

// Run runs a script beside the repository's services, for at most limits.checks_seconds,
// and for at most limit unless that is zero. An error means that the script could not run.
func (s *Shell) Run(ctx context.Context, script string, limit time.Duration) (Ran, error) {
	command := s.command
	command.Script, command.Services = script, services(s.repo)
	command.Timeout = min(cmp.Or(limit, command.Timeout), command.Timeout)
	if !command.Network {
		command.Registries = command.Registries.Offline()
	}
	return s.run(ctx, command)
}

// services returns a repository's services in the order of its settings.
func services(repo config.Repo) []sandbox.Service {
	var all []sandbox.Service
	for name, s := range repo.Services {
		patience := time.Duration(s.ReadySeconds) * time.Second
		all = append(all, sandbox.Service{Name: name, Run: s.Run, Ready: s.Ready, Patience: patience})
	}
	slices.SortFunc(all, func(a, b sandbox.Service) int {
		return repo.Services[a.Name].Order - repo.Services[b.Name].Order
	})
	return all
}

// runSetUp runs a set-up script, with network and the user's registry settings. If credentials is set, the script
// also gets the credentials that the repository lists. They are blanked in its output, and in all that it leaves in
// the checkout and the cache.
func (s *Shell) runSetUp(ctx context.Context, script string, credentials bool) (Ran, error) {
	command := s.command
	command.Script, command.Network = script, true
	if credentials {
		var err error
		if command.Registries, err = registry.Read(ctx, s.repo.SetupCredentials); err != nil {
			return Ran{}, err
		}
		// The repository's `env` may give its tests a placeholder under the same name.
		command.Env = slices.DeleteFunc(slices.Clone(command.Env), func(variable string) bool {
			name, _, _ := strings.Cut(variable, "=")
			return slices.Contains(s.repo.SetupCredentials, name)
		})
	}
	ran, err := s.run(ctx, command)
	if err == nil && !ran.Passed() {
		ran.Output += s.explainWithheld(command.Registries.Withheld)
	}
	return ran, err
}

// explainWithheld names the withheld credentials that a failed set-up may have needed.
func (s *Shell) explainWithheld(withheld []string) string {
	unlisted := slices.DeleteFunc(slices.Clone(withheld), func(source string) bool {
		return slices.Contains(s.repo.SetupCredentials, source)
	})
	if len(unlisted) == 0 {
		return ""
	}
	return fmt.Sprintf("\n[The set-up did not get the credentials in %s. If it needs one, the owner can list it under "+
		"`repos.%s.setup_credentials`.]", strings.Join(unlisted, ", "), s.repo.Name)
}

func (s *Shell) run(ctx context.Context, command sandbox.Command) (Ran, error) {
	command.Progress = s.Progress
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

// Passed reports whether the command ended in time and with status 0.
func (r Ran) Passed() bool { return r.Exit == 0 && !r.TimedOut }

// Ending says how the command ended.
func (r Ran) Ending() string {
	if r.Stopped != "" {
		return "was ended, because " + r.Stopped
	}
	if r.TimedOut {
		return fmt.Sprintf("did not end within %s", r.limit)
	}
	return fmt.Sprintf("exited with %d", r.Exit)
}

func (r Ran) String() string {
	return strings.TrimSpace(fmt.Sprintf("`%s` %s.\n%s", r.script, r.Ending(), r.Output))
}
