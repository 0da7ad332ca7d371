package build

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/pipeline/plan"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/roles"
	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// ReworkID is the id of the todo that mends a commit which came back. Lint keeps plans from using it.
const ReworkID = ""

// Progress is how far one todo has come.
type Progress struct {
	Digest string `json:"digest"` // of what it was asked to do
	Done   bool   `json:"done,omitempty"`
	Again  bool   `json:"again,omitempty"` // an earlier form of it is done, so it may need no change

	Tree   int      `json:"tree,omitempty"` // its worktree's number
	From   string   `json:"from,omitempty"` // the commit that its worktree started from
	Commit string   `json:"commit,omitempty"`
	Litter []string `json:"litter,omitempty"`
	Moved  bool     `json:"moved,omitempty"` // its worktree is in another home

	Handed  *Work  `json:"handed,omitempty"` // work that is handed in and not yet verified
	Tries   int    `json:"tries,omitempty"`
	Failed  string `json:"failed,omitempty"`  // the commit of the last try
	Problem string `json:"problem,omitempty"` // why the last try failed
	Stuck   bool   `json:"stuck,omitempty"`   // only another plan can help
}

// Word is where a todo stands.
func (p Progress) Word() string {
	switch {
	case p.Done:
		return "done"
	case p.Tree == 0 && p.Tries == 0:
		return "waiting"
	case p.Stuck:
		return "stuck"
	}
	return "begun"
}

// AllTodos returns the plan's todos, followed by the rework if there is any. The rework has the files and checks of
// the whole plan.
func (b Build) AllTodos() []plan.Todo {
	if b.Rework == "" {
		return b.Plan.Todos
	}
	rework := plan.Todo{ID: ReworkID, Title: "Rework", Checks: b.Checks(), Instructions: fmt.Sprintf(
		"The work in your folder is a plan that was carried out. It has come back. Put this right:\n\n%s\n\n"+
			"That plan, for background:\n\n%s", b.Rework, b.Plan)}
	if b.Repair != nil && b.Loops.Amendments > 0 {
		rework.Instructions += "\n\nAlso do whatever the plan above asks that your folder lacks."
	}
	for _, todo := range b.Plan.Todos {
		rework.Files, rework.After = appendNew(rework.Files, todo.Files...), append(rework.After, todo.ID)
	}
	return append(slices.Clip(b.Plan.Todos), rework)
}

// Reworked returns the rework that is under way or was last done, if the commit has ever come back.
func (b Build) Reworked() (plan.Todo, bool) {
	_, has := b.Todos[ReworkID]
	return plan.Todo{ID: ReworkID, Title: "Rework", Instructions: b.Rework}, has
}

func todoName(id string) string {
	if id == ReworkID {
		return "the rework"
	}
	return "todo " + id
}

// Executor names the role that carries a todo out.
func Executor(todo plan.Todo) string { return cmp.Or(todo.Role, roles.Specialists()[0]) }

// Ready reports whether a todo can start beside the running todos: every todo that it comes after is done, and it
// shares no file with a running todo.
func (b Build) Ready(todo plan.Todo, running []plan.Todo) bool {
	return b.MayWrite() && !b.WaitsForOwner() && !b.Todos[todo.ID].Done &&
		!b.stuck() &&
		!slices.ContainsFunc(todo.After, func(id string) bool { return !b.Todos[id].Done }) &&
		!slices.ContainsFunc(running, func(other plan.Todo) bool { return other.ID == todo.ID || other.Overlaps(todo) })
}

func (b Build) stuck() bool {
	return slices.ContainsFunc(b.AllTodos(), func(todo plan.Todo) bool { return b.Todos[todo.ID].Stuck })
}

// NeedsWorktree reports whether a todo needs a new worktree. Either it has none in this home, or its work began under
// an earlier plan and must move onto the present Head.
func (b Build) NeedsWorktree(id string) bool {
	p := b.Todos[id]
	behind := p.Tries == 0 && p.Commit != "" && p.Handed == nil && p.From != b.Head
	return p.Tree == 0 || p.Moved || behind
}

// trackTodos gives each todo its Progress. A finished todo that an amendment has changed is done again.
func (t *transition) trackTodos() {
	if t.Todos == nil {
		t.Todos = map[string]Progress{}
	}
	for _, todo := range t.AllTodos() {
		digest := fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q %q", todo.Instructions, todo.Files)))
		p := t.Todos[todo.ID]
		if p.Digest != digest && p.Done {
			p = Progress{Again: true}
		}
		p.Digest = digest
		if t.Repair != nil && todo.ID != ReworkID {
			p.Done = true // the commit may hold conflict markers, so only the rework can start from it
		}
		t.Todos[todo.ID] = p
	}
}

func (t *transition) resetTries() {
	for id, p := range t.Todos {
		p.Tries, p.Failed, p.Stuck = 0, "", false
		t.Todos[id] = p
	}
}

// sendBack has an executor mend the commit.
func (t *transition) sendBack(why string) {
	t.leaveLanding()
	delete(t.Todos, ReworkID)
	t.Phase, t.Rework, t.ReworkOf = Executing, why, t.Head
	t.log("", "back to execute: %s", prose.Line(why, 300))
}

// Executed says that no todo runs, and that none is Ready.
type Executed struct{}

func (Executed) apply(t *transition) {
	var stuck []string
	allDone := true
	for _, todo := range t.AllTodos() {
		p := t.Todos[todo.ID]
		allDone = allDone && p.Done
		if p.Stuck {
			stuck = append(stuck, fmt.Sprintf("Not done: %s (%s). %s", todoName(todo.ID), todo.Title, p.Problem))
		}
	}
	switch {
	case t.WaitsForOwner():
	case len(stuck) > 0:
		t.amend(strings.Join(stuck, "\n\n"))
	case allDone:
		if t.Head == t.ReworkOf {
			t.Loops.Stalled = t.Head
		}
		t.Phase, t.Rework, t.ReworkOf, t.Repair = Judging, "", "", nil
		t.log("", "every todo is verified; the commit is %.12s", t.Head)
	default:
		t.fail("a todo is not done and cannot start, which is a bug in Ratatoskr; please report it")
	}
}

func (t *transition) amend(why string) {
	t.Loops.Amendments++
	if t.Loops.Amendments > maxAmendments {
		t.stop(verifyGate, fmt.Sprintf("%s\nThe plan has been amended %d times.", why, maxAmendments))
		return
	}
	t.toPlanner(why)
	t.log("", "the plan must be amended")
}
