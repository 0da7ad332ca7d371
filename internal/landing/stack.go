package landing

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/forge"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Stack is how the work stands that must merge before a commit. Until all of it has,
// the commit is not pushed, so neither the hub nor a person can merge that work through it.
type Stack struct {
	// Carries says that the commit was cut from some of that work, and not from the base.
	Carries bool
	// Unmerged names the sessions whose work has yet to merge.
	Unmerged []string
	// Held, if set, is why some of that work is not on its way to the base.
	Held string
	// Changed, if set, is a session whose work is no longer what the commit was cut from.
	Changed string
}

// LookAgain is how long work waits for the work before it, unless it is nudged.
const LookAgain = time.Minute

// Rests reports whether the landing has had to wait for the owner, or waits for other work.
func (l *Landing) Rests() bool { return l.Behind || l.Try.request() != nil }

// Judged is the commit that passed the gates, and that requests name.
func (l *Landing) Judged() string {
	if l.Change.Original != "" {
		return l.Change.Original
	}
	return l.Change.Commit
}

// Look returns the state of the pull request of a landing that was left to the owner.
func (d *Dock) Look(ctx context.Context, repo config.Repo, l Landing) (forge.PullState, error) {
	lander, err := d.Forges.Lander(ctx, repo, nil)
	if err != nil {
		return "", err
	}
	pull, err := lander.Pull(ctx, l.Change, l.Number)
	return pull.State, err
}

// waitBehind puts a commit's requests while the work before it has yet to merge, so
// that the owner can answer them all at once.
func (s *step) waitBehind(ctx context.Context) (Outcome, error) {
	stack := s.target.Stack
	if stack.Held != "" {
		return s.hold(ctx, stack.Held)
	}
	if s.Change.Base == "" {
		mirror, err := s.Forges.Mirrors.Fetch(ctx, s.target.Repo)
		if err != nil {
			return Outcome{}, err
		}
		s.Change.Base = mirror.Base
	}
	if s.Try.request() == nil {
		if err := s.refuseSecrets(ctx); err != nil {
			return Outcome{}, err
		}
	}
	approved, o, err := s.askToPush(ctx)
	if approved && !s.ByHand {
		approved, o, err = s.consent(ctx)
	}
	if !approved {
		o.Next = o.Next.Within(LookAgain)
		return o, err
	}
	return pending(jobs.Poll(LookAgain, "It waits for the merge of "+sessions(stack.Unmerged)+".")), nil
}

// hold asks nothing new, but a no to an open request still ends the work.
func (s *step) hold(ctx context.Context, reason string) (Outcome, error) {
	if request := s.Try.request(); request != nil {
		approved, o, err := s.await(ctx, *request)
		if !approved && !o.Next.Waits() {
			return o, err
		}
	}
	return pending(jobs.Wait(LookAgain, reason)), nil
}

func sessions(ids []string) string {
	if len(ids) == 1 {
		return "session " + ids[0]
	}
	return "sessions " + strings.Join(ids, ", ")
}

// carry moves the commit's own change onto head, for a base that has the work under it
// as other commits, as after a squash. A yes holds, as it does for any clean merge. The
// new commit is stored before it is pushed, since a repeated step would make another.
func (s *step) carry(ctx context.Context, head string) (Outcome, error) {
	moved, conflicts, err := s.Forges.Mirrors.Rebase(ctx, s.target.Repo, fence.Rebase{
		Commit: s.Change.Commit, Onto: head, Dir: workdir(s.state.Config, s.job) + ".carry",
	})
	if err != nil {
		return Outcome{}, err
	}
	if len(conflicts) > 0 {
		return s.outdatedBy(forge.Verdict{}, &fence.ConflictError{Paths: conflicts}), nil
	}
	s.job.Log(store.CommitEntry, "", fmt.Sprintf("%s is the change of %s, moved onto %s",
		moved, s.commit(), prose.Head(head, 12)))
	s.Change.Original, s.Change.Commit, s.Try.Unpushed = s.Change.Commit, moved, forge.Verdict{}
	return pending(jobs.Again()), nil
}
