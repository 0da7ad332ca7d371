package landing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/forge"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// step is one look at a landing, and what follows from it.
type step struct {
	*Service
	*Landing
	job    *jobs.Job
	state  *home.State
	target Target
	lander forge.Lander
}

func refuse(format string, args ...any) error {
	return &forge.RefusedError{Reason: fmt.Sprintf(format, args...)}
}

func (s *step) commit() string { return prose.Head(s.Change.Commit, 12) }

func (s *step) overdue(since time.Time) bool {
	return time.Since(since) > time.Duration(s.state.Limits.ChecksSeconds)*time.Second
}

func (s *step) advance(ctx context.Context) (o Outcome, err error) {
	if changed := s.target.Stack.Changed; changed != "" {
		o = outdated("session %s has changed the work that it builds on", changed)
		o.Below = true
		return o, nil
	}
	if s.target.Repo, err = s.Forges.Upstream(ctx, s.target.Repo); err != nil {
		return o, err
	}
	if replaced, err := s.giveAuthor(ctx); replaced || err != nil {
		return pending(jobs.Again()), err
	}
	s.Behind = len(s.target.Stack.Unmerged) > 0
	if s.Behind {
		return s.waitBehind(ctx)
	}
	if s.lander, err = s.Forges.Lander(ctx, s.target.Repo, s.check); err != nil {
		return o, err
	}
	if !s.Opened {
		return s.open(ctx)
	}
	// Landings in one repository take turns. If they tested at once, each merge would make the others' tests stale.
	turn, _ := s.turns.LoadOrStore(s.target.Repo.Name, make(chan struct{}, 1))
	select {
	case turn.(chan struct{}) <- struct{}{}:
		defer func() { <-turn.(chan struct{}) }()
	case <-ctx.Done():
		return o, ctx.Err()
	}
	pull, err := s.lander.Pull(ctx, s.Change, s.Number)
	switch {
	case err != nil:
		return o, err
	case pull.State == forge.Merged:
		return s.cleanUp(ctx, pull.MergedAs), nil
	case pull.State == forge.Closed:
		return awaiting(jobs.Stopped(fmt.Sprintf("Not merged (%s): %s was closed by hand, or merged with other content "+
			"or into another branch.", s.job.Title, s.Name()))), nil
	case pull.Head != s.Change.Commit:
		return s.followUpdate(ctx)
	}
	o, err = s.judge(ctx)
	if err != nil || o.Kind != Pending {
		return o, err
	}

	unfinished := s.Try.Verdict.Light == forge.Amber
	if s.ByHand && !unfinished {
		s.Ready = true
		return Outcome{Kind: Ready}, nil
	}
	if !unfinished && s.target.Listen != nil {
		if err := s.target.Listen(ctx, s.Number); err != nil {
			return o, err
		}
	}
	if approved, o, err := s.consent(ctx); !approved {
		o.Next = o.Next.Within(s.pause())
		return o, err
	}
	if unfinished {
		return pending(s.waitForChecks()), nil
	}
	return s.merge(ctx, pull)
}

// waitForChecks tells the owner only of checks that cannot finish without a person.
func (s *step) waitForChecks() jobs.Next {
	verdict := s.Try.Verdict
	if verdict.Stalled {
		return jobs.Wait(s.pause(), fmt.Sprintf("A check on %s was cancelled or never started, "+
			"which no change to the code would mend. "+
			"Mend the cause and run it again on the forge; the session then goes on by itself.\n%s",
			s.Name(), prose.Quote(prose.Clip(verdict.Detail, 2000))))
	}
	detail := prose.Line(verdict.Detail, 200)
	next := jobs.Poll(s.pause(), fmt.Sprintf("It waits for the checks on %s: %s", s.Name(), detail))
	if time.Since(s.Try.Since) < 2*time.Minute { // after two minutes it is known whether any check will run
		next = next.Within(15 * time.Second)
	}
	return next
}

