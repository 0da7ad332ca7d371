package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/plan"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/roles"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/workspace"
)

var workingTools = []string{"Read", "Grep", "Glob", "Edit", "Write", "Bash"}

// attempt is one todo being carried out. Only it changes its Progress, through
// run.change, so it can read that freely.
type attempt struct {
	*run
	todo plan.Todo
	p    *Progress
	role string
}

// carryOut has an executor work on a todo until it is done or stuck.
func (r *run) carryOut(ctx context.Context, todo plan.Todo) error {
	a := attempt{r, todo, r.Todos[todo.ID], cmp.Or(todo.Role, roles.Specialists()[0])}
	for !a.p.Done && !a.p.Stuck {
		if err := a.try(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (a attempt) try(ctx context.Context) error {
	bench, err := a.open(ctx)
	if err != nil {
		return err
	}
	if a.p.Handed != nil {
		return a.verify(ctx, bench, a.p.Handed)
	}
	c := call{role: a.role, prompt: a.prompt(bench), part: fmt.Sprintf("todo-%d-%s", a.p.Tree, a.role), bench: bench, tools: workingTools, builder: true}
	handed, err := ask(ctx, a.run, c, workForm, func(work) error { return nil })
	if silent, ok := errors.AsType[*silentError](err); ok {
		snapshot, err := bench.Commit(ctx, a.todo.Title)
		if err != nil {
			return err
		}
		return a.fail(ctx, snapshot, silent.Error())
	}
	if err != nil {
		_, keepErr := bench.Commit(context.WithoutCancel(ctx), a.todo.Title) // so that its branch has what there is
		return errors.Join(err, keepErr)
	}
	return a.verify(ctx, bench, &handed[len(handed)-1])
}

// open returns the todo's bench. Work that was begun under an earlier plan, or in
// another home, moves on to what has been done since.
func (a attempt) open(ctx context.Context) (*workspace.Worktree, error) {
	err := a.change(ctx, func() error {
		if a.p.Tree != 0 && !a.p.Moved && (a.p.Tries > 0 || a.p.Commit == "" || a.p.Handed != nil || a.p.From == a.Head) {
			return nil
		}
		a.Trees++
		if branch, _ := a.treeOf(a.Trees); a.p.Tree != 0 && a.p.Commit != "" {
			_, err := a.mirrors.Graft(ctx, a.repo, fence.Graft{Commit: a.p.Commit, Branch: branch, Base: a.Head, Head: a.Head, Message: a.todo.Title})
			if _, conflict := errors.AsType[*fence.ConflictError](err); err != nil && !conflict {
				return err
			}
			if err == nil {
				a.discard(ctx, a.p.Tree)
			} else {
				a.p.Handed = nil
			}
		}
		a.p.Tree, a.p.From, a.p.Litter, a.p.Moved = a.Trees, a.Head, nil, false
		a.log(a.role, "starts on %s: %s", name(a.todo), prose.Line(a.todo.Title, 100))
		if a.Head == a.Base {
			a.job.Kept = fmt.Sprintf("Its work is kept on the branches %stodo-%s-* of %s.", fence.BranchPrefix, a.job.Work, a.mirrors.Dir(a.repo))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	branch, dir := a.treeOf(a.p.Tree)
	bench, err := a.workspaces.Worktree(ctx, workspace.Checkout{Repo: a.repo, Commit: a.p.From, Dir: dir}, branch, a.todo.Scope(a.repo.Generated))
	if err != nil {
		return nil, err
	}
	litter, err := bench.Prepare(ctx, a.p.Litter)
	if err != nil || len(litter) == len(a.p.Litter) {
		return bench, err
	}
	return bench, a.change(ctx, func() error { a.p.Litter = litter; return nil })
}

func (a attempt) prompt(bench *workspace.Worktree) string {
	var others, excused []string
	for _, other := range a.Plan.Todos {
		if other.ID != a.todo.ID && a.todo.ID != reworkID {
			others = append(others, other.Title)
		}
	}
	for _, change := range a.Plan.TestChanges {
		if bench.Scope.Allows(change.File) {
			excused = append(excused, change.File+": "+change.Why)
		}
	}
	return section("The goal of the whole build", a.Brief.Goal) +
		section("Your todo", a.todo.Title+"\n\n"+a.todo.Instructions) +
		section("The only files that you may change", bullets(a.todo.Files, 300)) +
		section("The only existing tests that you may alter rather than add to", bullets(excused, 500)) +
		section("The checks that code will run", strings.Join(a.todo.Checks, "\n")) +
		section("Other todos, which are not yours", bullets(others, 200)) +
		section("Why the last try did not pass", a.p.Problem)
}
