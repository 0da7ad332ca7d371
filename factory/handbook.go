package factory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/handbook"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/landing"
)

const definitions = "docs/agents"

// handbookOf returns where a change to one agent's definition lands.
func handbookOf(state *home.State, handle string) (landing.Target, error) {
	target := landing.Target{GateIsCheck: true, Gate: func(dir string) error { return gate(dir, handle) }}
	if repo, ok := state.Repos[state.Handbook]; ok {
		target.Repo = repo
		return target, nil
	}
	if _, err := os.Stat(filepath.Join(state.Handbook, ".git")); err != nil {
		return target, fmt.Errorf("the handbook, %s, is not the top of a git repository; "+
			"run `git init` there and commit its files", state.Handbook)
	}
	target.Repo, target.GateOnly = config.Repo{Name: "handbook", URL: state.Handbook, Forge: "git"}, true
	// A mirror is found by its name, so the name must differ from that of every listed repository.
	for state.Repos[target.Repo.Name].Name != "" {
		target.Repo.Name += "-folder"
	}
	return target, nil
}

// gate checks that the handbook in dir accepts one agent's definition. A fault in another agent's definition stops
// only that agent, here as in the hub.
func gate(dir, handle string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	book, err := handbook.Load(root.FS())
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(book.Refused, func(r handbook.Refusal) bool { return r.Handle == handle }); i >= 0 {
		return fmt.Errorf("the gate refuses %s (it sees only what is committed in the handbook): %s",
			book.Refused[i].File, strings.Join(book.Refused[i].Reasons, "; "))
	}
	if !slices.ContainsFunc(book.Agents, func(a handbook.Agent) bool { return a.Handle == handle }) {
		return fmt.Errorf("the handbook would have no definition of %s", handle)
	}
	return nil
}

// edit is a change to one definition.
type edit struct {
	handle, title, body string
	isNew               bool
	why                 string // why the owner must approve the merge, if they must
	agreed              bool   // the owner has approved the edit already
	apply               func(existing []byte) ([]byte, error)
}

// land takes e one step towards the handbook's base. It keeps the landing in *l, and applies e again when the base
// has moved.
func (f *factory) land(
	ctx context.Context, job *jobs.Job, target landing.Target, e edit, l **landing.Landing,
) (landing.Outcome, error) {
	if *l != nil {
		landed, outcome, err := f.landings.Land(ctx, job, target, **l)
		*l = &landed
		if err != nil || outcome.Kind != landing.Outdated {
			return outcome, cmp.Or(err, outcome.Err)
		}
		if err := landed.Repair(job, outcome); err != nil {
			return outcome, err
		}
	}
	fresh, err := f.commit(ctx, job, target, e)
	if err == nil {
		fresh.Replace(*l)
		*l = fresh
	}
	return landing.Outcome{Kind: landing.Pending, Next: jobs.Again()}, err
}

// commit makes e in the session's worktree, and returns its landing. It starts
// from the base each time, because a kill may have left half a file.
func (f *factory) commit(ctx context.Context, job *jobs.Job, target landing.Target, e edit) (*landing.Landing, error) {
	tree, err := f.landings.FreshWorktree(ctx, job, target.Repo, "role")
	if err != nil {
		return nil, fmt.Errorf("git could not make a worktree of the handbook: %w", err)
	}
	root, err := os.OpenRoot(tree.Dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	name, existing, err := definition(root.FS(), e.handle)
	if err != nil {
		return nil, err
	}
	if existing == nil && !e.isNew {
		return nil, fmt.Errorf("the handbook's base branch has no %s; commit it first", name)
	}
	content, err := e.apply(existing)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(root.MkdirAll(definitions, 0o755), root.WriteFile(name, content, 0o644)); err != nil {
		return nil, err
	}
	if err := target.Gate(tree.Dir); err != nil {
		return nil, err
	}
	l, snapshot, err := f.landings.Commit(ctx, job, tree, e.title, e.body)
	switch {
	case err != nil:
		return nil, err
	case len(snapshot.Changes) == 0:
		return nil, fmt.Errorf("%s would stay as it is, so there is nothing to land", name)
	case len(snapshot.Changes) > 1 || snapshot.Changes[0].Path != name:
		return nil, fmt.Errorf(
			"the change would touch more than %s, so nothing was pushed; check the handbook for links", name)
	case e.isNew && !snapshot.Changes[0].IsNew():
		return nil, fmt.Errorf("the handbook's base branch already has %s; choose another name, or use `!role update`", name)
	}
	l.Why, l.Agreed = e.why, e.agreed
	return l, nil
}

// definition returns the path of an agent's file, whatever its letter case, and
// its content, which is nil if there is none.
func definition(book fs.FS, handle string) (name string, content []byte, err error) {
	entries, err := fs.ReadDir(book, definitions)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", nil, err
	}
	for _, entry := range entries {
		if strings.EqualFold(entry.Name(), handle+".md") {
			name = path.Join(definitions, entry.Name())
			content, err = fs.ReadFile(book, name)
			return name, content, err
		}
	}
	return path.Join(definitions, handle+".md"), nil, nil
}
