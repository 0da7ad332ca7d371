package pipeline

import (
	"context"
	"fmt"
	"os"

	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// portable reports whether the build may go on in another home.
func (s *source) portable() bool { return s.state.Database != "" && s.job.Portable }

// pack stores a commit with the build's state, so that another home can get it.
func (s *source) pack(ctx context.Context, commit string) error {
	if !s.portable() {
		return nil
	}
	data, err := s.mirrors.Bundle(ctx, s.repo, commit)
	if err != nil {
		return err
	}
	s.job.Write(func(tx *store.Tx) error {
		tx.SaveBundle(s.job.Work, store.Bundle{Commit: commit, Data: data})
		return nil
	})
	return nil
}

// arrive brings the commits of a build that last ran in another home into this home's mirror. For any other build it
// returns a nil outcome.
func (s *source) arrive(ctx context.Context, b build.Build) (build.Outcome, error) {
	if !s.portable() {
		return nil, nil
	}
	host, err := os.Hostname()
	here := host + ":" + s.state.Dir
	if err != nil || b.Place == here {
		return nil, err
	}
	if b.Base != "" {
		if err := s.unpack(ctx, b); err != nil {
			return nil, fmt.Errorf("its work, from %s, could not be brought here: %w", b.Place, err)
		}
	}
	return build.Arrived{Place: here}, nil
}

func (s *source) unpack(ctx context.Context, b build.Build) error {
	_, err := s.mirrors.Fetch(ctx, s.repo)
	if err == nil {
		err = s.unbundle(ctx, s.job.Work)
	}
	if err != nil || b.Head == b.Base {
		return err
	}
	return s.mirrors.SetBranch(ctx, s.repo, s.branch(), b.Base, b.Head)
}

// unbundle adds a build's stored commits to the mirror, which must be newly fetched.
func (s *source) unbundle(ctx context.Context, work string) error {
	var bundles []store.Bundle
	err := s.job.View(ctx, func(tx *store.Tx) (err error) {
		bundles, err = tx.Bundles(work)
		return err
	})
	for i := 0; i < len(bundles) && err == nil; i++ {
		err = s.mirrors.Unbundle(ctx, s.repo, bundles[i].Data)
	}
	return err
}
