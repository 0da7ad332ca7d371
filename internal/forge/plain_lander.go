package forge

import (
	"context"
	"errors"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/fence"
)

// plainLander has the branch for its pull request, and ci for its checks.
type plainLander struct{ branches }

func (p plainLander) Open(ctx context.Context, c Change) (Pull, error) { return p.Pull(ctx, c, 0) }

func (p plainLander) Pull(ctx context.Context, c Change, _ int) (Pull, error) {
	pull, _, err := p.look(ctx, c)
	return pull, err
}

func (p plainLander) look(ctx context.Context, c Change) (Pull, fence.Mirror, error) {
	mirror, err := p.fetch(ctx, c)
	if err != nil {
		return Pull{}, mirror, err
	}
	pull := Pull{State: Open, Head: mirror.Branches[c.Branch]}
	pull.MergedAs, err = p.mirrors.Holder(ctx, p.repo, mirror.Head(), c.Commit)
	if pull.MergedAs != "" {
		pull.State = Merged
	} else if pull.Head == "" {
		pull.State = Closed
	}
	return pull, mirror, err
}

func (p plainLander) Verdict(ctx context.Context, c Change, last Verdict, _ time.Time) (Verdict, error) {
	return p.trial(ctx, c, last, false)
}

func (p plainLander) Merge(ctx context.Context, c Change, _ int, v Verdict) (string, error) {
	pull, mirror, err := p.look(ctx, c)
	switch {
	case err != nil || pull.State == Merged:
		return pull.MergedAs, err
	case pull.Head != c.Commit:
		return "", ErrHeadMoved
	case mirror.Head() != v.Base || v.Tested == "": // pushing an empty commit name would delete the base
		return "", ErrBaseMoved
	}
	err = p.mirrors.Advance(ctx, p.repo, mirror.Base, v.Base, c.Branch, v.Tested)
	if errors.Is(err, fence.ErrMoved) {
		return "", ErrBaseMoved
	}
	return v.Tested, err
}
