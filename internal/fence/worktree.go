package fence

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/fence/sandbox"
)

// BranchPrefix starts the name of every branch that the hub makes. No such branch is ever a base.
const BranchPrefix = "ratatoskr/"

// The mirror's own refs for a branch of the hub's.
func headRef(branch string) string   { return "refs/heads/" + branch }
func baseRef(branch string) string   { return "refs/bases/" + branch }
func testedRef(branch string) string { return "refs/tested/" + branch }

// labelSuffix names the file beside a worktree that holds its label. It exists
// only while the worktree is whole, and lies where no agent can write.
const labelSuffix = ".branch"

// label says which repository and branch a worktree is for, and from which mirror its .git borrows.
type label struct{ repo, branch, gitDir string }

func (l label) String() string { return l.repo + "\n" + l.branch + "\n" + l.gitDir }

func readLabel(dir string) (l label, err error) {
	text, err := os.ReadFile(dir + labelSuffix)
	repo, rest, _ := strings.Cut(string(text), "\n")
	branch, gitDir, _ := strings.Cut(rest, "\n")
	return label{repo, branch, gitDir}, err
}

// Worktree is a checkout in which work on one branch is written.
type Worktree struct {
	Dir, Branch string
	// Litter are paths that are no part of the work, such as what a set-up made. A
	// tracked file among them stays as the base has it.
	Litter []string

	slot slot
}

// Snapshot is a worktree's commit, and how its tree differs from the base's.
type Snapshot struct {
	Commit  string
	Changes []Change // a renamed file is two changes
	Ignored []string // written, but left out because git ignores it or it lies in a submodule
}

// Worktree returns a worktree at dir for branch, cut from a commit or, for "",
// from the newly fetched base. Called again, it gives back the same work.
func (m *Mirrors) Worktree(ctx context.Context, repo config.Repo, branch, dir, from string) (w *Worktree, err error) {
	err = m.locked(ctx, repo, func(s slot) error {
		w = &Worktree{Dir: dir, Branch: branch, slot: s}
		want := label{s.name, branch, s.gitDir()}
		switch old, err := readLabel(dir); {
		case err != nil || old.repo != want.repo || old.branch != branch || !exists(dir):
			if err := w.checkOut(ctx, from); err != nil {
				return err
			}
		case old != want: // the home has moved, or an earlier release made the worktree
			if err := w.reattach(ctx); err != nil {
				return err
			}
		}
		return renameio.WriteFile(dir+labelSuffix, []byte(want.String()), 0o600, renameio.WithTempDir(s.dir))
	})
	return w, err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func (w *Worktree) checkOut(ctx context.Context, from string) error {
	if from == "" {
		mirror, err := w.slot.fetch(ctx)
		if err != nil {
			return err
		}
		from = mirror.Head()
		if from == "" {
			return fmt.Errorf("%s has no commits to build on; push a first one", w.slot.name)
		}
	}
	commit, err := w.slot.resolve(ctx, headRef(w.Branch))
	if err == nil && commit == "" {
		commit, err = from, w.slot.setBranch(ctx, w.Branch, from, from)
	}
	if err != nil {
		return err
	}
	if err := os.RemoveAll(w.Dir + labelSuffix); err != nil {
		return err
	}
	if err := w.slot.addWorktree(ctx, w.Dir, commit); err != nil {
		return err
	}
	return checkout{slot: w.slot, dir: w.Dir}.exemptOlderFiles(ctx, commit)
}

// reattach gives the worktree a new .git and new submodules, and keeps its files.
func (w *Worktree) reattach(ctx context.Context) error {
	base, err := w.slot.git(ctx, "rev-parse", baseRef(w.Branch))
	if err != nil {
		return err
	}
	if err := sandbox.RemoveAll(filepath.Join(w.Dir, ".git")); err != nil {
		return err
	}
	c := checkout{slot: w.slot, dir: w.Dir}
	if err := c.borrow(ctx); err != nil {
		return err
	}
	if err := c.write("HEAD", base+"\n"); err != nil {
		return err
	}
	if _, err := c.git(ctx, "read-tree", base); err != nil {
		return err
	}
	return c.addSubmodules(ctx, base)
}

// resolve returns what a revision names, or "" if nothing.
func (s slot) resolve(ctx context.Context, revision string) (string, error) {
	id, err := s.git(ctx, "rev-parse", "--verify", "--quiet", revision)
	if saidNo(err) {
		return "", nil
	}
	return id, err
}

// Commit commits all that the worktree holds. The branch is always its base and
// one commit, so nothing of an earlier draft is pushed. An unchanged tree keeps
// its commit.
func (w *Worktree) Commit(ctx context.Context, message string) (snapshot Snapshot, err error) {
	err = w.slot.locked(ctx, func(slot) error {
		snapshot, err = w.commit(ctx, message)
		return err
	})
	return snapshot, err
}

func (w *Worktree) commit(ctx context.Context, message string) (Snapshot, error) {
	s := w.stage(ctx)
	base, head := baseRef(w.Branch), headRef(w.Branch)
	s.addAll(w.Litter)
	if tree := s.git("write-tree"); tree != s.git("rev-parse", head+"^{tree}") {
		s.git("update-ref", head, s.commit(tree, base, message))
	}
	snapshot := Snapshot{
		Commit: s.git("rev-parse", head),
		Ignored: fields(s.git("ls-files", "-z", "--others", "--ignored", "--exclude-standard",
			"--directory", "--no-empty-directory")),
	}
	if s.err != nil {
		return Snapshot{}, s.err
	}
	inSubmodules, err := s.alteredInSubmodules(base)
	if err != nil {
		return Snapshot{}, err
	}
	snapshot.Ignored = append(snapshot.Ignored, inSubmodules...)
	snapshot.Changes, err = w.slot.changes(ctx, base, head)
	return snapshot, err
}

// Untracked lists what the worktree holds besides its base and what git ignores.
// A folder stands for all that it holds.
func (w *Worktree) Untracked(ctx context.Context) (paths []string, err error) {
	err = w.slot.locked(ctx, func(slot) error {
		s := w.stage(ctx)
		paths = fields(s.git("ls-files", "-z", "--others", "--exclude-standard", "--directory", "--no-empty-directory"))
		return s.err
	})
	return paths, err
}

// commonLitter is what running a project leaves behind, whether or not it has a
// .gitignore that says so.
const commonLitter = "node_modules/\n__pycache__/\n.venv/\n.pytest_cache/\n.mypy_cache/\n.ruff_cache/\n*.egg-info/\n"

var literalPattern = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")

// stage returns an index that holds the worktree's base. The caller holds the lock.
func (w *Worktree) stage(ctx context.Context) *comparison {
	excludes, patterns := filepath.Join(w.slot.dir, "litter"), bytes.NewBufferString(commonLitter)
	for _, path := range w.Litter {
		fmt.Fprintf(patterns, "/%s\n", literalPattern.Replace(path))
	}
	s := w.slot.compare(ctx, w.Dir, baseRef(w.Branch), "-c", "core.excludesFile="+excludes)
	s.err = errors.Join(s.err, os.WriteFile(excludes, patterns.Bytes(), 0o600))
	return s
}

func fields(out string) []string {
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
}
