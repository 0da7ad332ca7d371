package pipeline

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/gate"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
	"github.com/ratatoskr/ratatoskr/internal/proof"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/workspace"
)

// codeGates runs, on one commit, the gates that code decides without a model.
type codeGates struct {
	*step
	b       build.Build
	changes []fence.Change
}

func (g codeGates) run(ctx context.Context, name string) (build.Checked, error) {
	if name == build.QAGate {
		return g.qa(ctx)
	}
	result, err := g.judge(ctx, name)
	return build.Checked{Gate: name, Result: result}, err
}

func (g codeGates) judge(ctx context.Context, name string) (gate.Result, error) {
	switch name {
	case build.IntegrityGate:
		return proof.Integrity(ctx, g.workspaces, g.subject(ctx), g.excused())
	case build.ImportsGate:
		return g.imports(ctx)
	case build.ComplianceGate:
		return g.planCompliance(ctx)
	case build.RegressionGate:
		return g.regression(ctx)
	}
	return gate.Result{}, fmt.Errorf("this version of Ratatoskr has no gate %q", name)
}

func result(status gate.Status, format string, args ...any) gate.Result {
	return gate.Result{Status: status, Detail: fmt.Sprintf(format, args...)}
}

func (g codeGates) checkout(ctx context.Context) workspace.Checkout {
	return g.source.checkout(ctx, g.b, g.b.Head)
}

func (g codeGates) subject(ctx context.Context) proof.Subject {
	return proof.Subject{Checkout: g.checkout(ctx), Base: g.b.Base, Changes: g.changes, Test: g.testCommand(g.b)}
}

func (g codeGates) excused() (files []string) {
	for _, change := range g.b.Plan.TestChanges {
		files = append(files, change.File)
	}
	return files
}

func (g codeGates) imports(ctx context.Context) (res gate.Result, err error) {
	err = g.workspaces.ReadChange(ctx, g.checkout(ctx), g.b.Base, g.changes, func(changed workspace.Changed) error {
		res = gate.Imports(changed.Files, changed.Commit)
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
		list := prose.Clip(prose.Bullets(outside, 300), outputBytes)
		return result(gate.Fail, "These changes are outside the plan's files:\n%s", list), err
	}
	checks, _, err := g.runChecks(ctx, g.b, g.b.Head, g.b.Checks())
	res, err := allPass(g.b.Checks(), checks, err)
	if res.Status == gate.Pass {
		res.Detail = fmt.Sprintf("%s changed, all declared. %s", prose.Count(len(g.changes), "file"), res.Detail)
	}
	return res, err
}

func (g codeGates) regression(ctx context.Context) (gate.Result, error) {
	if g.testCommand(g.b) == "" {
		return result(gate.Inert, "The base has no test command."), nil
	}
	return proof.Regression(ctx, g.workspaces, g.subject(ctx), g.excused())
}

func (g codeGates) proof(ctx context.Context) (build.Outcome, error) {
	subject := g.subject(ctx)
	subject.FailedCheck = g.failedCheck
	report, err := g.prove(ctx, g.workspaces, subject)
	return build.Proved{Report: report, MergesAnyway: g.source.repo.Merge == "auto"}, err
}

// prove runs the proof. The proof never blocks a commit, so an error only leaves the commit unproven.
func (s *step) prove(ctx context.Context, w *workspace.Workspaces, subject proof.Subject) (proof.Report, error) {
	subject.Time = time.Duration(s.state.Limits.ProofSeconds) * time.Second
	report, err := proof.Prove(ctx, w, subject)
	if errors.Is(err, syscall.ENOSPC) {
		return report, err
	}
	if err != nil {
		report = proof.Report{Verdict: proof.Unproven, Base: subject.Base, Commit: subject.Commit, Error: err.Error()}
	}
	return report, ctx.Err()
}

// failedCheck names one of the plan's checks that fails on the base, if all pass on the commit.
func (g codeGates) failedCheck(ctx context.Context) (string, error) {
	if compliance, _ := g.b.Gate(build.ComplianceGate); compliance.Status != gate.Pass {
		return "", nil
	}
	checks, _, err := g.runChecks(ctx, g.b, g.b.Base, g.b.Checks())
	for _, c := range checks {
		if !c.passed {
			return c.script, err
		}
	}
	return "", err
}

// allPass judges what runChecks has returned. It reports every failure, so that a waiver covers only failures that
// the owner has seen.
func allPass(scripts []string, checks []check, err error) (gate.Result, error) {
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
