package forge

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/fence/sandbox"
)

// branches is the part of landing that is git on every forge.
type branches struct {
	mirrors *fence.Mirrors
	repo    config.Repo
	ci      CI
	work    string // where checkouts for ci go

	mergedBy config.Commits // the author of a merge that the hub itself pushes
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

func (b branches) fetch(ctx context.Context, c Change) (fence.Mirror, error) {
	mirror, err := b.mirrors.Fetch(ctx, b.repo)
	mirror.Base = cmp.Or(c.Base, mirror.Base)
	return mirror, err
}

func (b branches) Trial(ctx context.Context, c Change, last Verdict) (Verdict, error) {
	return b.trial(ctx, c, last, true)
}

// trial merges c into the base here and has ci judge the result, unless last is the verdict on that very merge. An
// extra trial calls ci only if the base has moved, or if the change has been moved onto a newer base.
func (b branches) trial(ctx context.Context, c Change, last Verdict, extra bool) (Verdict, error) {
	mirror, err := b.fetch(ctx, c)
	if err != nil {
		return Verdict{}, err
	}
	if last.Tested != "" && last.Base == mirror.Head() {
		return last, nil
	}
	// The folder's name is the same after a crash, and differs between landings that run at once.
	dir := filepath.Join(b.work, fmt.Sprintf("ci-%.8x", sha256.Sum256([]byte(b.repo.Name+"/"+c.Branch))))
	defer func() { _ = sandbox.RemoveAll(dir) }()
	v := Verdict{Base: mirror.Head()}
	if v.Tested, err = b.mirrors.TryMerge(ctx, b.repo, c.Branch, c.Commit, v.Base, dir, b.mergedBy); err != nil {
		return Verdict{}, err
	}
	if extra && v.Tested == c.Commit && c.Original == "" {
		return v, nil
	}
	if v.Light, v.Detail, err = b.ci(ctx, Trial{v.Base, v.Tested, dir, extra}); err != nil {
		return Verdict{}, err
	}
	return v, nil
}
