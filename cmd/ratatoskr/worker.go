package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/ratatoskr/ratatoskr/internal/agent"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

type workerCmd struct{}

func (*workerCmd) Run(ctx context.Context, dir homeDir) error {
	cfg, err := dir.load()
	if err != nil {
		return err
	}
	if cfg.Database == "" {
		return errors.New("a worker needs a store that it can share; " +
			"move the hub's with `ratatoskr move postgres://…`, and set the same `database:` here")
	}
	if len(agent.Providers(cfg)) == 0 {
		return agent.ErrNoModel
	}
	name := store.WorkerPrefix + strings.ToLower(rand.Text()[:8])
	h, err := openAs(ctx, dir, warnings(), name)
	if err != nil {
		return err
	}
	defer h.close()
	fmt.Printf("%s is running from %s. It runs reading sessions and builds, "+
		"and leaves signing and landing to the hub.\n", name, dir)

	ctx, cancel := context.WithCancel(ctx)
	var others sync.WaitGroup
	defer others.Wait()
	defer cancel()
	others.Go(func() { h.home.Watch(ctx, func(*home.State) {}) })
	others.Go(func() { h.workspaces.Sweep(ctx, h.store) })
	return h.jobs.Run(ctx)
}
