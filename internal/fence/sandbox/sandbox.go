// Package sandbox runs shell commands that nobody has vetted.
//
// A command writes only to its working folder, its cache and a private
// temporary folder. Beyond those it reads only the system, the toolchains on
// PATH and what the caller names; the user's home and the hub's environment are
// out of sight. It has no network unless it is given one, and no process that it
// starts outlives it, even when the hub is killed. No rule reads the script.
//
// A command that takes too much of the disk, the memory or the processes is ended,
// and its result says why.
//
// The rules are stated once, as a view of the file system, and a backend
// enforces them: bubblewrap or Landlock on Linux, sandbox-exec on macOS. Choose
// returns a backend only after seeing it deny a probe. The backends are not
// equally strong, and "none" confines nothing: docs/sandbox.md has the table.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/fence/sandbox/registry"
	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// Command is a script and what it may reach.
type Command struct {
	Script    string        // run by bash, or by sh when there is no bash
	Dir       string        // the working folder; writable
	Cache     string        // writable and kept between runs; optional
	ReadOnly  []string      // further readable paths, such as the git directory
	Hidden    []string      // out of sight, except for Dir, Cache and ReadOnly inside them
	Network   bool          // loopback works either way
	Timeout   time.Duration // zero is no limit
	MaxOutput int           // bytes of output to keep; zero is 30,000

	Env []string // NAME=value, which wins over all else
	// Registries are the user's settings for package tools. Their secrets are
	// blanked in the output, and in what the command leaves in Dir and Cache.
	Registries registry.Settings
	Services   []Service // started in order, each once the previous is ready, before Script
	Limits     Limits
	// Progress, if set, hears the last line of output at most once a second.
	Progress func(line string) `json:"-"`
}

// Result is how a command ended.
type Result struct {
	Output   string // stdout and stderr; when too long, both ends and a note of the cut
	Exit     int    // 128 plus the signal's number when a signal ended it
	TimedOut bool
	Stopped  string // why a limit or a service ended it, as a clause; Exit is then not 0
}

// Sandbox runs commands, any number at once.
type Sandbox struct {
	name string
	run  backend
	host host

	cgroups string // the folder in which each command gets a cgroup, or ""
	apart   bool   // the kernel counts a command's processes apart from the user's other processes
}

// A backend runs a job until it ends or ctx does, and returns its exit status.
type backend func(ctx context.Context, j job) (int, error)

// Name is the backend in use, for people to read.
func (s *Sandbox) Name() string { return s.name }

// Run runs c and waits for it. A script that fails or times out is a Result;
// an error means that it could not be run, or that ctx ended.
func (s *Sandbox) Run(ctx context.Context, c Command) (Result, error) {
	if c.Dir == "" {
		return Result{}, errors.New("the command has no working folder: set Dir")
	}
	temp, err := os.MkdirTemp("", "ratatoskr-")
	if err != nil {
		return Result{}, fmt.Errorf("make a temporary folder (check TMPDIR): %w", err)
	}
	defer func() { _ = RemoveAll(temp) }()
	j, err := s.host.job(c, temp)
	if err != nil {
		return Result{}, err
	}

	result, err := s.runJob(ctx, c, j)
	inDir, dirErr := j.output.secrets.blankFiles(j.dir, j.since)
	// The cache's older files count too: a hub that was killed has not blanked what its command wrote.
	inCache, cacheErr := j.output.secrets.blankFiles(j.cache, 0)
	held := slices.Concat(inDir, inCache)
	if blankErr := errors.Join(dirErr, cacheErr); blankErr != nil {
		return Result{}, fmt.Errorf("cannot make sure that it left no credential behind: %w", blankErr)
	}
	if len(held) > 0 {
		result.Output += fmt.Sprintf("\n[A credential was blanked in %s.]\n", prose.Line(strings.Join(held, ", "), 500))
	}
	return result, err
}

// runJob runs j with its services, and within its limits.
func (s *Sandbox) runJob(ctx context.Context, c Command, j job) (result Result, err error) {
	services, err := s.host.addServices(c, &j)
	if err != nil {
		return Result{}, err
	}
	defer services.explain(&result)
	guard, err := s.newGuard(c.Limits, &j)
	if err != nil {
		return Result{}, err
	}
	running, end := context.WithCancelCause(ctx)
	defer end(nil)
	if c.Timeout != 0 {
		defer time.AfterFunc(c.Timeout, func() { end(context.DeadlineExceeded) }).Stop()
	}

	watches := []func(){guard.watch(end), services.watch(end), j.output.report(c.Progress)}
	exit, err := s.run(running, j)
	for _, quit := range watches {
		quit()
	}
	reason, _ := errors.AsType[stop](context.Cause(running))
	reason = guard.finish(exit, reason)

	result = Result{Output: j.output.String(), Exit: killed}
	switch {
	case ctx.Err() != nil:
		return result, ctx.Err()
	case reason != "":
		result.Stopped = string(reason)
	case running.Err() != nil && (err != nil || exit != 0):
		result.TimedOut = true
	case err != nil:
		return Result{}, fmt.Errorf("sandbox %s: %w", s.name, err)
	default:
		result.Exit = exit
	}
	return result, nil
}

// job turns c into what a backend needs.
func (h host) job(c Command, temp string) (job, error) {
	c.Cache = cmp.Or(c.Cache, filepath.Join(temp, ".cache"))
	if err := os.MkdirAll(c.Cache, 0o700); err != nil {
		return job{}, fmt.Errorf("make the cache folder: %w", err)
	}
	v, err := h.view(c, temp)
	if err != nil {
		return job{}, err
	}
	c.Dir, c.Cache, temp = resolved(c.Dir), resolved(c.Cache), resolved(temp)
	if err := writeToolSettings(c, temp); err != nil {
		return job{}, fmt.Errorf("write the package tools' settings: %w", err)
	}
	since, err := changeTime(temp)
	return job{
		argv: []string{h.shell, "-c", "--", c.Script}, env: h.environment(c, temp),
		dir: c.Dir, cache: c.Cache, temp: temp, view: v, network: c.Network, since: since,
		output: newOutput(c.MaxOutput, c.Registries.Secrets...),
	}, err
}

func shell() string {
	if bash, err := exec.LookPath("bash"); err == nil {
		return bash
	}
	return "/bin/sh"
}

// RemoveAll deletes dir, also when a command has left read-only folders in it.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry os.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
