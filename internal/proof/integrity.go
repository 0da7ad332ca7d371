package proof

import (
	"context"

	"github.com/ratatoskr/ratatoskr/internal/gate"
	"github.com/ratatoskr/ratatoskr/internal/workspace"
)

// Regression fails a commit on which a test of the base fails, or is gone from a file that is not excused.
func Regression(
	ctx context.Context, w *workspace.Workspaces, s Subject, excused []string,
) (res gate.Result, err error) {
	if len(excused) == 0 {
		return w.Regression(ctx, workspace.Comparison{Checkout: s.Checkout, Base: s.Base, Test: s.Test})
	}
	err = open(ctx, w, s, func(p *prover) (err error) {
		res, err = p.regression(ctx, excused)
		return err
	})
	return res, err
}

func (p *prover) regression(ctx context.Context, excused []string) (gate.Result, error) {
	return p.workspaces.Regression(ctx, workspace.Comparison{
		Checkout: p.Checkout, Base: p.Base, Test: p.Test, MayGo: p.change.MayGo(excused),
	})
}

// Integrity fails a commit that changes or silences a test of the base, in any file that is not excused. It reads the
// change, and then runs the tests with the base's versions of those files.
func Integrity(ctx context.Context, w *workspace.Workspaces, s Subject, excused []string) (res gate.Result, err error) {
	err = open(ctx, w, s, func(p *prover) error {
		res = p.change.Integrity(excused)
		old := p.change.OldTests(excused)
		if res.Status != gate.Pass || s.Test == "" || len(old) == 0 {
			return nil
		}
		broken, err := p.silenced(ctx, old, excused)
		if len(broken) > 0 {
			res = gate.Silenced(broken, old)
		}
		return err
	})
	return res, err
}

// silenced names the base's tests that pass on the commit, but fail when the old test files are put back.
func (p *prover) silenced(ctx context.Context, old []gate.Version, excused []string) ([]string, error) {
	var err error
	p.base, err = p.workspaces.TestBase(ctx, p.at(p.Base, nil), p.Test)
	if err != nil {
		return nil, err
	}
	run, err := p.runOldTests(ctx, old)
	if err != nil {
		return nil, err
	}
	mixed := len(old) < len(p.change.OldTests(nil))
	if mixed && (run.BuildErrors > p.base.BuildErrors || len(run.Missing) > len(p.base.Missing)) {
		return nil, nil // an excused file may need something that only an added file has
	}
	mayGo := p.change.MayGo(excused)
	var broken []string
	for _, test := range p.broken(run, old) {
		if _, ran := run.Tests[test]; ran || !mayGo(test) {
			broken = append(broken, test)
		}
	}
	if len(broken) == 0 {
		return nil, nil
	}
	// A test that fails on the unaltered commit has not been silenced, and is left to the regression gate.
	regression, err := p.regression(ctx, excused)
	if err != nil || regression.Status != gate.Pass {
		return nil, err
	}
	return broken, nil
}
