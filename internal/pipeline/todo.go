package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/guide"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/plan"
	"github.com/ratatoskr/ratatoskr/internal/workspace"
)

var workingTools = []string{"Read", "Grep", "Glob", "Edit", "Write", "Bash"}

// executor carries out one todo. Nothing else changes that todo's Progress meanwhile.
type executor struct {
	*step
	todo plan.Todo
}

func (e executor) progress() build.Progress { return e.journal.now().Todos[e.todo.ID] }

// carryOut has the todo's role work until the todo is done or stuck, or the build waits for the owner.
func (e executor) carryOut(ctx context.Context) error {
	for {
		if p := e.progress(); p.Done || p.Stuck || e.journal.now().WaitsForOwner() {
			return nil
		}
		if err := e.try(ctx); err != nil {
			return err
		}
	}
}

func (e executor) try(ctx context.Context) error {
	worktree, err := e.open(ctx)
	if err != nil {
		return err
	}
	b, p := e.journal.now(), e.progress()
	if p.Handed != nil {
		return e.verify(ctx, worktree, *p.Handed)
	}
	role := build.Executor(e.todo)
	c := call{
		role: role, prompt: todoPrompt(b, e.todo, worktree.Scope), name: fmt.Sprintf("todo-%d-%s", p.Tree, role),
		worktree: worktree, tools: workingTools, builder: true, mayAsk: true,
	}
	if c.guide, err = readGuides(worktree.Dir, e.todo.Files); err != nil {
		return err
	}
	handed, err := ask(ctx, e.step, c, workForm, func(build.Work) error { return nil })
	if err == nil {
		return e.verify(ctx, worktree, handed.last())
	}
	// However the run ended, its work so far is committed to its branch.
	snapshot, keepErr := worktree.Commit(context.WithoutCancel(ctx), e.todo.Title)
	if why, silent := silence(err); silent && keepErr == nil {
		return e.journal.save(ctx, build.TryFailed{Todo: e.todo, Commit: snapshot.Commit, Problem: why})
	}
	return cmp.Or(keepErr, err)
}

// readGuides returns a checkout's guides, including the guides in the folders that lead to files.
func readGuides(dir string, files []string) (string, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	return guide.Read(root.FS(), files, guideBytes)
}

// open returns the todo's worktree, after running its set-up.
func (e executor) open(ctx context.Context) (*workspace.Worktree, error) {
	if e.journal.now().NeedsWorktree(e.todo.ID) {
		if err := e.cut(ctx); err != nil {
			return nil, err
		}
	}
	b, p := e.journal.now(), e.progress()
	scope := e.todo.Scope(e.source.repo.Generated)
	if e.todo.ID == build.ReworkID {
		var err error
		if scope, err = e.source.widen(ctx, b, scope); err != nil {
			return nil, err
		}
	}
	branch, dir := e.source.worktree(p.Tree)
	checkout := workspace.Checkout{Repo: e.source.repo, Commit: p.From, Dir: dir, Approved: b.Allowed}
	checkout.Progress = e.job.ShowOutput(ctx)
	worktree, err := e.workspaces.Worktree(ctx, checkout, branch, scope)
	if err != nil {
		return nil, err
	}
	litter, err := worktree.Prepare(ctx, p.Litter)
	if err != nil || len(litter) == len(p.Litter) {
		return worktree, err
	}
	return worktree, e.journal.save(ctx, build.SetUp{Todo: e.todo, Litter: slices.Clone(litter)})
}

// cut gives the todo a new branch on the build's commit. Work that the todo began under an earlier plan, or in
// another home, is carried over if it still applies.
func (e executor) cut(ctx context.Context) error {
	old, moved := e.progress(), false
	err := e.journal.decide(ctx, func(b build.Build) (build.Outcome, error) {
		if old.Tree == 0 || old.Commit == "" {
			return build.Opened{Todo: e.todo}, nil
		}
		branch, _ := e.source.worktree(b.Trees + 1)
		_, err := e.source.mirrors.Graft(ctx, e.source.repo, fence.Graft{
			Commit: old.Commit, Branch: branch, Base: b.Head, Head: b.Head, Message: e.todo.Title,
		})
		if _, conflict := errors.AsType[*fence.ConflictError](err); conflict {
			return build.Opened{Todo: e.todo, Lost: true}, nil
		}
		moved = true
		return build.Opened{Todo: e.todo}, err
	})
	if err == nil && moved {
		e.source.discard(ctx, old.Tree)
	}
	return err
}
