package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/approval"
	"github.com/ratatoskr/ratatoskr/internal/forge"
	"github.com/ratatoskr/ratatoskr/internal/gate"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/landing"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// land takes the commit that passed the final wave to its base branch.
func (r *run) land(ctx context.Context) (jobs.Next, error) {
	if r.job.Slot { // without which it leaves any worker, for the hub
		r.job.Slot = false
		return jobs.Again(), nil
	}
	if r.Landing == nil || r.Landing.Change.Commit != r.Head {
		return jobs.Again(), r.prepareLanding(ctx)
	}
	l := r.Landing
	// An edit of `merge` holds for a build that is under way, too.
	if l.ByHand, l.Why = r.repo.Merge == "never", ""; r.repo.Merge != "auto" {
		l.Why = "a build in this repository merges only on your word (`merge: approve`)"
	}
	if !l.Opened {
		if cleared, next, err := r.clearPush(ctx); !cleared {
			return next, err
		}
	}
	repo := r.repo
	repo.Test = r.testCommand()
	next, err := r.dock.Land(ctx, r.job, landing.Target{
		Repo:     repo,
		GateOnly: repo.Test == "", // a test command that the build itself brings is no check on it
		Steered:  &r.Steered,
	}, l)
	if l.Opened {
		r.Pushed = l.Change.Commit
	}
	_, refused := errors.AsType[*forge.RefusedError](err)
	switch {
	case l.Merged:
		r.effects = append(r.effects, func(tx *store.Tx) { tx.DropBundles(r.job.Work) })
		return jobs.Done(r.outcome(fmt.Sprintf("Merged into %s of %s, as %.12s (%s)", l.Change.Base, repo.Name, r.Head, l.Name()))), nil
	case l.Ready:
		return jobs.Done(r.outcome(fmt.Sprintf("Ready in %s, and yours to merge (`merge: never`): %s. Checks: %s", repo.Name, l.Name(), l.Try.Verdict.Light))), nil
	case refused && l.Try.Verdict.Light == forge.Red && r.Loops.RedCI < maxReturns && r.Loops.Stalled != r.Head:
		r.Loops.RedCI++
		r.tripped("CI", l.Try.Verdict.Detail)
		r.tell("goes back to work, because the checks on %s failed.", l.Name())
		r.rework("The checks on the pushed commit failed:\n" + prose.Ends(l.Try.Verdict.Detail, outputBytes))
		return r.backToWork(), nil
	case err == nil && next.Ends() && l.Try.Request != nil:
		return r.heedObjection(ctx, *l.Try.Request, next)
	}
	return next, err
}

func (r *run) prepareLanding(ctx context.Context) error {
	var spent store.Cost
	err := r.job.View(ctx, func(tx *store.Tx) (err error) {
		spent, err = tx.SpentOnWork(r.job.Work)
		return err
	})
	if err != nil {
		return err
	}
	changes, err := r.ownChanges(ctx)
	if err != nil {
		return err
	}
	title, body := r.dock.Describe(r.Brief.Goal, r.report(changes, spent))
	r.Landing = &landing.Landing{
		Change:   forge.Change{Branch: r.branch(), Commit: r.Head, Title: title, Body: body, Replaces: r.Pushed},
		Evidence: r.evidence(200), Focus: r.focus(changes),
	}
	if r.Change != "" {
		r.Landing.Evidence += "Not shown below: code has ticked and archived openspec/changes/" + r.Change + ".\n"
	}
	return nil
}

// guarded reports whether a push alone would give a change to this path its
// effect, or a merge would change what agents may do.
func (r *run) guarded(path string) bool {
	under := func(prefix string) bool { return strings.HasPrefix(strings.ToLower(path), prefix) }
	isHandbook := strings.TrimSuffix(r.repo.Name, ".origin") == r.state.Handbook || r.repo.URL == r.state.Handbook
	return gate.IsCI(path) || under("inventory/skills-register.yml") ||
		isHandbook && slices.ContainsFunc([]string{"docs/agents", "docs/roles", "skills"}, under)
}

// clearPush reports whether the commit may leave this machine.
func (r *run) clearPush(ctx context.Context) (bool, jobs.Next, error) {
	changes, err := r.mirrors.Changes(ctx, r.repo, r.Base, r.Head)
	var paths []string
	for _, change := range changes {
		if r.guarded(change.Path) {
			paths = append(paths, change.Path)
		}
	}
	if err != nil || len(paths) == 0 {
		return err == nil, jobs.Next{}, err
	}
	diff, err := r.mirrors.Patch(ctx, r.repo, r.Head, paths...)
	if err != nil {
		return false, jobs.Next{}, err
	}
	request := approval.Request{
		Kind:   store.ToPush,
		Action: fmt.Sprintf("Commit %s will be pushed to %s as the branch %s.", r.Head, r.repo.Name, r.branch()),
		Detail: "You are asked first because it changes CI configuration, or the handbook's definitions or skills:\n" + prose.Quote(prose.Fenced("diff", prose.Clip(diff, outputBytes))),
	}
	approved, next, err := approval.Await(ctx, r.job, r.state.Config, request)
	if err == nil && next.Ends() {
		next, err = r.heedObjection(ctx, request, next)
	}
	return approved, next, err
}

// heedObjection makes a correction of the reason for a no, which sends the build
// back to work. With no reason, or one that rework has not met, it ends.
func (r *run) heedObjection(ctx context.Context, request approval.Request, end jobs.Next) (jobs.Next, error) {
	reason, err := approval.Objection(ctx, r.job, request)
	if err != nil || reason == "" {
		return end, err
	}
	if r.Loops.Stalled == r.Head {
		return end, fmt.Errorf("it went back to work, and nothing was changed for the owner's reason:\n%s", prose.Quote(reason))
	}
	r.tell("goes back to work on the owner's word.")
	return jobs.Again().Then(func(tx *store.Tx) error {
		tx.Steer(r.job.Session, r.state.Owner, reason)
		return nil
	}), nil
}
