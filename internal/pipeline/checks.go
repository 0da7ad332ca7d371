package pipeline

import (
	"context"
	"os"
	"slices"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
	"github.com/ratatoskr/ratatoskr/internal/workspace"
)

// check is the result of running one of a plan's commands.
type check struct {
	script string
	passed bool
	report string // how it ended, and what it printed
}

// runChecks runs every script on a clean checkout of a commit, and also returns the evidence files that the scripts
// leave. The repository's test command is not run again on a tree that has already passed it.
func (s *step) runChecks(
	ctx context.Context, b build.Build, commit string, scripts []string,
) (checks []check, left []workspace.Evidence, err error) {
	checkout, test := s.source.checkout(ctx, b, commit), s.testCommand(b)
	cache, limit, runTests := workspace.ForGates, workspace.CommandTimeout, s.workspaces.TestOnce
	if commit == b.Base { // on the base, a check only informs the reviewer
		cache, limit, runTests = workspace.ForAgents, time.Minute, s.workspaces.TestBase
	}
	if slices.Contains(scripts, test) {
		tested, err := runTests(ctx, checkout, test)
		if err != nil {
			return nil, nil, err
		}
		checks = append(checks, check{test, tested.Passed, tested.Output})
	}
	if len(checks) == len(scripts) {
		return checks, nil, nil
	}
	runAll := func(shell *workspace.Shell) error {
		for _, script := range scripts {
			if script == test {
				continue
			}
			ran, err := shell.Run(ctx, script, limit)
			if err != nil {
				return err
			}
			checks = append(checks, check{script, ran.Passed(), ran.String()})
		}
		return nil
	}
	err = s.workspaces.Run(ctx, checkout, cache, func(shell *workspace.Shell, _ *os.Root) (err error) {
		left, err = shell.WithEvidence(runAll)
		return err
	})
	return checks, left, err
}
