package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/repos"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

type runCmd struct {
	keyFlag
	Repo string   `arg:"" help:"A listed repository's name, or any repository's path."`
	Task []string `arg:"" help:"What to build."`
}

func (c *runCmd) Run(ctx context.Context, dir homeDir) error {
	if !home.Exists(string(dir)) {
		if err := new(initCmd).Run(ctx, dir); err != nil {
			return err
		}
	}
	t, err := openTerminal(ctx, dir, c.keyFlag)
	if err != nil {
		return err
	}
	defer t.close()

	cfg := t.home.State().Config
	order := build.Order{Task: strings.TrimSpace(strings.Join(c.Task, " "))}
	if order.Task == "" || len(order.Task) > cfg.Limits.MessageBytes {
		return fmt.Errorf("the task has %d bytes; give one of 1 to %d, which is limits.message_bytes",
			len(order.Task), cfg.Limits.MessageBytes)
	}
	repo, err := repos.Listed(cfg, c.Repo)
	if _, statErr := os.Stat(c.Repo); err != nil && statErr == nil {
		if order.Path, err = filepath.Abs(c.Repo); err == nil {
			repo, err = repos.At(ctx, cfg, order.Path)
			order.Path = repo.URL
		}
	}
	if err != nil {
		return err
	}
	if _, listed := cfg.Repos[repo.Name]; listed {
		order.Repo, order.Path = repo.Name, ""
	}
	cause, err := t.act(ctx, order.Task, nil, func(tx *store.Tx, caller marker.Caller) error {
		title := fmt.Sprintf("build in %s: %s", repo.Name, prose.Line(order.Task, 80))
		_, err := t.conductor.Start(tx, caller, title, "", order)
		return err
	})
	if err != nil {
		return err
	}
	return t.follow(ctx, cause)
}
