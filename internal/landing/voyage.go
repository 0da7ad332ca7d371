package landing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/approval"
	"github.com/ratatoskr/ratatoskr/internal/forge"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

const (
	maxMerges = 10
	diffBytes = 6 << 10 // of the diff that a request shows
)

// voyage is one step of a landing.
type voyage struct {
	*Dock
	*Landing
	job    *jobs.Job
	state  *home.State
	target Target
	lander forge.Lander
}

func refuse(format string, args ...any) error {
	return &forge.RefusedError{Reason: fmt.Sprintf(format, args...)}
}

func (v *voyage) commit() string { return prose.Head(v.Change.Commit, 12) }

func (v *voyage) overdue(since time.Time) bool {
	return time.Since(since) > time.Duration(v.state.Limits.ChecksSeconds)*time.Second
}

func (v *voyage) advance(ctx context.Context) (next jobs.Next, err error) {
	if v.target.Repo, err = v.Forges.Upstream(ctx, v.target.Repo); err != nil {
		return next, err
	}
	if v.lander, err = v.Forges.Lander(ctx, v.target.Repo, v.check); err != nil {
		return next, err
	}
	if !v.Opened {
		return v.open(ctx)
	}
	// Landings that tested at once would each undo the others' work by merging.
	turn, _ := v.turns.LoadOrStore(v.target.Repo.Name, make(chan struct{}, 1))
	select {
	case turn.(chan struct{}) <- struct{}{}:
		defer func() { <-turn.(chan struct{}) }()
	case <-ctx.Done():
		return next, ctx.Err()
	}
	if commands := fmt.Sprintf("%q %q %t", v.target.Repo.Setup, v.target.Repo.Test, v.target.Repo.Network); v.Try.Commands != commands {
		v.Try.Commands, v.Try.Verdict = commands, forge.Verdict{}
	}
	pull, err := v.lander.Pull(ctx, v.Change, v.Number)
	switch {
	case err != nil:
		return next, err
	case pull.State == forge.Merged:
		return next, v.cleanUp(ctx)
	case pull.State == forge.Closed:
		return jobs.Stopped(fmt.Sprintf("Not merged (%s): %s was closed by hand, or merged with other content or into another branch.", v.job.Title, v.Name())), nil
	case pull.Head != v.Change.Commit:
		return next, forge.ErrHeadMoved
	}

	verdict, err := v.lander.Verdict(ctx, v.Change, v.Try.Verdict, time.Now())
	if err != nil {
		return next, err
	}
	v.Try.Verdict = verdict
	switch verdict.Light {
	case forge.Green, forge.Unchecked:
		v.Try.Since = time.Now()
	case forge.Amber:
		if v.overdue(v.Try.Since) {
			return next, refuse("the checks on %s did not finish within limits.checks_seconds:\n%s", v.Name(), prose.Quote(verdict.Detail))
		}
	default:
		return next, refuse("the checks on %s failed, so it was not merged:\n%s", v.Name(), prose.Quote(prose.Clip(verdict.Detail, 8<<10)))
	}

	if v.Ready = v.ByHand && verdict.Light != forge.Amber; v.Ready {
		return next, nil
	}
	if approved, next, err := v.consent(ctx); !approved {
		return next.Within(v.Try.pause()), err
	}
	if verdict.Light == forge.Amber {
		return jobs.Poll(v.Try.pause(), fmt.Sprintf("It waits for the checks on %s: %s", v.Name(), prose.Line(verdict.Detail, 200))), nil
	}
	return v.merge(ctx)
}

func (v *voyage) open(ctx context.Context) (next jobs.Next, err error) {
	if err := v.refuseStowaways(ctx); err != nil {
		return next, err
	}
	if err := v.refuseSecrets(ctx); err != nil {
		return next, err
	}
	if err := v.lander.Push(ctx, v.Change); err != nil {
		return next, err
	}
	v.job.Kept = fmt.Sprintf("The branch %s is kept, in %s.", v.Change.Branch, v.target.Repo.Name)
	pull, err := v.lander.Open(ctx, v.Change)
	if err != nil {
		return next, err
	}
	v.Opened, v.Number, v.URL = true, pull.Number, pull.URL
	return jobs.Again().Telling(fmt.Sprintf("Session %s pushed %s as %s, and waits for its checks.", v.job.ID, v.commit(), v.Name())), nil
}

