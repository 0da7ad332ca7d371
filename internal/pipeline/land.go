package pipeline

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/forge"
	"github.com/ratatoskr/ratatoskr/internal/gate"
	"github.com/ratatoskr/ratatoskr/internal/landing"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// land takes the commit that has passed every gate one step towards its base branch.
func (s *step) land(ctx context.Context, b build.Build) (build.Outcome, error) {
	if !b.Cleared() {
		return nil, errors.New("not every gate is open for the commit")
	}
	if b.Pull != 0 && b.Pushed != "" && !b.Prepared() { // a person may have merged the pull request during the rework
		earlier := landing.Landing{Change: forge.Change{Branch: s.source.branch(), Commit: b.Pushed}, Number: b.Pull}
		state, err := s.landings.Look(ctx, s.source.repo, earlier)
		if err != nil {
			return nil, s.forgeTrouble(err)
		}
		if state == forge.Merged {
			return build.Overtaken{Landing: earlier, Kept: s.job.Kept}, nil
		}
	}
	l, err := s.landingOf(ctx, b)
	if err != nil {
		return nil, err
	}
	// An edit of the `merge` setting also applies to a build that is under way.
	repo := s.source.repo
	l.ByHand, l.Why = repo.Merge == "never", b.WhyAsk(repo.Merge)
	repo.Test = s.testCommand(b)
	regression, _ := b.Gate(build.RegressionGate)
	target := landing.Target{
		Repo:     repo,
		GateOnly: repo.Test == "", // a test command that the build itself adds cannot vouch for the build
		Retest:   regression.Status == gate.Pass,
		Allowed:  b.Allowed,
		Steered:  &b.Steered,
		Listen:   s.listen,
	}
	if !l.Opened {
		lowers, err := s.lowers(ctx, b)
		if err != nil {
			return nil, err
		}
		target.Stack = b.StackOn(lowers)
		if target.Guarded, err = s.guardedPaths(ctx, b); err != nil {
			return nil, err
		}
	}

	l, outcome, err := s.landings.Land(ctx, s.job, target, l)
	if err != nil { // the landing's progress is kept despite the error
		return nil, cmp.Or(s.journal.apply(ctx, build.Landed{Landing: l}), err)
	}
	return build.Landed{Landing: l, Outcome: outcome, Repo: repo.Name}, nil
}

// landingOf returns the landing of the build's commit, with its evidence.
func (s *step) landingOf(ctx context.Context, b build.Build) (l landing.Landing, err error) {
	if b.Prepared() {
		return *b.Landing, nil
	}
	var spent store.Cost
	err = s.job.View(ctx, func(tx *store.Tx) (err error) {
		spent, err = tx.SpentOnWork(s.job.Work)
		return err
	})
	if err != nil {
		return l, err
	}
	changes, err := s.source.changes(ctx, b)
	if err != nil {
		return l, err
	}
	added, err := s.workspaces.NewPackages(ctx, s.source.repo, b.Base, b.Head)
	if err != nil {
		return l, err
	}
	facts := build.Facts{Changed: pathsOf(changes), Packages: added.String(), Spent: spent}
	title, body := s.landings.Describe(b.Brief.Title(), b.PullRequest(facts))
	return landing.Landing{
		Change: forge.Change{Branch: s.source.branch(), Commit: b.Head, Title: title, Body: body, Replaces: b.Pushed},
		Lead:   b.Summary(facts, title), Focus: s.source.focus(changes), Shown: b.Shown, Files: b.ViewFiles(),
	}, nil
}

// guardedPaths lists the changed paths that take effect as soon as they are pushed, or whose merge would change what
// agents may do.
func (s *step) guardedPaths(ctx context.Context, b build.Build) ([]string, error) {
	repo := s.source.repo
	prefixes := []string{"inventory/skills-register.yml"}
	if strings.TrimSuffix(repo.Name, ".origin") == s.state.Handbook || repo.URL == s.state.Handbook {
		prefixes = append(prefixes, "docs/agents", "docs/roles", "skills")
	}
	changes, err := s.source.mirrors.Changes(ctx, repo, b.Base, b.Head)
	return slices.DeleteFunc(pathsOf(changes), func(path string) bool {
		under := func(prefix string) bool { return strings.HasPrefix(strings.ToLower(path), prefix) }
		return !gate.IsCI(path) && !slices.ContainsFunc(prefixes, under)
	}), err
}
