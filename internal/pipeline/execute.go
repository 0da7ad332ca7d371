package pipeline

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/plan"
)

// reworkID is that of the todo which mends a commit that came back. Lint lets no
// plan have it.
const reworkID = ""

// todos is the plan's, and after them any rework, whose scope is the whole plan's.
func (b *Build) todos() []plan.Todo {
	if b.Rework == "" {
		return b.Plan.Todos
	}
	rework := plan.Todo{ID: reworkID, Title: "Rework", Checks: b.checks(), Instructions: fmt.Sprintf(
		"This plan has been carried out, and its work is in your folder:\n\n%s\n\nIt has come back. Put this right:\n\n%s", b.Plan, b.Rework)}
	for _, todo := range b.Plan.Todos {
		rework.Files, rework.After = appendNew(rework.Files, todo.Files...), append(rework.After, todo.ID)
	}
	return append(slices.Clip(b.Plan.Todos), rework)
}

func name(todo plan.Todo) string {
	if todo.ID == reworkID {
		return "the rework"
	}
	return "todo " + todo.ID
}

// execute carries out each todo as soon as those that it comes after are done and
// none that it may share a file with is running. After a failure it starts no more.
func (r *run) execute(ctx context.Context) error {
	if r.Plan.Hash() != r.Approved {
		return errors.New("the plan is not the one that passed review")
	}
	todos := r.todos()
	r.track(todos)
	for _, p := range r.Todos {
		if p.Done { // a crash may have come between recording that and cleaning up
			r.discard(ctx, p.Tree)
		}
	}

	type ending struct {
		id  string
		err error
	}
	var running []plan.Todo
	var failure error
	for endings := make(chan ending); ; {
		r.mu.Lock()
		for _, todo := range todos {
			if failure == nil && len(running) < r.state.Limits.ParallelTodos && r.ready(todo, todos, running) {
				running = append(running, todo)
				go func() { endings <- ending{todo.ID, jobs.Guard(func() error { return r.carryOut(ctx, todo) })} }()
			}
		}
		r.mu.Unlock()
		if len(running) == 0 {
			break
		}
		ended := <-endings
		failure = cmp.Or(failure, ended.err)
		running = slices.DeleteFunc(running, func(todo plan.Todo) bool { return todo.ID == ended.id })
	}
	if failure != nil {
		return failure
	}
	return r.conclude(todos)
}

// track gives each todo its Progress. One that an amendment has changed is done again.
func (b *Build) track(todos []plan.Todo) {
	if b.Todos == nil {
		b.Todos = map[string]*Progress{}
	}
	for _, todo := range todos {
		digest := fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q %q", todo.Instructions, todo.Files)))
		switch p := b.Todos[todo.ID]; {
		case p == nil:
			b.Todos[todo.ID] = &Progress{Digest: digest}
		case p.Digest != digest && p.Done:
			*p = Progress{Digest: digest, Again: true}
		default:
			p.Digest = digest
		}
	}
}

func (b *Build) ready(todo plan.Todo, todos, running []plan.Todo) bool {
	return !b.Todos[todo.ID].Done &&
		!slices.ContainsFunc(todos, func(other plan.Todo) bool { return b.Todos[other.ID].Stuck }) &&
		!slices.ContainsFunc(todo.After, func(id string) bool { return !b.Todos[id].Done }) &&
		!slices.ContainsFunc(running, func(other plan.Todo) bool { return other.ID == todo.ID || other.Overlaps(todo) })
}

// conclude goes on to the final wave, or has the plan amended for the todos that are stuck.
func (r *run) conclude(todos []plan.Todo) error {
	var stuck []string
	for _, todo := range todos {
		if p := r.Todos[todo.ID]; p.Stuck {
			stuck = append(stuck, fmt.Sprintf("Not done: %s (%s). %s", name(todo), todo.Title, p.Problem))
		}
	}
	if len(stuck) == 0 {
		r.Phase, r.Rework = judging, ""
		r.log("", "every todo is verified; the commit is %.12s", r.Head)
		return nil
	}
	why := strings.Join(stuck, "\n\n")
	if r.Loops.Amendments++; r.Loops.Amendments > maxAmendments {
		return r.stop(verifyGate, fmt.Sprintf("%s\nThe plan has been amended %d times.", why, maxAmendments))
	}
	r.Phase, r.Feedback = planning, why
	r.log("", "the plan must be amended")
	return nil
}
