package build

import (
	"fmt"

	"github.com/ratatoskr/ratatoskr/internal/pipeline/plan"
	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// progress changes one todo's Progress.
func (t *transition) progress(todo plan.Todo, change func(*Progress)) {
	p := t.Todos[todo.ID]
	change(&p)
	t.Todos[todo.ID] = p
}

// Opened says that a todo has a new worktree, which starts from Head and has the number Trees+1.
type Opened struct {
	Todo plan.Todo
	Lost bool // its earlier work could not be brought along
}

func (o Opened) apply(t *transition) {
	t.Trees++
	t.progress(o.Todo, func(p *Progress) {
		p.Tree, p.From, p.Litter, p.Moved = t.Trees, t.Head, nil, false
		if o.Lost {
			p.Handed = nil
		}
	})
	t.log(Executor(o.Todo), "starts on %s: %s", todoName(o.Todo.ID), prose.Line(o.Todo.Title, 100))
}

// SetUp lists what the set-up has left in a todo's worktree.
type SetUp struct {
	Todo   plan.Todo
	Litter []string
}

func (o SetUp) apply(t *transition) { t.progress(o.Todo, func(p *Progress) { p.Litter = o.Litter }) }

// HandedIn is an executor's work, which has yet to be verified.
type HandedIn struct {
	Todo   plan.Todo
	Work   Work
	Commit string // empty if nothing has changed
}

func (o HandedIn) apply(t *transition) {
	t.progress(o.Todo, func(p *Progress) { p.Handed, p.Commit = &o.Work, o.Commit })
	if o.Commit != "" {
		t.do(Pack{o.Commit})
	}
}

// Try is an attempt at a todo that added nothing to the build's commit.
type Try struct {
	Todo    plan.Todo
	Commit  string // of its worktree
	Problem string
}

// setBack counts a failed try. After the last allowed try, the todo is stuck.
func (t *transition) setBack(try Try, stuck bool) {
	t.progress(try.Todo, func(p *Progress) {
		p.Tries++
		p.Handed, p.Failed, p.Problem, p.Stuck = nil, try.Commit, try.Problem, stuck || p.Tries >= maxTries
		t.log("", "%s did not pass try %d: %s", todoName(try.Todo.ID), p.Tries, prose.Line(try.Problem, 300))
	})
}

// TryFailed is a try that did not pass verification. A tree that fails twice is not tried again.
type TryFailed Try

func (o TryFailed) apply(t *transition) {
	repeated := o.Commit == t.Todos[o.Todo.ID].Failed
	if repeated {
		o.Problem += "\nThe next try changed nothing."
	}
	t.setBack(Try(o), repeated)
	t.do(Score{Executor(o.Todo), false})
	t.countFailure()
}

// NeedsFiles is a try whose executor asks for a wider scope.
type NeedsFiles Try

func (o NeedsFiles) apply(t *transition) {
	t.setBack(Try(o), true)
	t.countFailure()
}

// Clashed is a good try that changed a file which another todo has changed meanwhile.
type Clashed Try

func (o Clashed) apply(t *transition) {
	t.setBack(Try(o), false)
	t.progress(o.Todo, func(p *Progress) { p.Tree = 0 }) // its branch stays
}

// Verified says that a todo's work has passed, and is in Head.
type Verified struct {
	Todo    plan.Todo
	Head    string
	Changed int // files
}

func (o Verified) apply(t *transition) {
	role, name := Executor(o.Todo), todoName(o.Todo.ID)
	t.moveHead(o.Head)
	t.progress(o.Todo, func(p *Progress) {
		t.Notes = append(t.Notes, fmt.Sprintf("%s on %s: %s", role, name, prose.Clip(p.Handed.Summary, 4000)))
		t.keepAnswers(p.Handed.Replies)
		t.do(Score{role, o.Changed > 0 || p.Again})
		p.Done, p.Handed, p.Problem = true, nil, ""
	})
	t.log("", "%s is verified: %s changed", name, prose.Count(o.Changed, "file"))
}
