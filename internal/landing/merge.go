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

// maxMerges is how many tries to merge may fail because the base has moved.
const maxMerges = 10

// maxQueuings is how often the forge's merge queue may drop a commit.
const maxQueuings = 3

// blocked is a merge that the forge has put off.
type blocked struct {
	Reason  string    `json:"reason"`
	Since   time.Time `json:"since"`
	Tried   time.Time `json:"tried"`
	Version string    `json:"version,omitempty"` // of the pull request, at that try
	Queued  int       `json:"queued,omitempty"`  // how often it has joined the merge queue
}

// holds reports whether it is too soon to try the merge again. Each try counts against GitHub's rate limit.
func (b blocked) holds(pull forge.Pull) bool {
	return b.Version != "" && b.Version == pull.Version &&
		time.Since(b.Tried) < min(b.Tried.Sub(b.Since)/2, 10*time.Minute)
}

func (s *step) merge(ctx context.Context, pull forge.Pull) (Outcome, error) {
	if s.Try.Blocked.holds(pull) {
		return s.waitForForge(), nil
	}
	// A stop that cut a merge short would leave its outcome unknown.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Minute)
	defer cancel()
	if alone, o, err := s.findExtraCommits(ctx); !alone {
		return o, err
	}
	head, err := s.lander.Merge(ctx, s.Change, s.Number, s.Try.Verdict)
	if wait, ok := errors.AsType[*forge.WaitError](err); ok {
		return s.putOff(wait, pull)
	}
	if errors.Is(err, forge.ErrBehind) {
		return s.update(ctx)
	}
	if errors.Is(err, forge.ErrHeadMoved) {
		return s.followUpdate(ctx)
	}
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

// putOff records why the forge will not merge yet. Only a stop ends this wait, because a review can take days.
func (s *step) putOff(wait *forge.WaitError, pull forge.Pull) (Outcome, error) {
	b := &s.Try.Blocked
	if b.Reason != wait.Reason {
		b.Reason, b.Since = wait.Reason, time.Now()
	}
	b.Tried, b.Version, s.Try.Merges = time.Now(), pull.Version, 0
	if wait.Joined {
		b.Queued++
		s.job.Log(store.CommitEntry, "", fmt.Sprintf("%s has joined the merge queue", s.Change.Commit))
	}
	if b.Queued >= maxQueuings+1 {
		return Outcome{}, refuse("the merge queue has dropped %s %d times; its page tells why. It is queued again. "+
			"If it does not merge now, mend that and resume", s.Name(), maxQueuings)
	}
	return s.waitForForge(), nil
}

func (s *step) waitForForge() Outcome {
	reason := fmt.Sprintf("The hub may merge %s, and waits for %s. It then goes on by itself.",
		s.Name(), s.Try.Blocked.Reason)
	if s.Try.Blocked.Queued > 0 {
		reason += " A `!stop` does not take it out of the queue."
	}
	return pending(jobs.Wait(s.pause(), reason))
}

// cleanUp follows a confirmed merge. A branch that it cannot remove is already merged, and does no harm.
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

// MergedAs names the commit that the base has gained and, if it differs, the commit that was checked.
func (l *Landing) MergedAs() string {
	if l.Head == "" || l.Head == l.checked() {
		return fmt.Sprintf("%.12s (%s)", l.Change.Commit, l.Name())
	}
	return fmt.Sprintf("%.12s, which holds the checked commit %.12s (%s)", l.Head, l.checked(), l.Name())
}

// IsQueued reports whether the commit has joined the forge's merge queue, which the hub cannot leave.
func (l *Landing) IsQueued() bool { return l.Try.Blocked.Queued > 0 && !l.Merged }
