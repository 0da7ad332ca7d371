package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/forge"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/landing"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// buildsAmong filters works down to the builds that are meant to merge.
func (c *Conductor) buildsAmong(tx *store.Tx, works []string) (builds []string, err error) {
	for _, work := range works {
		s, err := tx.Session(work)
		if err != nil {
			return nil, err
		}
		b, isBuild, err := c.builds.State(s)
		if err != nil {
			return nil, err
		}
		if isBuild && b.Mode == build.ToCode {
			builds = append(builds, work)
		}
	}
	return builds, nil
}

// nudgeUppers wakes the builds that come after work, so that they check its state again.
func (c *Conductor) nudgeUppers(tx *store.Tx, work string) error {
	open, err := tx.OpenSessions()
	for _, s := range open {
		b, _, stateErr := c.builds.State(s)
		err = cmp.Or(err, stateErr)
		if err == nil && slices.Contains(b.After, work) {
			err = c.jobs.Nudge(tx, s.ID)
		}
	}
	return err
}

// lowers returns the builds that must merge before b.
func (s *step) lowers(ctx context.Context, b build.Build) (lowers []build.Lower, err error) {
	if len(b.After) == 0 {
		return nil, nil
	}
	err = s.job.View(ctx, func(tx *store.Tx) (err error) {
		lowers = make([]build.Lower, len(b.After))
		for i, work := range b.After {
			if lowers[i].Latest, err = tx.LatestOfWork(work); err != nil {
				return err
			}
			if lowers[i].Build, _, err = s.builds.State(lowers[i].Latest); err != nil {
				return err
			}
		}
		return nil
	})
	for i, lower := range lowers {
		switch {
		case err != nil || lower.Landing == nil:
		case lower.Landing.Ready:
			lowers[i].Merged, lowers[i].Trouble = s.mergedByHand(ctx, lower.Build)
		default:
			lowers[i].Merged = lower.Landing.Merged
		}
	}
	return lowers, err
}

// mergedByHand asks the forge about a pull request that was left to the owner.
func (s *step) mergedByHand(ctx context.Context, b build.Build) (merged bool, trouble string) {
	var state forge.PullState
	repo, err := s.locate(ctx, b.Order)
	if err == nil {
		state, err = s.landings.Look(ctx, repo, *b.Landing)
	}
	switch {
	case err != nil:
		return false, "its pull request cannot be read now: " + prose.Sentence(err.Error())
	case state == forge.Closed:
		return false, b.Landing.Name() + " was closed, or merged with other content. Reopen it if you can. " +
			"If not, `!stop` what comes after it, which keeps its branch, and ask for that anew."
	}
	return state == forge.Merged, ""
}

// waitBelow is the error with which a phase waits for the builds before it.
func waitBelow(reason string) error {
	return &interruption{build.Held{Next: jobs.Wait(landing.LookAgain, reason)}, reason}
}

// ground fetches the base branch, and stacks on it the changes that come before b's and have yet to merge.
func (s *step) ground(ctx context.Context, b build.Build) (g build.Ground, err error) {
	// Reading the lower builds before the fetch ensures that the base holds each one that counts as merged.
	lowers, err := s.lowers(ctx, b)
	if err != nil {
		return g, err
	}
	stack := b.StackOn(lowers)
	if stack.Held != "" {
		return g, waitBelow(stack.Held)
	}
	mirror, err := s.source.mirrors.Fetch(ctx, s.source.repo)
	if err != nil {
		return g, err
	}
	g.Commit, g.Branch = mirror.Head(), mirror.Base
	if g.Commit == "" {
		return g, fmt.Errorf("%s has no commits to build on; push a first one", s.source.repo.Name)
	}
	for _, lower := range lowers {
		if lower.Merged || !lower.SameRepo(b.Order) {
			continue
		}
		if g.Commit, err = s.layOn(ctx, g.Commit, lower); err != nil {
			return g, err
		}
		g.Layers = append(g.Layers, build.Layer{Work: lower.Latest.Work, Head: lower.Head})
		g.Unmerged = append(g.Unmerged, g.Commit)
	}
	if len(g.Layers) == 0 {
		return g, nil
	}
	// A yes to a lower build's set-up was for that build alone.
	inputs, err := s.workspaces.Withheld(ctx, s.source.checkout(ctx, b, g.Commit))
	if err == nil && len(inputs) > 0 {
		err = waitBelow(fmt.Sprintf("It goes on when the work before it has merged (%s), because that changes %s, "+
			"and a set-up gets no credentials for work that has not merged.",
			strings.Join(stack.Unmerged, ", "), prose.Line(strings.Join(inputs, ", "), 200)))
	}
	return g, err
}

// layOn returns a commit that has a lower build's change on top of base. If the lower build started from base, that
// is its own commit.
func (s *step) layOn(ctx context.Context, base string, lower build.Lower) (string, error) {
	commit := lower.Head
	if lower.IsReady() { // its bundles may be gone, but its branch is on the remote
		commit = lower.Landing.Change.Commit
	} else if err := s.bring(ctx, lower); err != nil {
		return "", err
	}
	if commit == lower.Head && lower.Base == base {
		return commit, nil
	}
	commit, conflicts, err := s.source.mirrors.Rebase(ctx, s.source.repo, fence.Rebase{
		Commit: commit, Onto: base, Dir: s.source.dir("clean"),
	})
	if err == nil && len(conflicts) > 0 {
		err = waitBelow(fmt.Sprintf("The work of session %s, which comes before it, is in conflict over %s "+
			"with the base or with other work before it. It goes on when that is repaired, "+
			"which may take the merge of the other work.",
			lower.Latest.ID, prose.Line(strings.Join(conflicts, ", "), 200)))
	}
	return commit, err
}

// bring adds a lower build's commits to this home's mirror. If the lower build has just finished, its bundles may be
// gone, so the step starts again.
func (s *step) bring(ctx context.Context, lower build.Lower) error {
	if err := s.source.unbundle(ctx, lower.Latest.Work); err != nil {
		return err
	}
	return s.job.View(ctx, func(tx *store.Tx) error {
		now, err := tx.LatestOfWork(lower.Latest.Work)
		if err == nil && now.State == store.Done {
			return &interruption{build.Continued{}, "session " + now.ID + " has just ended"}
		}
		return err
	})
}
