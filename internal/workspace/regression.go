package workspace

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/gate"
)

// Comparison is a commit whose tests are to be held against those of a base.
type Comparison struct {
	Checkout
	Base string
	Test string // the command
	// TestsMayGo says that tests which pass on the base may be gone from the commit.
	TestsMayGo bool
}

// A judgement is a comparison that has passed.
type judgement struct {
	Result     gate.Result
	TestsMayGo bool
}

// Regression compares the commit's tests with the base's, one by one where their
// output allows. Two trees that have passed are not compared again. The result is
// Inert if no test runs on either.
func (w *Workspaces) Regression(ctx context.Context, c Comparison) (gate.Result, error) {
	base, err := w.mirrors.Tree(ctx, c.Repo, c.Base)
	if err != nil {
		return gate.Result{}, err
	}
	tree, err := w.mirrors.Tree(ctx, c.Repo, c.Commit)
	if err != nil {
		return gate.Result{}, err
	}
	file := w.resultFile(c.Repo, c.Test, base, tree)
	if earlier, ok := recall[judgement](file); ok && (c.TestsMayGo || !earlier.TestsMayGo) {
		return earlier.Result, nil
	}
	res, err := w.compare(ctx, c)
	if err == nil && res.Status == gate.Pass {
		w.remember(file, judgement{res, c.TestsMayGo})
	}
	return res, err
}

// compare tries a failure twice more: as the owner would run it, for an output that
// people can read, and for the second opinion on each test.
func (w *Workspaces) compare(ctx context.Context, c Comparison) (gate.Result, error) {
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
	if first.Passed || first.Empty() && base.Empty() {
		return gate.Green(c.Test, base.Run, first.Run, c.TestsMayGo), failed
	}
	plain := try(w.testPlainly, c.Commit)
	if plain.Passed && plain.Empty() {
		return gate.Green(c.Test, base.Run, plain.Run, c.TestsMayGo), failed
	}
	if plain.Passed {
		return gate.Result{Status: gate.Pass,
			Detail: fmt.Sprintf("Flaky: `%s` failed, and then passed.%s", c.Test, plain.Tally())}, failed
	}
	second := plain
	if !base.Passed && first.verbose {
		second = try(w.Test, c.Commit)
	}
	res := gate.Regression(base.Run, first.Run, second.Run)
	if res.Status == gate.Pass {
		res.Detail = strings.TrimSpace(res.Detail + "\n" + strings.TrimSpace(first.Tally()))
	} else {
		res.Detail += "\n" + plain.Output
	}
	return res, failed
}
