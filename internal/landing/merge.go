package landing

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/forge"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// maxMerges is how many tries to merge a moving base may foil.
const maxMerges = 10

func (s *step) merge(ctx context.Context) (Outcome, error) {
	// A stop that cut a merge short would leave its outcome unknown.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Minute)
	defer cancel()
	if alone, o, err := s.findStowaways(ctx); !alone {
		return o, err
	}
	head, err := s.lander.Merge(ctx, s.Change, s.Number, s.Try.Verdict)
	if errors.Is(err, forge.ErrBaseMoved) {
		s.Try.Merges++
		if s.Try.Merges == maxMerges {
			return Outcome{}, refuse("the base of %s moved before each of %d tries to merge %s; try again when it is quieter",
				s.target.Repo.Name, maxMerges, s.Name())
		}
		return pending(jobs.Poll(time.Second, "The base has moved, so it is checked again.")), nil
	}
	if err != nil {
		return Outcome{}, err
	}
	return s.cleanUp(ctx, head), nil
}

// cleanUp follows a confirmed merge. What it cannot remove is merged, and does no harm.
func (s *step) cleanUp(ctx context.Context, head string) Outcome {
	s.Merged, s.Head, s.job.Kept = true, head, ""
	err := errors.Join(
		s.lander.DeleteBranch(ctx, s.Change),
		s.Forges.Mirrors.Discard(ctx, s.target.Repo, s.Change.Branch, workdir(s.state.Config, s.job)),
	)
	if err != nil {
		s.Log.Warn("a merged branch was not removed", "branch", s.Change.Branch, "err", err)
	}
	s.job.Log(store.MergedEntry, "", fmt.Sprintf("%s of %s; checks: %s", s.Change.Commit, s.Name(), s.Try.Verdict.Light))
	if head != "" && head != s.Change.Commit {
		s.job.Log(store.CommitEntry, "", fmt.Sprintf("%s of %s holds %s", head, s.Change.Base, s.commit()))
	}
	s.job.Write(func(tx *store.Tx) error {
		tx.VoidApprovals(s.job.ID) // a merge by hand settles its request
		return nil
	})
	return Outcome{Kind: Merged}
}

// MergedAs names the commit that the base has gained, and the one that was checked if that is another.
func (l *Landing) MergedAs() string {
	if l.Head == "" || l.Head == l.Judged() {
		return fmt.Sprintf("%.12s (%s)", l.Change.Commit, l.Name())
	}
	return fmt.Sprintf("%.12s, which holds the checked commit %.12s (%s)", l.Head, l.Judged(), l.Name())
}
