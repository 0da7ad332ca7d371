package pipeline

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/ratatoskr/ratatoskr/internal/bug"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/plan"
)

// execute carries out each todo as soon as it is ready. After an error it starts no more todos, and when an executor
// declines the task it stops the other executors.
func (s *step) execute(ctx context.Context, b build.Build) (build.Outcome, error) {
	if !b.MayWrite() {
		return nil, errors.New("the plan is not the one that passed review")
	}
	for _, p := range b.Todos {
		if p.Done { // a crash may have come between recording the todo as done and removing its worktree
			s.source.discard(ctx, p.Tree)
		}
	}
	ctx, stopOthers := context.WithCancel(ctx)
	defer stopOthers()

	type ending struct {
		id  string
		err error
	}
	var running []plan.Todo
	var failure error
	endings := make(chan ending)
	for {
		b = s.journal.now()
		for _, todo := range b.AllTodos() {
			if failure == nil && len(running) < s.state.Limits.ParallelTodos && b.Ready(todo, running) {
				running = append(running, todo)
				go func() { endings <- ending{todo.ID, bug.Guard(func() error { return executor{s, todo}.carryOut(ctx) })} }()
			}
		}
		if len(running) == 0 {
			return build.Executed{}, failure
		}
		ended := <-endings
		running = slices.DeleteFunc(running, func(todo plan.Todo) bool { return todo.ID == ended.id })
		failure = cmp.Or(failure, ended.err)
		if cut, ok := errors.AsType[*interruption](ended.err); ok {
			if _, declined := cut.outcome.(build.Declined); declined {
				failure = cut
				stopOthers()
			}
		}
	}
}