// judge brings the verdict up to date. The outcome is Pending unless the verdict is against the commit.
func (s *step) judge(ctx context.Context) (Outcome, error) {
	repo := s.target.Repo
	if commands := fmt.Sprintf("%q %q %t", repo.Setup, repo.Test, repo.Network); s.Try.Commands != commands {
		s.Try.Commands, s.Try.Verdict = commands, forge.Verdict{}
	}
	verdict, err := s.lander.Verdict(ctx, s.Change, s.Try.Verdict, time.Now())
	if o := s.outdatedBy(verdict, err); o.Kind == Outdated {
		return o, nil
	}
	if err != nil {
		return Outcome{}, err
	}
	s.Try.Verdict = verdict
	switch verdict.Light {
	case forge.Green, forge.Unchecked:
		s.Try.Since = time.Now()
		return Outcome{}, nil
	case forge.Amber:
		if s.overdue(s.Try.Since) {
			err = refuse("the checks on %s did not finish within limits.checks_seconds:\n%s",
				s.Name(), prose.Quote(verdict.Detail))
		}
		return Outcome{}, err
	default:
	}
	detail := prose.Ends(verdict.Detail, outputBytes)
	err = refuse("the checks on %s failed, so it was not merged:\n%s", s.Name(), prose.Quote(detail))
	return Outcome{Kind: Red, Err: err, Detail: detail}, nil
}

// outdatedBy returns an Outdated outcome if a verdict, or its error, shows that the commit no longer works on a base
// that has moved.
func (s *step) outdatedBy(verdict forge.Verdict, err error) Outcome {
	if conflict, ok := errors.AsType[*fence.ConflictError](err); ok {
		return outdated("it is in conflict with %s over %s",
			s.Change.Base, prose.Line(strings.Join(conflict.Paths, ", "), 300))
	}
	if err != nil || verdict.Light != forge.Red || verdict.Tested == s.checked() {
		return Outcome{}
	}
	detail := prose.Ends(verdict.Detail, outputBytes)
	o := outdated("%s has moved, and the checks on %s failed:\n%s", s.Change.Base, s.Name(), prose.Quote(detail))
	o.Detail = detail
	return o
}

func (s *step) open(ctx context.Context) (Outcome, error) {
	if alone, o, err := s.findExtraCommits(ctx); !alone {
		return o, err
	}
	if cleared, o, err := s.clearPush(ctx); !cleared {
		o.Next = o.Next.Within(s.pause())
		return o, err
	}
	s.Try.Polls = 0
	if err := s.refuseSecrets(ctx); err != nil {
		return Outcome{}, err
	}
	if err := s.push(ctx); err != nil {
		return Outcome{}, err
	}
	s.Pushed = true
	s.job.Kept = fmt.Sprintf("The branch %s is kept, in %s.", s.Change.Branch, s.target.Repo.Name)
	pull, err := s.lander.Open(ctx, s.Change)
	if err != nil {
		return Outcome{}, err
	}
	s.Opened, s.Number, s.URL = true, pull.Number, pull.URL
	s.job.Log(store.CommitEntry, "", fmt.Sprintf("%s is pushed, as %s", s.Change.Commit, s.Name()))
	s.job.Tell(fmt.Sprintf("Session %s pushed %s as %s, and waits for its checks.", s.job.ID, s.commit(), s.Name()))
	return pending(jobs.Again()), nil
}

// findExtraCommits reports whether a merge would bring in the landing's commit alone. Any commit under it that the
// base lacks has not been checked, and must be kept out.
func (s *step) findExtraCommits(ctx context.Context) (alone bool, o Outcome, err error) {
	mirror, err := s.Forges.Mirrors.Fetch(ctx, s.target.Repo)
	if err != nil {
		return false, o, err
	}
	s.Change.Base = cmp.Or(s.Change.Base, mirror.Base)
	head, exists := mirror.Branches[s.Change.Base]
	if !exists {
		return false, outdated("%s no longer has the branch %s", s.target.Repo.Name, s.Change.Base), nil
	}
	alone, err = s.Forges.Mirrors.StandsOn(ctx, s.target.Repo, head, s.Change.Commit)
	if err != nil || alone {
		return alone, o, err
	}
	if s.target.Stack.Carries && !s.Pushed && s.Change.Original == "" {
		o, err = s.carry(ctx, head, "the work under it has merged as other commits")
		return false, o, err
	}
	return false, outdated("%s no longer holds the commit from which the work was cut", s.Change.Base), nil
}

// refuseSecrets stops a commit that holds a secret key from leaving this machine. It does not change the files.
func (s *step) refuseSecrets(ctx context.Context) error {
	secrets := s.Secrets(s.state)
	return s.Forges.Mirrors.Added(ctx, s.target.Repo, s.Change.Commit, func(path, line string) error {
		text := strings.ToValidUTF8(path+"\n"+line, "")
		if prose.Scrub(text, secrets) == text {
			return nil
		}
		return refuse("%s holds a secret key, so nothing was pushed; ask anew without it, "+
			"and replace that key if others have seen it", path)
	})
}
