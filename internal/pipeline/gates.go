package pipeline

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/landing"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/gate"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/plan"
	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// reportBytes is how much of a test run is kept when each test's result is needed.
const reportBytes = 32 << 20

// filesBytes bounds the changed files, old and new, which the gates hold all at once.
const filesBytes = 64 << 20

func result(status gate.Status, format string, args ...any) gate.Result {
	return gate.Result{Status: status, Detail: fmt.Sprintf(format, args...)}
}

func (r *run) files(ctx context.Context, changes []fence.Change) ([]gate.File, error) {
	files := make([]gate.File, len(changes))
	size := 0
	for i, c := range changes {
		files[i] = gate.File{Path: c.Path, Added: c.IsNew(), Deleted: c.IsDeleted()}
		var err error
		if files[i].Old, files[i].New, err = r.mirrors.Contents(ctx, r.repo, c); err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", c.Path, err)
		}
		if size += len(files[i].Old) + len(files[i].New); size > filesBytes {
			return nil, fmt.Errorf("the changed files are over %d MiB in all, which is more than the gates read; leave large files out", filesBytes>>20)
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

// allPass runs every script, so that a waiver is for failures that the owner has seen.
func (r *run) allPass(ctx context.Context, scripts []string) (gate.Result, error) {
	var failures []string
	fault, err := r.inCleanShell(ctx, r.Head, func(shell *landing.Shell, _ *os.Root) error {
		for _, script := range scripts {
			ran, err := shell.Run(ctx, script, checkTimeout)
			if err != nil {
				return err
			}
			if !ran.Passed() {
				failures = append(failures, ran.String())
			}
		}
		return nil
	})
	if fault == "" && len(failures) == 0 {
		return result(gate.Pass, "Passed in a clean checkout: `%s`.", prose.Line(strings.Join(scripts, "`, `"), 1000)), err
	}
	for i := range failures {
		failures[i] = ends(failures[i], max(outputBytes/len(failures), 400))
	}
	return result(gate.Fail, "In a clean checkout, %s%s", fault, strings.Join(failures, "\n")), err
}

// inCleanShell runs fn on a clean checkout that is set up, with the gates' own
// cache, or else says what is wrong with the set-up.
func (r *run) inCleanShell(ctx context.Context, commit string, fn func(*landing.Shell, *os.Root) error) (fault string, err error) {
	err = r.inCheckout(ctx, commit, func(root *os.Root) error {
		shell, err := r.dock.Shell(ctx, r.repo, root.Name(), landing.ForGates)
		if err != nil {
			return err
		}
		if fault, err = r.setUpCleanly(ctx, shell, commit, root.Name()); fault != "" || err != nil {
			return err
		}
		return fn(shell, root)
	})
	return fault, err
}

// setUpCleanly also finds a set-up that rewrites what is to be checked, as a
// manifest's install script can.
func (r *run) setUpCleanly(ctx context.Context, shell *landing.Shell, commit, dir string) (fault string, err error) {
	if shell.SetUpCommand() == "" {
		return "", nil
	}
	ran, err := shell.SetUp(ctx)
	if err != nil || !ran.Passed() {
		return ends(ran.String(), outputBytes), err
	}
	altered, err := r.mirrors.Altered(ctx, r.repo, commit, dir)
	altered = slices.DeleteFunc(altered, func(path string) bool {
		return plan.IsManifest(path) || plan.Todo{}.Scope(r.repo.Generated).Allows(path)
	})
	if len(altered) > 0 {
		fault = fmt.Sprintf("the set-up changes %s, so what would be checked is not the commit. If that is meant, the owner can list it under `generated`.", prose.Line(strings.Join(altered, ", "), 500))
	}
	return fault, err
}

// regression compares the commit's tests with the base's, one by one where their
// output allows. A failure is tried twice more: as the owner would run it, for an
// output that people can read, and for the second opinion on each test.
func (r *run) regression(ctx context.Context, _ []fence.Change) (gate.Result, error) {
	test := r.testCommand()
	if test == "" {
		return result(gate.Inert, "The base has no test command."), nil
	}
	var failed error
	runOn := func(commit, script string) (tests gate.Run, output string) {
		if failed == nil {
			tests, output, failed = r.runTests(ctx, commit, script)
		}
		return tests, output
	}
	first, _ := runOn(r.Head, gate.Verbose(test))
	base, _ := runOn(r.Base, gate.Verbose(test))
	res := result(gate.Pass, "`%s` passed in a clean checkout.", test)
	if !first.Passed {
		plain, output := runOn(r.Head, test)
		if res = result(gate.Pass, "Flaky: `%s` failed, and then passed.", test); !plain.Passed {
			second := plain
			if !base.Passed && gate.Verbose(test) != test {
				second, _ = runOn(r.Head, gate.Verbose(test))
			}
			if res = gate.Regression(base, first, second); res.Status != gate.Pass {
				res.Detail += "\n" + ends(output, outputBytes)
			}
			return res, failed
		}
	}
	if gone := gate.Vanished(base, first); len(gone) > 0 && first.Passed {
		res.Detail += " These passed on the base, and no longer run: " + prose.Line(strings.Join(gone, ", "), 2000)
		if len(r.Plan.TestChanges) == 0 {
			res.Status = gate.Fail
		}
	}
	return res, failed
}

func (r *run) runTests(ctx context.Context, commit, script string) (tests gate.Run, output string, err error) {
	fault, err := r.inCleanShell(ctx, commit, func(shell *landing.Shell, root *os.Root) error {
		shell.MaxOutput = reportBytes
		ran, err := shell.Run(ctx, script, 0)
		tests, output = gate.Run{Passed: ran.Passed(), Tests: gate.ParseTests(ran.Output, root.FS())}, ran.String()
		return err
	})
	return tests, fault + output, err
}
