package pipeline

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/gate"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/workspace"
)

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
	err = r.workspaces.Read(ctx, r.checkout(r.Head, "clean"), func(root *os.Root) error {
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
	err := r.workspaces.Run(ctx, r.checkout(r.Head, "clean"), workspace.ForGates, func(shell *workspace.Shell, _ *os.Root) error {
		for _, script := range scripts {
			ran, err := shell.Run(ctx, script, workspace.CommandTimeout)
			if err != nil {
				return err
			}
			if !ran.Passed() {
				failures = append(failures, ran.String())
			}
		}
		return nil
	})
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

func (r *run) regression(ctx context.Context, _ []fence.Change) (gate.Result, error) {
	if r.testCommand() == "" {
		return result(gate.Inert, "The base has no test command."), nil
	}
	return r.workspaces.Regression(ctx, workspace.Comparison{
		Checkout: r.checkout(r.Head, "clean"), Base: r.Base, Test: r.testCommand(), TestsMayGo: len(r.Plan.TestChanges) > 0,
	})
}
