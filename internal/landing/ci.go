package landing

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/fence/sandbox"
	"github.com/ratatoskr/ratatoskr/internal/forge"
	"github.com/ratatoskr/ratatoskr/internal/home"
)

// check is the CI of plain git: the target's gate, then the repository's set-up
// and test commands in the sandbox, on a checkout of the merged tree.
func (v *voyage) check(ctx context.Context, dir string) (forge.Light, string, error) {
	light, detail := forge.Unchecked, "there is no test command"
	if v.target.Gate != nil {
		if complaint := v.target.Gate(dir); complaint != nil {
			return forge.Red, complaint.Error(), nil //nolint:nilerr // the check ran, and is red
		}
		light, detail = forge.Green, "the handbook's gate passed"
	}
	repo := v.target.Repo
	setup, test := fence.Detect(dir)
	if setup, test = cmp.Or(repo.Setup, setup), cmp.Or(repo.Test, test); test == "" || v.target.GateOnly {
		return light, detail, nil
	}

	box, err := sandbox.Choose(ctx, v.state.Sandbox)
	if err != nil {
		return "", "", refuse("the tests of %s could not run: %v", repo.Name, err)
	}
	command := sandbox.Command{
		Dir: dir, Cache: filepath.Join(v.state.Dir, "cache", repo.Name),
		ReadOnly: []string{v.Forges.Mirrors.Dir(repo)}, Hidden: []string{v.state.Dir},
		Timeout: time.Duration(v.state.Limits.ChecksSeconds) * time.Second,
	}
	if key, err := home.OwnerKeyPath(); err == nil {
		command.Hidden = append(command.Hidden, filepath.Dir(key))
	}
	if err := os.MkdirAll(command.Cache, 0o700); err != nil {
		return "", "", err
	}
	for i, script := range []string{setup, test} {
		if script == "" {
			continue
		}
		command.Script, command.Network = script, i == 0 || repo.Network
		result, err := box.Run(ctx, command)
		switch {
		case err != nil:
			return "", "", refuse("`%s` could not run in the sandbox (%s): %v", script, box.Name(), err)
		case result.TimedOut:
			return forge.Red, fmt.Sprintf("`%s` did not end within limits.checks_seconds.\n%s", script, result.Output), nil
		case result.Exit != 0:
			return forge.Red, fmt.Sprintf("`%s` exited with %d.\n%s", script, result.Exit, result.Output), nil
		}
	}
	return forge.Green, fmt.Sprintf("`%s` passed (sandbox: %s)", test, box.Name()), nil
}
