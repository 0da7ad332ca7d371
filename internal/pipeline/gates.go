package pipeline

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/gate"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/workspace"
)

// filesBytes bounds the changed files, old and new, which the gates hold all at once.
const filesBytes = 64 << 20

// codeGates are the gates that are code, on one commit.
type codeGates struct {
	*step
	b       build.Build
	changes []fence.Change
}

func (g codeGates) run(ctx context.Context, name string) (gate.Result, error) {
	switch name {
	case build.IntegrityGate:
		return g.testIntegrity(ctx)
	case build.ImportsGate:
		return g.imports(ctx)
	case build.ComplianceGate:
		return g.planCompliance(ctx)
	case build.RegressionGate:
		return g.regression(ctx)
	case build.QAGate:
		return g.qa(ctx)
	}
	return gate.Result{}, fmt.Errorf("this version of Ratatoskr has no gate %q", name)
}

func result(status gate.Status, format string, args ...any) gate.Result {
	return gate.Result{Status: status, Detail: fmt.Sprintf(format, args...)}
}

func (g codeGates) checkout(ctx context.Context) workspace.Checkout {
	return g.source.checkout(ctx, g.b, g.b.Head)
}

func (g codeGates) files(ctx context.Context) ([]gate.File, error) {
	files := make([]gate.File, len(g.changes))
	size := 0
	for i, c := range g.changes {
		files[i] = gate.File{Path: c.Path, Added: c.IsNew(), Deleted: c.IsDeleted()}
		var err error
		if files[i].Old, files[i].New, err = g.source.mirrors.Contents(ctx, g.source.repo, c); err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", c.Path, err)
		}
		size += len(files[i].Old) + len(files[i].New)
		if size > filesBytes {
			return nil, fmt.Errorf("the changed files are over %d MiB in all, which is more than the gates read; "+
				"leave large files out", filesBytes>>20)
		}
	}
	return files, nil
}

func (g codeGates) testIntegrity(ctx context.Context) (gate.Result, error) {
	files, err := g.files(ctx)
	var excused []string
	for _, change := range g.b.Plan.TestChanges {
		excused = append(excused, change.File)
	}
	return gate.TestIntegrity(files, excused, g.testCommand(g.b)), err
}

func (g codeGates) imports(ctx context.Context) (res gate.Result, err error) {
	files, err := g.files(ctx)
	if err != nil {
		return res, err
	}
	err = g.workspaces.Read(ctx, g.checkout(ctx), func(root *os.Root) error {
		res = gate.Imports(files, root.FS())
		return nil
	})
	return res, err
}

func (g codeGates) planCompliance(ctx context.Context) (gate.Result, error) {
	scope, err := g.source.widen(ctx, g.b, g.b.Plan.Scope(g.source.repo.Generated))
	if err != nil {
		return gate.Result{}, err
	}
	outside, err := g.source.outside(ctx, g.changes, scope)
	if err != nil || len(outside) > 0 {
		return result(gate.Fail, "These changes are outside the plan's files:\n%s", prose.Clip(prose.Bullets(outside, 300), outputBytes)), err
	}
	res, err := g.allPass(ctx, g.b.Checks())
	if res.Status == gate.Pass {
		res.Detail = fmt.Sprintf("%s changed, all declared. %s", prose.Count(len(g.changes), "file"), res.Detail)
	}
	return res, err
}

func (g codeGates) regression(ctx context.Context) (gate.Result, error) {
	test := g.testCommand(g.b)
	if test == "" {
		return result(gate.Inert, "The base has no test command."), nil
	}
	return g.workspaces.Regression(ctx, workspace.Comparison{
		Checkout: g.checkout(ctx), Base: g.b.Base, Test: test, TestsMayGo: len(g.b.Plan.TestChanges) > 0,
	})
}

func (g codeGates) qa(ctx context.Context) (gate.Result, error) {
	if len(g.b.Plan.QA) == 0 {
		return result(gate.Inert, "The plan has no end-to-end commands."), nil
	}
	return g.allPass(ctx, g.b.Plan.QA)
}

// allPass runs every script, so that a waiver is for failures that the owner has seen.
func (g codeGates) allPass(ctx context.Context, scripts []string) (gate.Result, error) {
	checks, err := g.runChecks(ctx, g.b, g.b.Head, scripts)
	var failures []string
	for _, c := range checks {
		if !c.passed {
			failures = append(failures, c.report)
		}
	}
	if setUp, ok := errors.AsType[*workspace.SetUpError](err); ok {
		return result(gate.Fail, "In a clean checkout, %s", setUp.Reason), nil
	}
	if len(failures) == 0 {
		return result(gate.Pass, "Passed in a clean checkout: `%s`.", prose.Line(strings.Join(scripts, "`, `"), 1000)), err
	}
	for i := range failures {
		failures[i] = prose.Ends(failures[i], max(outputBytes/len(failures), 400))
	}
	return result(gate.Fail, "In a clean checkout, %s", strings.Join(failures, "\n")), err
}
