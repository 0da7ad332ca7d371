package landing

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/forge"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
)

// Stack is the state of the work that must merge before a commit. The commit is not pushed until all of that work has
// merged, so that neither the hub nor a person can merge the work by merging the commit.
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

// Look returns the state of the pull request of a landing that was left to the owner.
func (d *Service) Look(ctx context.Context, repo config.Repo, l Landing) (forge.PullState, error) {
	lander, err := d.Forges.Lander(ctx, repo, nil)
	if err != nil {
		return "", err
	}
	pull, err := lander.Pull(ctx, l.Change, l.Number)
	return pull.State, err
}

// waitBehind asks the owner about a commit while the work before it has yet to merge, so that the owner can answer
// the requests of a whole stack at once.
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

// hold waits without making a new request. A no to an open request still ends the work.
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

// InConflict reports whether a landing that was left to the owner no longer merges into its base.
func (d *Service) InConflict(ctx context.Context, repo config.Repo, l Landing) (bool, error) {
	noTests := func(context.Context, forge.Trial) (forge.Light, string, error) { return forge.Unchecked, "", nil }
	lander, err := d.Forges.Lander(ctx, repo, noTests)
	if err == nil {
		_, err = lander.Trial(ctx, l.Change, forge.Verdict{})
	}
	if errors.As(err, new(*fence.ConflictError)) {
		return true, nil
	}
	return false, err
}
