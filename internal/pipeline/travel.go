package pipeline

import (
	"context"
	"fmt"
	"os"

	"github.com/ratatoskr/ratatoskr/internal/store"
)

// travels reports whether the build may go on in another home.
func (r *run) travels() bool { return r.state.Database != "" && r.job.Portable }

// pack has a commit saved with the next checkpoint. While todos run, it needs the lock.
func (r *run) pack(ctx context.Context, commit string) error {
	if !r.travels() {
		return nil
	}
	data, err := r.mirrors.Bundle(ctx, r.repo, commit)
	if err == nil {
		r.effects = append(r.effects, func(tx *store.Tx) { tx.SaveBundle(r.job.Work, store.Bundle{Commit: commit, Data: data}) })
	}
	return err
}

// arrive brings a build that last ran in another home into this one's mirror.
func (r *run) arrive(ctx context.Context) error {
	if !r.travels() {
		return nil
	}
	host, err := os.Hostname()
	here := host + ":" + r.state.Dir
	if err != nil || r.Place == here {
		return err
	}
	if r.Base != "" {
		if err := r.unpack(ctx); err != nil {
			return fmt.Errorf("its work, from %s, could not be brought here: %w", r.Place, err)
		}
	}
	for _, p := range r.Todos {
		p.Moved = true
	}
	r.Place = here
	return nil
}

func (r *run) unpack(ctx context.Context) error {
	var bundles []store.Bundle
	err := r.job.View(ctx, func(tx *store.Tx) (err error) {
		bundles, err = tx.Bundles(r.job.Work)
		return err
	})
	if err == nil {
		_, err = r.mirrors.Fetch(ctx, r.repo)
	}
	for i := 0; i < len(bundles) && err == nil; i++ {
		err = r.mirrors.Unbundle(ctx, r.repo, bundles[i].Data)
	}
	if err != nil || r.Head == r.Base {
		return err
	}
	r.keep()
	return r.mirrors.SetBranch(ctx, r.repo, r.branch(), r.Base, r.Head)
}
