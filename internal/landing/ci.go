package landing

import (
	"cmp"
	"context"

	"github.com/ratatoskr/ratatoskr/internal/forge"
	"github.com/ratatoskr/ratatoskr/internal/gate"
	"github.com/ratatoskr/ratatoskr/internal/project"
	"github.com/ratatoskr/ratatoskr/internal/workspace"
)

// check is the CI of plain git: the target's gate on the merged tree, and then its
// tests against the base's, as a build's regression gate judges them.
func (v *voyage) check(ctx context.Context, merge forge.Trial) (forge.Light, string, error) {
	if v.target.Gate != nil {
		if complaint := v.target.Gate(merge.Dir); complaint != nil {
			return forge.Red, complaint.Error(), nil //nolint:nilerr // the check ran, and is red
		}
	}
	_, test := project.Detect(merge.Dir)
	test = cmp.Or(v.target.Repo.Test, test)
	if test == "" || v.target.GateOnly {
		if v.target.GateIsCheck {
			return forge.Green, "the handbook's gate passed", nil
		}
		return forge.Unchecked, "there is no test command", nil
	}

	result, err := v.Workspaces.Regression(ctx, workspace.Comparison{
		Checkout: workspace.Checkout{Repo: v.target.Repo, Commit: merge.Commit, Dir: merge.Dir},
		Base:     merge.Base, Test: test, TestsMayGo: true,
	})
	switch {
	case err != nil:
		return "", "", refuse("the tests of %s could not run: %v", v.target.Repo.Name, err)
	case result.Status != gate.Pass:
		return forge.Red, result.Detail, nil
	}
	return forge.Green, result.Detail, nil
}
