package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A candidate is a backend that this kind of system may have.
type candidate struct {
	name string
	open func() (backend, error)
}

// Choose returns the sandbox that setting names: bubblewrap, landlock, none, or
// for auto and "" the strongest that works here. It never falls back to none.
// The toolchains are those on PATH at the time of the call.
func Choose(ctx context.Context, setting string) (*Sandbox, error) {
	return choose(ctx, setting, candidates())
}

func choose(ctx context.Context, setting string, from []candidate) (*Sandbox, error) {
	withholdDescriptors()
	h := survey()
	switch setting {
	case "none":
		s := &Sandbox{name: setting, run: unconfined, host: h}
		return s, s.probeLimits(ctx)
	case "", "auto":
		setting = ""
	case "bubblewrap", "landlock":
	default:
		return nil, fmt.Errorf("there is no sandbox %q: set `sandbox` to auto, bubblewrap, landlock or none", setting)
	}
	var reasons []string
	for _, c := range from {
		if setting != "" && setting != c.name {
			continue
		}
		run, err := c.open()
		s := &Sandbox{name: c.name, run: run, host: h}
		if err == nil {
			err = s.probe(ctx)
		}
		if err == nil {
			return s, s.probeLimits(ctx)
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		reasons = append(reasons, fmt.Sprintf("%s: %v", c.name, err))
	}
	reasons = slices.Compact(reasons)
	if len(reasons) == 0 {
		reasons = []string{setting + " needs Linux; try `sandbox: auto`"}
	}
	return nil, fmt.Errorf("no sandbox works here (%s): install bubblewrap and allow it user namespaces, "+
		"or set `sandbox: none` to run commands unconfined", strings.Join(reasons, "; "))
}

// probe proves that s lets ordinary work through and stops what it should.
func (s *Sandbox) probe(ctx context.Context) error {
	outside, err := os.MkdirTemp("", "ratatoskr-probe-")
	if err != nil {
		return err
	}
	defer func() { _ = RemoveAll(outside) }()
	const secret = "the hidden words"
	dir, hidden := filepath.Join(outside, "work"), filepath.Join(outside, "hidden")
	if err := errors.Join(os.Mkdir(dir, 0o700), os.WriteFile(hidden, []byte(secret), 0o600)); err != nil {
		return err
	}
	result, err := s.Run(ctx, Command{
		Script: `read -r words <../hidden; echo "$words"; echo >../escaped; echo >allowed`,
		Dir:    dir, ReadOnly: []string{outside}, Hidden: []string{hidden}, Timeout: 30 * time.Second,
	})
	switch {
	case err != nil:
		return err
	case result.Exit != 0 || !exists(filepath.Join(dir, "allowed")):
		return fmt.Errorf("an ordinary command failed with status %d: %s", result.Exit, strings.TrimSpace(result.Output))
	case exists(filepath.Join(outside, "escaped")):
		return errors.New("it let a command write outside its folder")
	case strings.Contains(result.Output, secret):
		return errors.New("it let a command read a hidden file")
	}
	return nil
}

// probeLimits finds out, by trying, what the kernel can hold a command to.
func (s *Sandbox) probeLimits(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "ratatoskr-probe-")
	if err != nil {
		return err
	}
	defer func() { _ = RemoveAll(dir) }()
	passes := func(script string) bool {
		result, err := s.Run(ctx, Command{Script: script, Dir: dir, Timeout: 30 * time.Second})
		return err == nil && result.Exit == 0
	}
	s.cgroups = delegatedCgroups()
	if s.cgroups != "" && !passes("true") {
		s.cgroups = ""
	}
	// This tests whether a command's processes are counted apart from the hub's. Under bubblewrap a
	// command that forks makes four processes, and the hub alone has more threads than that.
	s.apart = s.name == "bubblewrap" && os.Getuid() != 0 && passes(`exec /bin/sh -c '`+limitProcesses(4)+`(:); :'`)
	return ctx.Err()
}