// refuseStowaways keeps out commits that nobody has checked: those under ours
// that the base does not have, or no longer.
func (v *voyage) refuseStowaways(ctx context.Context) error {
	mirror, err := v.Forges.Mirrors.Fetch(ctx, v.target.Repo)
	if err != nil {
		return err
	}
	v.Change.Base = cmp.Or(v.Change.Base, mirror.Base)
	head, ok := mirror.Branches[v.Change.Base]
	if ok {
		if ok, err = v.Forges.Mirrors.StandsOn(ctx, v.target.Repo, head, v.Change.Commit); err != nil {
			return err
		}
	}
	if !ok {
		return refuse("%s of %s no longer holds the commit from which this work was cut, and a merge would bring that back; ask anew", v.Change.Base, v.target.Repo.Name)
	}
	return nil
}

// refuseSecrets keeps a commit that holds a key on this machine, and leaves its
// files as they are.
func (v *voyage) refuseSecrets(ctx context.Context) error {
	secrets := v.Secrets(v.state)
	return v.Forges.Mirrors.Added(ctx, v.target.Repo, v.Change.Commit, func(path, line string) error {
		if line = strings.ToValidUTF8(path+"\n"+line, ""); prose.Scrub(line, secrets) != line {
			return refuse("%s holds a secret key, so nothing was pushed; ask anew without it, and replace that key if others have seen it", path)
		}
		return nil
	})
}

// consent reports whether nothing is wanted from the owner, or no longer. It
// asks only once the checks have spoken, so that a yes is to what was checked.
func (v *voyage) consent(ctx context.Context) (bool, jobs.Next, error) {
	why := v.Why
	if why == "" && v.Try.Verdict.Light == forge.Unchecked {
		why = "the repository has no checks"
	}
	if v.Try.Request == nil {
		if why == "" || v.Agreed || v.Try.Verdict.Light == forge.Amber {
			return true, jobs.Next{}, nil
		}
		diff, err := v.Forges.Mirrors.Patch(ctx, v.target.Repo, v.Change.Commit, v.Focus...)
		if err != nil {
			return false, jobs.Next{}, err
		}
		v.Try.Polls = 0
		v.Try.Request = &approval.Request{
			Kind:   store.ToMerge,
			Action: fmt.Sprintf("Commit %s, of %s, will be merged into %s of %s.", v.Change.Commit, v.Name(), v.Change.Base, v.target.Repo.Name),
			Detail: fmt.Sprintf("You are asked because %s. Checks: %s\n%s", why, prose.Line(v.Try.Verdict.Detail, 200),
				prose.Quote(v.Change.Title+"\n"+v.Evidence+prose.Fenced("diff", prose.Clip(diff, diffBytes)))),
		}
	}
	return approval.Await(ctx, v.job, v.state.Config, *v.Try.Request)
}

func (v *voyage) merge(ctx context.Context) (jobs.Next, error) {
	if heeded := v.target.Steered; heeded != nil { // the checks took time
		if steering, err := v.job.Steering(ctx); err != nil || len(steering) > *heeded {
			return jobs.Again(), err
		}
	}
	// A stop that cut a merge short would leave its outcome unknown.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Minute)
	defer cancel()
	if err := v.refuseStowaways(ctx); err != nil {
		return jobs.Next{}, err
	}
	err := v.lander.Merge(ctx, v.Change, v.Number, v.Try.Verdict)
	if errors.Is(err, forge.ErrBaseMoved) {
		if v.Try.Merges++; v.Try.Merges == maxMerges {
			return jobs.Next{}, refuse("the base of %s moved before each of %d tries to merge %s; try again when it is quieter", v.target.Repo.Name, maxMerges, v.Name())
		}
		return jobs.Poll(time.Second, "The base has moved, so it is checked again."), nil
	}
	if err != nil {
		return jobs.Next{}, err
	}
	return jobs.Next{}, v.cleanUp(ctx)
}

// cleanUp follows a confirmed merge. What it cannot remove is merged, and does no harm.
func (v *voyage) cleanUp(ctx context.Context) error {
	v.Merged, v.job.Kept = true, ""
	err := errors.Join(
		v.lander.DeleteBranch(ctx, v.Change),
		v.Forges.Mirrors.Discard(ctx, v.target.Repo, v.Change.Branch, workdir(v.state.Config, v.job)),
	)
	if err != nil {
		v.Log.Warn("a merged branch was not removed", "branch", v.Change.Branch, "err", err)
	}
	return v.job.Update(ctx, func(tx *store.Tx) error {
		tx.VoidApprovals(v.job.ID) // a merge by hand settles its request
		tx.Log(store.Entry{Stream: v.job.Stream(), Kind: "merged", Cause: v.job.Origin.Cause(),
			Text: fmt.Sprintf("%s of %s; checks: %s", v.Change.Commit, v.Name(), v.Try.Verdict.Light)})
		return nil
	})
}
