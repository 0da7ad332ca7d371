package plan

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/project"
)

const (
	maxTodos    = 30
	maxCommands = 20 // in one todo's checks, and in QA
)

type faults []error

func (f *faults) add(format string, args ...any) { *f = append(*f, fmt.Errorf(format, args...)) }

// Lint returns every fault of the plan, one a line and each with its fix.
// specialists are the roles that a todo may name. A plan that is too large is
// refused for that alone, before any process starts.
func (p Plan) Lint(ctx context.Context, specialists []string) error {
	if err := p.lintSize(); err != nil {
		return err
	}
	var f faults
	if len(p.Todos) == 0 {
		f.add("the plan has no todos; add at least one")
	}
	p.lintOrder(&f)
	for _, t := range p.Todos {
		t.lint(ctx, &f, specialists)
	}
	for _, c := range p.TestChanges {
		c.lint(&f)
	}
	for _, qa := range p.QA {
		if err := lintCommand(ctx, qa); err != nil {
			f.add("qa: %.80q %w", qa, err)
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return errors.Join(f...)
}

func (p Plan) lintSize() error {
	if len(p.Todos) > maxTodos {
		return fmt.Errorf("the plan has %d todos; merge them into at most %d", len(p.Todos), maxTodos)
	}
	var f faults
	for _, t := range p.Todos {
		if len(t.Checks) > maxCommands {
			f.add("todo %.80q has %d checks; keep at most %d", t.ID, len(t.Checks), maxCommands)
		}
	}
	if len(p.QA) > maxCommands {
		f.add("qa has %d commands; keep at most %d", len(p.QA), maxCommands)
	}
	return errors.Join(f...)
}

func (p Plan) lintOrder(f *faults) {
	after := map[string][]string{}
	for i, t := range p.Todos {
		if _, taken := after[t.ID]; strings.TrimSpace(t.ID) == "" {
			f.add("todo number %d has no id; give it a short name", i+1)
		} else if taken {
			f.add("the id %.80q is used twice; give each todo its own", t.ID)
		}
		after[t.ID] = append(after[t.ID], t.After...)
	}
	seen := map[string]bool{}
	var visit func(id string, trail []string)
	visit = func(id string, trail []string) {
		if i := slices.Index(trail, id); i >= 0 {
			f.add("there is a cycle, %s after %s; remove one of those from after", strings.Join(trail[i:], " after "), id)
		}
		if seen[id] {
			return
		}
		seen[id] = true
		for _, next := range after[id] {
			if _, known := after[next]; !known {
				f.add("todo %.80q is after the unknown todo %.80q; name an id in this plan, or remove it", id, next)
			}
			visit(next, append(trail, id))
		}
	}
	for _, t := range p.Todos {
		visit(t.ID, nil)
	}
}

func (t Todo) lint(ctx context.Context, f *faults, specialists []string) {
	if t.Role != "" && !slices.Contains(specialists, t.Role) {
		fix := "leave role out"
		if len(specialists) > 0 {
			fix += ", or choose from " + strings.Join(specialists, ", ")
		}
		f.add("todo %.80q: the role %.80q is not a specialist; %s", t.ID, t.Role, fix)
	}
	if len(t.Files) == 0 {
		f.add("todo %.80q has no files; list what it changes, or move its checks to another todo or to qa", t.ID)
	}
	for _, file := range t.Files {
		if err := project.CheckPath(file); err != nil {
			f.add("todo %.80q: the file %.200q %w", t.ID, file, err)
		}
	}
	if len(t.Checks) == 0 {
		f.add("todo %.80q has no checks; add a shell command that exits 0 only once it is done", t.ID)
	}
	for _, check := range t.Checks {
		if err := lintCommand(ctx, check); err != nil {
			f.add("todo %.80q: the check %.80q %w", t.ID, check, err)
		}
	}
}

func (c TestChange) lint(f *faults) {
	if err := project.CheckPath(c.File); err != nil {
		f.add("test_changes: the file %.200q %w", c.File, err)
	} else if project.IsGlob(c.File) || strings.HasSuffix(c.File, "/") || path.Clean(c.File) == "." {
		f.add("test_changes: %.200q is a glob or a folder; name each file by itself", c.File)
	}
	if strings.TrimSpace(c.Why) == "" {
		f.add("test_changes: %.200q has no reason; say in why what makes the change necessary", c.File)
	}
}

func lintCommand(ctx context.Context, command string) error {
	isCode := func(line string) bool {
		line = strings.TrimSpace(line)
		return line != "" && line[0] != '#'
	}
	if !slices.ContainsFunc(strings.Split(command, "\n"), isCode) {
		return errors.New("is blank or only a comment, and so always passes; write a command that can fail")
	}
	if strings.Contains(command, "\x00") {
		return errors.New("has a NUL character; remove it")
	}
	sh := exec.CommandContext(ctx, "sh", "-n")
	sh.Env = []string{}
	sh.Stdin = strings.NewReader(command) // as an argument it could be taken for an option
	out, err := sh.CombinedOutput()
	if _, refused := errors.AsType[*exec.ExitError](err); refused {
		return fmt.Errorf("is refused by sh -n (%.200s); write a POSIX shell command", oneLine(string(out)))
	}
	if err != nil {
		return fmt.Errorf("could not be checked: %w", err)
	}
	return nil
}
