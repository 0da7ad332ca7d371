package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/gate"
	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// reportBytes is how much of a test run is kept when each test's result is needed.
const reportBytes = 32 << 20

// Comparison is a commit whose tests are to be held against those of a base.
type Comparison struct {
	Checkout
	Base string
	Test string // the command
	// TestsMayGo says that tests which pass on the base may be gone from the commit.
	TestsMayGo bool
}

// Regression compares the commit's tests with the base's, one by one where their
// output allows. A failure is tried twice more: as the owner would run it, for an
// output that people can read, and for the second opinion on each test.
func (w *Workspaces) Regression(ctx context.Context, c Comparison) (gate.Result, error) {
	var failed error
	runOn := func(commit, script string) (tests gate.Run, output string) {
		if failed == nil {
			tests, output, failed = w.runTests(ctx, Checkout{c.Repo, commit, c.Dir}, script)
		}
		return tests, output
	}
	verbose := gate.Verbose(c.Test)
	first, _ := runOn(c.Commit, verbose)
	base, _ := runOn(c.Base, verbose)
	res := gate.Result{Status: gate.Pass, Detail: fmt.Sprintf("`%s` passed in a clean checkout.", c.Test)}
	if !first.Passed {
		plain, output := runOn(c.Commit, c.Test)
		if plain.Passed {
			return gate.Result{Status: gate.Pass, Detail: fmt.Sprintf("Flaky: `%s` failed, and then passed.", c.Test)}, failed
		}
		second := plain
		if !base.Passed && verbose != c.Test {
			second, _ = runOn(c.Commit, verbose)
		}
		res = gate.Regression(base, first, second)
		if res.Status != gate.Pass {
			res.Detail += "\n" + prose.Ends(output, outputBytes)
		}
		return res, failed
	}
	if gone := gate.Vanished(base, first); len(gone) > 0 {
		res.Detail += " These passed on the base, and no longer run: " + prose.Line(strings.Join(gone, ", "), 2000)
		if !c.TestsMayGo {
			res.Status = gate.Fail
		}
	}
	return res, failed
}

// runTests counts a set-up that fails as a run that fails.
func (w *Workspaces) runTests(ctx context.Context, c Checkout, script string) (tests gate.Run, output string, err error) {
	err = w.Run(ctx, c, ForGates, func(shell *Shell, root *os.Root) error {
		shell.command.MaxOutput = reportBytes
		ran, err := shell.Run(ctx, script, 0)
		tests, output = gate.Run{Passed: ran.Passed(), Tests: gate.ParseTests(ran.Output, root.FS())}, ran.String()
		return err
	})
	if setUp, ok := errors.AsType[*SetUpError](err); ok {
		return gate.Run{}, setUp.Reason, nil
	}
	return tests, output, err
}
