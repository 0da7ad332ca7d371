package workspace

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/gate"
)

// Comparison is a commit whose test results are to be compared with those of a base.
type Comparison struct {
	Checkout
	Base string
	Test string // the command
	// MayGo says which of the tests that pass on the base may be gone from the commit. With nil, none may.
	MayGo func(test string) bool
}

// A judgement is a comparison that has passed, and the tests that it allowed to be gone.
type judgement struct {
	Result gate.Result
	Gone   []string
}

// Regression compares the commit's tests with the base's, one by one where their
// output allows. Two trees that have passed are not compared again. The result is
// Inert if no test runs on either tree.
func (w *Workspaces) Regression(ctx context.Context, c Comparison) (gate.Result, error) {
	base, err := w.mirrors.Tree(ctx, c.Repo, c.Base)
	if err != nil {
		return gate.Result{}, err
	}
	tree, err := w.mirrors.Tree(ctx, c.Repo, c.Commit)
	if err != nil {
		return gate.Result{}, err
	}
	mayGo := func(test string) bool { return c.MayGo != nil && c.MayGo(test) }
	file := w.resultFile(c.Checkout, c.Test, base, tree)
	earlier, known := recall[judgement](file)
	if known && len(slices.DeleteFunc(earlier.Gone, mayGo)) == 0 {
		return earlier.Result, nil
	}
	var gone []string
	res, err := w.compare(ctx, c, func(test string) bool {
		gone = append(gone, test)
		return mayGo(test)
	})
	if err == nil && res.Status == gate.Pass {
		w.remember(file, judgement{res, gone})
	}
	return res, err
}

// compare runs failing tests up to twice more. It runs them as the owner would, for output that people can read, and
// then for a second result of each test.
func (w *Workspaces) compare(ctx context.Context, c Comparison, mayGo func(string) bool) (gate.Result, error) {
	var failed error
	// try counts a set-up that fails as a run that fails.
	try := func(test func(context.Context, Checkout, string) (Tested, error), commit string) (tested Tested) {
		if failed != nil {
			return tested
		}
		at := c.Checkout
		at.Commit = commit
		tested, failed = test(ctx, at, c.Test)
		if setUp, ok := errors.AsType[*SetUpError](failed); ok {
			tested.Output, failed = setUp.Reason, nil
		}
		return tested
	}
	first := try(w.TestOnce, c.Commit)
	base := try(w.TestBase, c.Base)
	if first.Passed || first.Empty() && base.Empty() && first.BuildErrors == 0 {
		return gate.Green(c.Test, base.Run, first.Run, mayGo), failed
	}
	plain := try(w.testPlainly, c.Commit)
	if plain.Passed && plain.Empty() {
		return gate.Green(c.Test, base.Run, plain.Run, mayGo), failed
	}
	if plain.Passed {
		runs := []gate.Run{first.Run, plain.Run}
		if len(gate.Vanished(base.Run, runs...)) > 0 && first.verbose { // the failure may have cut the first run short
			runs = append(runs, try(w.Test, c.Commit).Run)
		}
		return gate.Flaky(c.Test, base.Run, runs, mayGo), failed
	}
	second := plain
	if !base.Passed && first.verbose {
		second = try(w.Test, c.Commit)
	}
	res := gate.Regression(base.Run, first.Run, second.Run, mayGo)
	if res.Status == gate.Pass {
		res.Detail = strings.TrimSpace(res.Detail + "\n" + strings.TrimSpace(first.Tally()))
	} else {
		res.Detail += "\n" + plain.Output
	}
	return res, failed
}
