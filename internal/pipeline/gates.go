package pipeline

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/landing"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/gate"
	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// reportBytes is how much of a test run is kept when each test's result is needed.
const reportBytes = 32 << 20

func result(status gate.Status, format string, args ...any) gate.Result {
	return gate.Result{Status: status, Detail: fmt.Sprintf(format, args...)}
}

func (r *run) files(ctx context.Context, changes []fence.Change) ([]gate.File, error) {
	files := make([]gate.File, len(changes))
	for i, c := range changes {
		files[i] = gate.File{Path: c.Path, Added: c.IsNew(), Deleted: c.IsDeleted()}
		var err error
		if files[i].Old, files[i].New, err = r.mirrors.Contents(ctx, r.repo, c); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func (r *run) testIntegrity(ctx context.Context, changes []fence.Change) (gate.Result, error) {
	files, err := r.files(ctx, changes)
	var excused []string
	for _, change := range r.Plan.TestChanges {
		excused = append(excused, change.File)
	}
	return gate.TestIntegrity(files, excused, r.testCommand()), err
}

func (r *run) imports(ctx context.Context, changes []fence.Change) (res gate.Result, err error) {
	files, err := r.files(ctx, changes)
	if err != nil {
		return res, err
	}
	err = r.inCheckout(ctx, r.Head, func(root *os.Root) error {
		res = gate.Imports(files, root.FS())
		return nil
	})
	return res, err
}

func (r *run) planCompliance(ctx context.Context, changes []fence.Change) (gate.Result, error) {
	outside, err := r.outside(ctx, changes, r.Plan.Scope(r.repo.Generated))
	if err != nil || len(outside) > 0 {
		return result(gate.Fail, "These changes are outside the plan's files:\n%s", prose.Clip(bullets(outside, 300), outputBytes)), err
	}
	res, err := r.allPass(ctx, r.checks())
	if res.Status == gate.Pass {
		res.Detail = fmt.Sprintf("%s changed, all declared. %s", prose.Count(len(changes), "file"), res.Detail)
	}
	return res, err
}

func (r *run) qa(ctx context.Context, _ []fence.Change) (gate.Result, error) {
	if len(r.Plan.QA) == 0 {
		return result(gate.Inert, "The plan has no end-to-end commands."), nil
	}
	return r.allPass(ctx, r.Plan.QA)
}

func (r *run) allPass(ctx context.Context, scripts []string) (res gate.Result, err error) {
	err = r.inCleanShell(ctx, r.Head, func(shell *landing.Shell, _ *os.Root, ran landing.Ran) (err error) {
		for i := 0; i < len(scripts) && err == nil && ran.Passed(); i++ {
			ran, err = shell.Run(ctx, scripts[i], checkTimeout)
		}
		if res = result(gate.Fail, "In a clean checkout, %s", ends(ran.String(), outputBytes)); ran.Passed() {
			res = result(gate.Pass, "Passed in a clean checkout: `%s`.", prose.Line(strings.Join(scripts, "`, `"), 1000))
		}
		return err
	})
	return res, err
}

// inCleanShell runs fn on a clean checkout, with how its set-up went. The cache
// is the gates' own.
func (r *run) inCleanShell(ctx context.Context, commit string, fn func(*landing.Shell, *os.Root, landing.Ran) error) error {
	return r.inCheckout(ctx, commit, func(root *os.Root) error {
		shell, err := r.dock.Shell(ctx, r.repo, root.Name(), landing.ForGates)
		if err != nil {
			return err
		}
		setUp, err := shell.SetUp(ctx)
		if err != nil {
			return err
		}
		return fn(shell, root, setUp)
	})
}

// regression asks no more than it must: whether the tests pass, whether they fail
// twice, whether the base is green, and only then which tests fail on each.
func (r *run) regression(ctx context.Context, _ []fence.Change) (gate.Result, error) {
	test := r.testCommand()
	if test == "" {
		return result(gate.Inert, "The base has no test command."), nil
	}
	_, failure, err := r.runTests(ctx, r.Head, test)
	if err != nil || failure.Passed() {
		return result(gate.Pass, "`%s` passed in a clean checkout.", test), err
	}
	var runs [3]gate.Run
	for i, commit := range []string{r.Head, r.Base, r.Head} {
		if runs[i], _, err = r.runTests(ctx, commit, gate.Verbose(test)); err != nil {
			return gate.Result{}, err
		}
		if runs[i].Passed && commit == r.Head {
			return result(gate.Pass, "Flaky: `%s` failed, and then passed.", test), nil
		}
		if runs[i].Passed {
			break
		}
	}
	res := gate.Regression(runs[1], runs[0], runs[2])
	if res.Status != gate.Pass {
		res.Detail += "\n" + ends(failure.String(), outputBytes)
	}
	return res, nil
}

func (r *run) runTests(ctx context.Context, commit, script string) (tests gate.Run, ran landing.Ran, err error) {
	err = r.inCleanShell(ctx, commit, func(shell *landing.Shell, root *os.Root, setUp landing.Ran) (err error) {
		if ran = setUp; !ran.Passed() {
			return nil
		}
		shell.MaxOutput = reportBytes
		ran, err = shell.Run(ctx, script, 0)
		tests = gate.Run{Passed: ran.Passed(), Tests: gate.ParseTests(ran.Output, root.FS())}
		return err
	})
	return tests, ran, err
}
