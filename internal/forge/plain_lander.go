package forge

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/fence/sandbox"
)

// branches is the part of landing that is git on every forge.
type branches struct {
	mirrors *fence.Mirrors
	repo    config.Repo
}

func (b branches) Push(ctx context.Context, c Change) error {
	err := b.mirrors.Push(ctx, b.repo, c.Branch, c.Replaces, c.Commit)
	if errors.Is(err, fence.ErrMoved) {
		return ErrHeadMoved
	}
	return err
}

func (b branches) DeleteBranch(ctx context.Context, c Change) error {
	return b.mirrors.DeleteRemote(ctx, b.repo, c.Branch, c.Commit)
}

// plainLander has the branch for its pull request, and ci for its checks.
type plainLander struct {
	branches
	ci   CI
	work string
}

func (p plainLander) Open(ctx context.Context, c Change) (Pull, error) { return p.Pull(ctx, c, 0) }

func (p plainLander) Pull(ctx context.Context, c Change, _ int) (Pull, error) {
	pull, _, err := p.look(ctx, c)
	return pull, err
}

func (p plainLander) fetch(ctx context.Context, c Change) (fence.Mirror, error) {
	mirror, err := p.mirrors.Fetch(ctx, p.repo)
	mirror.Base = cmp.Or(c.Base, mirror.Base)
	return mirror, err
}

func (p plainLander) look(ctx context.Context, c Change) (Pull, fence.Mirror, error) {
	mirror, err := p.fetch(ctx, c)
	if err != nil {
		return Pull{}, mirror, err
	}
	pull := Pull{State: Open, Head: mirror.Branches[c.Branch]}
	merged, err := p.mirrors.Holds(ctx, p.repo, mirror.Head(), c.Commit)
	if merged {
		pull.State = Merged
	} else if pull.Head == "" {
		pull.State = Closed
	}
	return pull, mirror, err
}

func (p plainLander) Verdict(ctx context.Context, c Change, last Verdict, _ time.Time) (Verdict, error) {
	mirror, err := p.fetch(ctx, c)
	if err != nil {
		return Verdict{}, err
	}
	if last.Tested != "" && last.Base == mirror.Head() {
		return last, nil
	}
	// The name is the same after a crash, and differs for what runs meanwhile.
	dir := filepath.Join(p.work, fmt.Sprintf("ci-%.8x", sha256.Sum256([]byte(p.repo.Name+"/"+c.Branch))))
	defer func() { _ = sandbox.RemoveAll(dir) }()
	v := Verdict{Base: mirror.Head()}
	if v.Tested, err = p.mirrors.TryMerge(ctx, p.repo, c.Branch, c.Commit, v.Base, dir); err != nil {
		return Verdict{}, err
	}
	if v.Light, v.Detail, err = p.ci(ctx, Trial{v.Base, v.Tested, dir}); err != nil {
		return Verdict{}, err
	}
	return v, nil
}

func (p plainLander) Merge(ctx context.Context, c Change, _ int, v Verdict) error {
	pull, mirror, err := p.look(ctx, c)
	switch {
	case err != nil || pull.State == Merged:
		return err
	case pull.Head != c.Commit:
		return ErrHeadMoved
	case mirror.Head() != v.Base || v.Tested == "": // to push no commit deletes the base
		return ErrBaseMoved
	}
	err = p.mirrors.Advance(ctx, p.repo, mirror.Base, v.Base, c.Branch, v.Tested)
	if errors.Is(err, fence.ErrMoved) {
		return ErrBaseMoved
	}
	return err
}
