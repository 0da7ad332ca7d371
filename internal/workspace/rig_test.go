package workspace

import (
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/fence/sandbox"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/project"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

type files = testenv.Files

// A rig is a home with one repository.
type rig struct {
	*Workspaces
	t    testing.TB
	repo config.Repo
	base string
}

func newRig(t testing.TB, repo config.Repo, content files) *rig {
	t.Helper()
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	dir := filepath.Join(t.TempDir(), "home")
	t.Cleanup(func() { check(t, sandbox.RemoveAll(dir)) })
	_, err := home.Init(t.Context(), dir, "")
	check(t, err)
	if _, err := sandbox.Choose(t.Context(), "auto"); err != nil {
		t.Skipf("needs a sandbox: %v", err)
	}
	h, err := home.Open(t.Context(), dir, nil)
	check(t, err)
	repo.Name = "shop"
	if repo.URL == "" {
		repo.URL = testenv.Repo(t, content)
	}
	mirrors := fence.NewMirrors(filepath.Join(dir, "mirrors"), nil)
	workspaces := New(func() *config.Config { return h.State().Config }, mirrors, slog.New(slog.DiscardHandler))
	r := &rig{Workspaces: workspaces, t: t, repo: repo}
	mirror, err := r.mirrors.Fetch(t.Context(), repo)
	check(t, err)
	r.base = mirror.Head()
	return r
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func needs(t testing.TB, programs ...string) {
	t.Helper()
	for _, name := range programs {
		if _, err := exec.LookPath(name); err != nil {
			t.Skipf("needs %s on PATH", name)
		}
	}
}

func (r *rig) at(commit string) Checkout {
	dir := filepath.Join(r.config().Dir, home.WorkDir, filepath.Base(r.t.TempDir()))
	return Checkout{Repo: r.repo, Commit: commit, Dir: dir}
}

// open returns an agent's worktree that is set up.
func (r *rig) open(c Checkout, scope ...string) *Worktree {
	r.t.Helper()
	tree, err := r.Worktree(r.t.Context(), c, fence.BranchPrefix+filepath.Base(c.Dir), project.Scope(scope))
	check(r.t, err)
	_, err = tree.Prepare(r.t.Context(), nil)
	check(r.t, err)
	return tree
}

// handIn returns the commit of an agent's work, and the paths that it changes.
func (r *rig) handIn(tree *Worktree) (commit, changed string) {
	r.t.Helper()
	check(r.t, tree.Settle(r.t.Context()))
	snapshot, err := tree.Commit(r.t.Context(), "Work in "+tree.Dir)
	check(r.t, err)
	var paths []string
	for _, change := range snapshot.Changes {
		paths = append(paths, change.Path)
	}
	return snapshot.Commit, strings.Join(paths, " ")
}

// change returns a commit on the base, as an agent makes it.
func (r *rig) change(content files) string {
	r.t.Helper()
	c := r.at(r.base)
	tree, err := r.mirrors.Worktree(r.t.Context(), r.repo, fence.BranchPrefix+filepath.Base(c.Dir), c.Dir, r.base)
	check(r.t, err)
	testenv.Write(r.t, tree.Dir, content)
	snapshot, err := tree.Commit(r.t.Context(), "Work in "+c.Dir)
	check(r.t, err)
	return snapshot.Commit
}

// inGate returns the output of a script that passes in a clean checkout.
func (r *rig) inGate(c Checkout, script string) (output string) {
	r.t.Helper()
	check(r.t, r.Run(r.t.Context(), c, ForGates, func(shell *Shell, _ *os.Root) error {
		output = r.passed(shell.Run(r.t.Context(), script, 0))
		return nil
	}))
	return output
}

func (r *rig) inTree(tree *Worktree, script string) string {
	r.t.Helper()
	return r.passed(tree.Run(r.t.Context(), script, 0))
}

func (r *rig) passed(ran Ran, err error) string {
	r.t.Helper()
	check(r.t, err)
	if !ran.Passed() {
		r.t.Fatal(ran)
	}
	return strings.TrimSpace(ran.Output)
}

// tally is a command whose runs with the gates' cache count tells.
func tally(name string) string { return `echo >> "$GOPATH.` + name + `"` }

func (r *rig) count(name string) int {
	text, _ := os.ReadFile(r.cachePath(r.repo, string(ForGates), "go."+name))
	return len(text)
}

func same[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func has(t testing.TB, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("%q is missing from:\n%s", part, text)
	}
}
