package landing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/approval"
	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/forge"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// A landing replaces the commit that it was given in two ways, and a yes holds through both. It gives the same tree
// the repository's author, and it moves the same change onto a newer base if that is a clean merge. The new commit is
// stored before it is pushed, since a repeated step would make a different commit. The checks then run on the new
// commit afresh.

// maxUpdates is how often a branch is brought up to date for a forge that merges only up-to-date branches.
const maxUpdates = 10

// Judged is the commit that passed the gates, before the landing replaced it.
func (l *Landing) Judged() string { return cmp.Or(l.Made, l.checked()) }

// checked is the Judged commit after it has been given its author.
func (l *Landing) checked() string { return cmp.Or(l.Change.Original, l.Change.Commit) }

// replace makes commit the one to push, over whatever the hub has pushed before.
func (s *step) replace(commit string) {
	s.Change.Replaces, s.Change.Commit = s.OnRemote(), commit
	s.Pushed, s.Opened = false, false
	s.Try.Verdict, s.Try.Unpushed, s.Try.Blocked = forge.Verdict{}, forge.Verdict{}, blocked{}
}

// giveAuthor puts the repository's author on the commit, and reports whether that has made a new commit. A commit
// that is already pushed is replaced only for a new signing key, which its merge may be waiting for.
func (s *step) giveAuthor(ctx context.Context) (bool, error) {
	if key := s.target.Repo.Commits.Or(s.state.Commits).SigningKey; key == s.SignedWith && (s.Made != "" || s.Pushed) {
		return false, nil
	}
	signed, by, err := s.sign(ctx, s.Change.Commit)
	if err != nil || signed == s.Change.Commit {
		return false, err
	}
	s.job.Log(store.CommitEntry, "", fmt.Sprintf("%s is %s with the author %s", signed, s.commit(), describe(by)))
	s.Made, s.Change.Body = s.Judged(), strings.ReplaceAll(s.Change.Body, s.Change.Commit, signed)
	s.replace(signed)
	return true, nil
}

func (s *step) sign(ctx context.Context, commit string) (signed string, by config.Commits, err error) {
	if by, err = s.Forges.Author(ctx, s.target.Repo); err != nil {
		return "", by, err
	}
	if signed, err = s.Forges.Mirrors.Sign(ctx, s.target.Repo, commit, by); err == nil {
		s.SignedWith = by.SigningKey
	}
	return signed, by, err
}

func describe(by config.Commits) string {
	name := cmp.Or(by.Name, by.Email, "Ratatoskr")
	if by.SigningKey != "" {
		return name + ", signed"
	}
	return name
}

// carry moves the commit's own change onto head. why completes "because".
func (s *step) carry(ctx context.Context, head, why string) (Outcome, error) {
	moved, conflicts, err := s.Forges.Mirrors.Rebase(ctx, s.target.Repo, fence.Rebase{
		Commit: s.Change.Commit, Onto: head, Dir: s.scratch(),
	})
	if err != nil {
		return Outcome{}, err
	}
	if len(conflicts) > 0 {
		return s.outdatedBy(forge.Verdict{}, &fence.ConflictError{Paths: conflicts}), nil
	}
	if moved, _, err = s.sign(ctx, moved); err != nil {
		return Outcome{}, err
	}
	s.job.Log(store.CommitEntry, "",
		fmt.Sprintf("%s is the change of %s, moved onto %.12s, because %s", moved, s.commit(), head, why))
	if s.Try.Request != nil {
		request, err := approval.Find(ctx, s.job, *s.Try.Request)
		if err != nil {
			return Outcome{}, err
		}
		approval.Carry{Request: request.Code, From: s.Change.Commit, To: moved}.Log(s.job)
	}
	s.Change.Original = s.checked()
	s.replace(moved)
	return pending(jobs.Again()), nil
}

func (s *step) scratch() string { return workdir(s.state.Config, s.job) + ".carry" }

// update brings the branch up to date, for a forge that merges only up-to-date branches.
func (s *step) update(ctx context.Context) (Outcome, error) {
	if s.Try.Verdict.Tested == s.Change.Commit {
		return Outcome{}, errors.New("the forge says that the branch is out of date, though it holds all of the base")
	}
	if s.Try.Updates == maxUpdates {
		return Outcome{}, refuse("%s was brought up to date %d times, "+
			"and each time the base moved before its checks had passed; "+
			"resume when it is quieter", s.Name(), maxUpdates)
	}
	o, err := s.carry(ctx, s.Try.Verdict.Base, "the forge merges only a branch that is up to date")
	if err == nil {
		s.Try.Updates++
	}
	return o, err
}

// updatedByHand returns the heads of the remote branch and of the base, if the branch holds only what the forge's
// "Update branch" button makes of the commit ours. For any other content it returns forge.ErrHeadMoved.
func (s *step) updatedByHand(ctx context.Context, ours string) (theirs, head string, err error) {
	mirror, err := s.Forges.Mirrors.Fetch(ctx, s.target.Repo)
	if err != nil {
		return "", "", err
	}
	theirs, head = mirror.Branches[s.Change.Branch], mirror.Branches[s.Change.Base]
	if ours == "" || theirs == "" || head == "" {
		return "", "", forge.ErrHeadMoved
	}
	isUpdate, err := s.Forges.Mirrors.IsUpdate(ctx, s.target.Repo, ours, theirs, head, s.scratch())
	if err == nil && !isUpdate {
		err = forge.ErrHeadMoved
	}
	return theirs, head, err
}

// followUpdate replaces a person's update of the branch by the hub's own, so that only a commit
// that the hub has made can merge.
func (s *step) followUpdate(ctx context.Context) (Outcome, error) {
	theirs, head, err := s.updatedByHand(ctx, s.Change.Commit)
	if err != nil {
		return Outcome{}, err
	}
	return s.carry(ctx, head, fmt.Sprintf("someone updated the branch to %.12s", theirs))
}

// push pushes the commit. It also overwrites a person's update of the hub's earlier commit, since such an update
// holds no work of theirs.
func (s *step) push(ctx context.Context) error {
	err := s.lander.Push(ctx, s.Change)
	if !errors.Is(err, forge.ErrHeadMoved) {
		return err
	}
	over := s.Change
	if over.Replaces, _, err = s.updatedByHand(ctx, s.Change.Replaces); err != nil {
		return err
	}
	return s.lander.Push(ctx, over)
}
