package pipeline

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/tools"
	"github.com/ratatoskr/ratatoskr/internal/workspace"
)

// verify judges what an executor has handed in, by its diff and the approved checks.
func (a attempt) verify(ctx context.Context, bench *workspace.Worktree, handed *work) error {
	snapshot, err := bench.Commit(ctx, a.todo.Title)
	if err != nil {
		return fmt.Errorf("git could not commit %s: %w", name(a.todo), err)
	}
	err = a.change(ctx, func() error {
		if len(snapshot.Changes) == 0 {
			a.p.Handed, a.p.Commit = handed, ""
			return nil
		}
		if err := a.pack(ctx, snapshot.Commit); err != nil {
			return err // before the state names a commit that another home cannot get
		}
		a.p.Handed, a.p.Commit = handed, snapshot.Commit
		return nil
	})
	if err != nil {
		return err
	}
	outside, err := a.outside(ctx, snapshot.Changes, bench.Scope)
	switch unchanged := len(snapshot.Changes) == 0; {
	case err != nil:
		return err
	case len(a.p.Handed.NeedsFiles) > 0:
		return a.change(ctx, func() error {
			a.setBack(snapshot, fmt.Sprintf("Its executor needs %s, and says:\n%s", strings.Join(a.p.Handed.NeedsFiles, ", "), prose.Clip(a.p.Handed.Summary, 2000)))
			a.p.Stuck = true
			return nil
		})
	case snapshot.Commit == a.p.Failed:
		return a.fail(ctx, snapshot, a.p.Problem)
	case len(outside) > 0:
		return a.fail(ctx, snapshot, "These changes are outside the todo's files:\n"+prose.Clip(bullets(outside, 300), outputBytes)+
			"Undo them (git cannot write here: use `rm`, or `git show HEAD:path > path`), or name them in needs_files.")
	case unchanged && (a.todo.ID == reworkID || a.p.Again):
		return a.accept(ctx, snapshot)
	case unchanged:
		return a.fail(ctx, snapshot, strings.TrimSpace("The executor reported work, and no file has changed. "+ignored(snapshot)))
	}
	for _, script := range a.todo.Checks {
		ran, err := bench.Run(ctx, script, workspace.CommandTimeout)
		if err != nil {
			return err
		}
		if !ran.Passed() {
			return a.fail(ctx, snapshot, "A check failed. "+prose.Ends(ran.String(), outputBytes))
		}
	}
	return a.accept(ctx, snapshot)
}

func ignored(snapshot fence.Snapshot) string {
	if len(snapshot.Ignored) == 0 {
		return ""
	}
	return "What git ignores does not count: " + prose.Line(strings.Join(snapshot.Ignored, ", "), 500)
}

// outside names the changes that scope does not allow.
func (r *run) outside(ctx context.Context, changes []fence.Change, scope tools.Scope) (faults []string, err error) {
	for _, change := range changes {
		switch {
		case !scope.Allows(change.Path):
			faults = append(faults, change.Path)
		case r.Change != "" && strings.HasPrefix(change.Path, "openspec/"):
			faults = append(faults, change.Path+" says what is to be built, and only code changes it")
		case change.IsSubmodule():
			faults = append(faults, change.Path+" is another repository")
		case change.IsLink():
			_, target, err := r.mirrors.Contents(ctx, r.repo, change)
			if err != nil {
				return nil, err
			}
			// With a "..", where a link leads would depend on the other links.
			rest := strings.TrimLeft(target, "./")
			resolved := path.Join(path.Dir(change.Path), target)
			if path.IsAbs(target) || strings.Contains(rest, "..") || strings.HasPrefix(resolved, "..") || !scope.Allows(resolved) {
				faults = append(faults, fmt.Sprintf("%s is a link to %s", change.Path, target))
			}
		}
	}
	return faults, nil
}

// fail counts a failed try. A tree that has failed before is not tried again.
func (a attempt) fail(ctx context.Context, snapshot fence.Snapshot, problem string) error {
	return a.change(ctx, func() error {
		if a.p.Stuck = snapshot.Commit == a.p.Failed; a.p.Stuck {
			problem += "\nThe next try changed nothing."
		}
		a.setBack(snapshot, problem)
		a.p.Stuck = a.p.Stuck || a.p.Tries >= maxTries
		a.mark(a.role, false)
		return nil
	})
}

func (a attempt) setBack(snapshot fence.Snapshot, problem string) {
	a.p.Tries++
	a.p.Handed, a.p.Failed, a.p.Problem = nil, snapshot.Commit, problem
	a.log("", "%s did not pass try %d: %s", name(a.todo), a.p.Tries, prose.Line(problem, 300))
}

// accept adds verified work to the build's commit.
func (a attempt) accept(ctx context.Context, snapshot fence.Snapshot) error {
	err := a.change(ctx, func() error {
		if len(snapshot.Changes) > 0 {
			err := a.graft(ctx, snapshot.Commit)
			if conflict, ok := errors.AsType[*fence.ConflictError](err); ok {
				a.setBack(snapshot, fmt.Sprintf("The work passed its checks, but meanwhile %v. Do it again on top of that; your folder now has it.", conflict))
				a.p.Tree, a.p.Stuck = 0, a.p.Tries >= maxTries // its branch stays
				return nil
			}
			if err != nil {
				return err
			}
		} else if a.todo.ID == reworkID {
			a.Loops.Stalled = a.Head
		}
		a.Notes = append(a.Notes, fmt.Sprintf("%s on %s: %s", a.role, name(a.todo), prose.Clip(a.p.Handed.Summary, 4000)))
		a.p.Done, a.p.Handed, a.p.Problem = true, nil, ""
		a.mark(a.role, len(snapshot.Changes) > 0 || a.p.Again)
		a.log("", "%s is verified: %s changed", name(a.todo), prose.Count(len(snapshot.Changes), "file"))
		return nil
	})
	if err == nil && a.p.Done {
		a.discard(ctx, a.p.Tree)
	}
	return err
}

func (r *run) graft(ctx context.Context, commit string) error {
	title, body := r.dock.Describe(r.Brief.Goal, r.Plan.Summary)
	head, err := r.mirrors.Graft(ctx, r.repo, fence.Graft{Commit: commit, Branch: r.branch(), Base: r.Base, Head: r.Head, Message: title + "\n\n" + body})
	if err == nil && head != r.Head {
		err = r.pack(ctx, head)
	}
	if err == nil {
		r.moveHead(head)
	}
	return err
}
