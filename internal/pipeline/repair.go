package pipeline

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// repair moves the work onto the newly fetched base, for an executor to finish.
func (s *step) repair(ctx context.Context, b build.Build) (build.Outcome, error) {
	s.repairs.Lock()
	defer s.repairs.Unlock()
	ahead, err := s.repairAhead(ctx, b)
	if err != nil || ahead != "" {
		reason := fmt.Sprintf("Its repair waits for session %s to merge, which will move the base again.", ahead)
		return build.Held{Next: jobs.Poll(2*time.Second, reason)}, err
	}
	ground, err := s.readBase(ctx, b)
	if err != nil {
		return nil, err
	}
	rebase := fence.Rebase{Commit: b.Head, Onto: ground.Commit, Branch: s.source.branch(), Dir: s.source.dir("clean")}
	if b.Change != "" {
		rebase.Without = "openspec" // code archives the change anew, into the specs as they are now
	}
	head, conflicts, err := s.source.mirrors.Rebase(ctx, s.source.repo, rebase)
	if err != nil {
		return nil, fmt.Errorf("git could not move the work onto the new base: %w", err)
	}
	// The outcome is saved under the lock, so that the next build sees whose turn it is.
	return build.Continued{}, s.journal.save(ctx, build.Rebased{Ground: ground, Head: head, Conflicts: conflicts})
}

// repairAhead names a repaired build in the same repository that will merge without asking the owner. Such repairs
// take turns: if several conflicting builds were repaired at once, only one would merge, and the others would need
// another paid repair.
func (s *step) repairAhead(ctx context.Context, b build.Build) (id string, err error) {
	if merge := s.source.repo.Merge; merge != "auto" && merge != "proven" {
		return "", nil
	}
	err = s.job.View(ctx, func(tx *store.Tx) error {
		open, err := tx.OpenSessions()
		if err != nil {
			return err
		}
		requests, err := tx.PendingApprovals()
		if err != nil {
			return err
		}
		for _, session := range open {
			other, _, err := s.builds.State(session)
			if err != nil {
				return err
			}
			waitsForAPerson := other.WaitsForOwner() || other.Rests() && other.Landing.Behind ||
				session.Origin.AtTerminal() ||
				slices.ContainsFunc(requests, func(a store.Approval) bool { return a.Session == session.ID })
			if other.SameRepo(b.Order) && other.Repaired() && other.Phase != build.Repairing && !waitsForAPerson {
				id = session.ID
			}
		}
		return nil
	})
	return id, err
}
