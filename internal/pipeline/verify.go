package pipeline

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/workspace"
)

// verify judges what an executor has handed in, by its diff and the approved checks.
func (e executor) verify(ctx context.Context, worktree *workspace.Worktree, work build.Work) error {
	if err := worktree.Settle(ctx); err != nil {
		return err
	}
	snapshot, err := worktree.Commit(ctx, e.todo.Title)
	if err != nil {
		return fmt.Errorf("git could not commit an executor's work: %w", err)
	}
	handedIn := build.HandedIn{Todo: e.todo, Work: work}
	if len(snapshot.Changes) > 0 {
		handedIn.Commit = snapshot.Commit
	}
	if err := e.journal.save(ctx, handedIn); err != nil {
		return err
	}

	if len(work.NeedsFiles) > 0 {
		return e.journal.save(ctx, build.NeedsFiles{Todo: e.todo, Commit: snapshot.Commit, Problem: fmt.Sprintf(
			"Its executor needs %s, and says:\n%s", strings.Join(work.NeedsFiles, ", "), prose.Clip(work.Summary, 2000))})
	}
	problem, err := e.faultInDiff(ctx, worktree, snapshot)
	if problem == "" && err == nil && len(snapshot.Changes) > 0 {
		var wait build.Outcome
		wait, err = e.withheld(ctx, e.journal.now(), snapshot.Commit)
		if wait != nil {
			return e.journal.save(ctx, wait)
		}
		if err == nil {
			problem, err = e.faultInChecks(ctx, worktree)
		}
	}
	switch {
	case err != nil:
		return err
	case problem != "":
		return e.journal.save(ctx, build.TryFailed{Todo: e.todo, Commit: snapshot.Commit, Problem: problem})
	}
	return e.accept(ctx, worktree, snapshot)
}

// faultInDiff says why the changes do not pass, or returns "" if they do.
func (e executor) faultInDiff(
	ctx context.Context, worktree *workspace.Worktree, snapshot fence.Snapshot,
) (string, error) {
	b, p := e.journal.now(), e.progress()
	if snapshot.Commit == p.Failed {
		return p.Problem, nil
	}
	outside, err := e.source.outside(ctx, snapshot.Changes, worktree.Scope)
	if err != nil || len(outside) > 0 {
		return fmt.Sprintf("These changes are outside the todo's files:\n%s"+
			"Undo them, with `rm` or `git checkout %.12s -- path`, "+
			"or name them in needs_files.", prose.Clip(prose.Bullets(outside, 300), outputBytes), p.From), err
	}
	if b.Repair != nil && e.todo.ID == build.ReworkID {
		marked, err := worktree.Unresolved(ctx, b.Repair.Commit, b.Base, b.Conflicts)
		if err != nil || len(marked) > 0 {
			return "These files still have conflict markers:\n" + prose.Bullets(marked, 300), err
		}
	}
	switch {
	case len(snapshot.Changes) > 0 || e.todo.ID == build.ReworkID || p.Again:
		return "", nil
	case len(snapshot.Ignored) > 0:
		return "The executor reported work, and no file has changed. What git ignores does not count: " +
			prose.Line(strings.Join(snapshot.Ignored, ", "), 500), nil
	}
	return "The executor reported work, and no file has changed.", nil
}

// faultInChecks describes the first of the todo's checks that fails, or returns "" if all pass.
func (e executor) faultInChecks(ctx context.Context, worktree *workspace.Worktree) (string, error) {
	for _, script := range e.todo.Checks {
		ran, err := worktree.Run(ctx, script, workspace.CommandTimeout)
		if err != nil || !ran.Passed() {
			return "A check failed. " + prose.Ends(ran.String(), outputBytes) + silentCheck(ran), err
		}
	}
	return "", nil
}

func silentCheck(ran workspace.Ran) string {
	if strings.TrimSpace(ran.Output) != "" {
		return ""
	}
	return " It printed nothing: run its parts one by one to see why."
}

// accept adds verified work to the build's commit.
func (e executor) accept(ctx context.Context, worktree *workspace.Worktree, snapshot fence.Snapshot) error {
	err := e.journal.decide(ctx, func(b build.Build) (build.Outcome, error) {
		if len(snapshot.Changes) == 0 {
			return build.Verified{Todo: e.todo, Head: b.Head}, nil
		}
		head, err := e.source.graft(ctx, b, snapshot.Commit)
		if conflict, ok := errors.AsType[*fence.ConflictError](err); ok {
			return build.Clashed{Todo: e.todo, Commit: snapshot.Commit, Problem: fmt.Sprintf(
				"The work passed its checks, but meanwhile %v. Do it again on top of that; your folder now has it.", conflict)}, nil
		}
		return build.Verified{Todo: e.todo, Head: head, Changed: len(snapshot.Changes)}, err
	})
	if p := e.progress(); err == nil && p.Done {
		worktree.PassOn(ctx)
		e.source.discard(ctx, p.Tree)
	}
	return err
}
