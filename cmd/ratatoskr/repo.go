package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/repos"
)

type repoAddCmd struct {
	reporting
	Verify bool   `help:"Also run its set-up and tests, in the sandbox. Exit 1 unless they pass."`
	Where  string `arg:"" optional:"" default:"." name:"path-or-url" help:"The repository; the default is the one you are in."`
}

// verifiedRepo is the report of `repo add --verify`.
type verifiedRepo struct {
	repos.Added
	Verified repos.Verified `json:"verified"`
}

func (v verifiedRepo) String() string { return v.Verified.String() }

func (c *repoAddCmd) Run(ctx context.Context, dir homeDir) error {
	cfg, err := dir.load()
	if err != nil {
		return err
	}
	where := c.Where
	if _, err := os.Stat(where); err == nil || !strings.Contains(where, ":") {
		if where, err = filepath.Abs(where); err != nil {
			return err
		}
	}
	added, err := repos.Add(ctx, cfg, forgesOf(cfg).Mirrors, where)
	if err != nil {
		return err
	}
	if !c.Verify {
		return c.print(added)
	}
	if !c.JSON {
		if err := c.print(added); err != nil {
			return err
		}
	}
	return c.verify(ctx, dir, added)
}

// verify shows the commands' output on standard error as it comes, and then reports.
func (c *repoAddCmd) verify(ctx context.Context, dir homeDir, added repos.Added) error {
	h, err := openHub(ctx, dir, warnings())
	if err != nil {
		return err
	}
	defer h.close()
	state := h.home.State()
	secrets := h.secrets(state)
	checkout, err := repos.Base(ctx, state.Config, h.forges.Mirrors, added.Name, "verify-"+rand.Text())
	if err != nil {
		return err
	}
	checkout.Progress = func(line string) { fmt.Fprintln(os.Stderr, " ", printable(prose.Scrub(line, secrets))) }
	verified, err := repos.Verify(ctx, h.workspaces, checkout)
	if err != nil {
		return err
	}
	verified.Output = prose.Scrub(verified.Output, secrets)
	if err := c.print(verifiedRepo{added, verified}); err != nil || verified.Outcome == repos.Passed {
		return err
	}
	return errReported
}
