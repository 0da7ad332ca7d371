package landing

import (
	"cmp"
	"context"
	"fmt"

	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/forge"
)

// check is the CI of plain git: the target's gate, then the repository's set-up
// and test commands in the sandbox, on a checkout of the merged tree.
func (v *voyage) check(ctx context.Context, dir string) (forge.Light, string, error) {
	if v.target.Gate != nil {
		if complaint := v.target.Gate(dir); complaint != nil {
			return forge.Red, complaint.Error(), nil //nolint:nilerr // the check ran, and is red
		}
	}
	_, test := fence.Detect(dir)
	if test = cmp.Or(v.target.Repo.Test, test); test == "" || v.target.GateOnly {
		if v.target.GateIsCheck {
			return forge.Green, "the handbook's gate passed", nil
		}
		return forge.Unchecked, "there is no test command", nil
	}

	shell, err := v.Shell(ctx, v.target.Repo, dir, ForGates)
	var ran Ran
	if err == nil {
		ran, err = shell.SetUp(ctx)
	}
	if err == nil && ran.Passed() {
		ran, err = shell.Run(ctx, test, 0)
	}
	switch {
	case err != nil:
		return "", "", refuse("the tests of %s could not run: %v", v.target.Repo.Name, err)
	case !ran.Passed():
		return forge.Red, ran.String(), nil
	}
	return forge.Green, fmt.Sprintf("`%s` passed (sandbox: %s)", test, shell.Sandbox()), nil
}
