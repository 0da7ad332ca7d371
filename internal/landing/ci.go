package landing

import (
	"cmp"
	"context"

	"github.com/ratatoskr/ratatoskr/internal/forge"
	"github.com/ratatoskr/ratatoskr/internal/gate"
	"github.com/ratatoskr/ratatoskr/internal/project"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/workspace"
)

// check judges a merged tree. It runs the target's gate, and then compares the tree's tests with the base's, as a
// build's regression gate does. Plain git has no other CI.
func (s *step) check(ctx context.Context, merge forge.Trial) (forge.Light, string, error) {
	if s.target.Gate != nil {
		if complaint := s.target.Gate(merge.Dir); complaint != nil {
			return forge.Red, complaint.Error(), nil //nolint:nilerr // the check ran, and is red
		}
	}
	_, test := project.Detect(merge.Dir)
	test = cmp.Or(s.target.Repo.Test, test)
	if test == "" || s.target.GateOnly || merge.Extra && !s.target.Retest {
		if s.target.GateIsCheck {
			return forge.Green, "the handbook's gate passed", nil
		}
		return forge.Unchecked, "there is no test command", nil
	}

	result, err := s.Workspaces.Regression(ctx, workspace.Comparison{
		Checkout: workspace.Checkout{
			Repo: s.target.Repo, Commit: merge.Commit, Dir: merge.Dir, Approved: s.target.Allowed,
			Progress: s.job.ShowOutput(ctx),
		},
		Base: merge.Base, Test: test, MayGo: func(string) bool { return true },
	})
	if err != nil {
		return "", "", refuse("the tests of %s could not run: %v", s.target.Repo.Name, err)
	}
	switch result.Status {
	case gate.Pass:
		return forge.Green, result.Detail, nil
	case gate.Fail:
		return forge.Red, result.Detail, nil
	case gate.Inert:
		return forge.Unchecked, result.Detail, nil
	default:
		return "", "", refuse("the checks on %s could not judge it, so it was not merged:\n%s",
			s.Name(), prose.Quote(result.Detail))
	}
}
