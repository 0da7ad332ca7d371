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
)

// BranchPrefix starts the name of every branch that the hub makes. None is ever a base.
const BranchPrefix = "ratatoskr/"

// The mirror's own refs for a branch of the hub's.
func headRef(branch string) string   { return "refs/heads/" + branch }
func baseRef(branch string) string   { return "refs/bases/" + branch }
func testedRef(branch string) string { return "refs/tested/" + branch }

// labelSuffix names the file beside a worktree that says whose it is. It exists
// only while the worktree is whole, and lies where no agent can write.
const labelSuffix = ".branch"

// Worktree is a checkout in which work on one branch is written.
type Worktree struct {
	Dir, Branch string
	// Litter are paths that are no part of the work, such as what a set-up made.
	Litter []string

	slot slot
}

// Snapshot is a worktree's commit, and how its tree differs from the base's.
type Snapshot struct {
	Commit  string
	Changes []Change // a renamed file is two
	Ignored []string // written, but left out because git ignores it
}

// Worktree returns a worktree at dir for branch, cut from a commit or, for "",
// from the newly fetched base. Called again, it gives back the same work.
func (m *Mirrors) Worktree(ctx context.Context, repo config.Repo, branch, dir, from string) (w *Worktree, err error) {
	err = m.locked(ctx, repo, func(s slot) error {
		w = &Worktree{Dir: dir, Branch: branch, slot: s}
		label := []byte(s.name + "\n" + branch)
		if old, err := os.ReadFile(dir + labelSuffix); err != nil || string(old) != string(label) || !exists(dir) {
			if err := w.checkOut(ctx, from); err != nil {
				return err
			}
		}
		return renameio.WriteFile(dir+labelSuffix, label, 0o600, renameio.WithTempDir(s.dir))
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
		if from = mirror.Head(); from == "" {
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
	return w.slot.addWorktree(ctx, w.Dir, commit)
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
	s.git("add", "--all")
	if tree := s.git("write-tree"); tree != s.git("rev-parse", head+"^{tree}") {
		s.git("update-ref", head, s.commit(tree, base, message))
	}
	snapshot := Snapshot{
		Commit:  s.git("rev-parse", head),
		Ignored: fields(s.git("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory", "--no-empty-directory")),
	}
	if s.err != nil {
		return Snapshot{}, s.err
	}
	var err error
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

// stage returns an index that holds the worktree's base. It needs the lock.
func (w *Worktree) stage(ctx context.Context) *staging {
	excludes, patterns := filepath.Join(w.slot.dir, "litter"), bytes.NewBufferString(commonLitter)
	for _, path := range w.Litter {
		fmt.Fprintf(patterns, "/%s\n", literalPattern.Replace(path))
	}
	s := w.slot.staging(ctx, "-C", w.Dir, "--work-tree", w.Dir, "-c", "core.excludesFile="+excludes)
	s.err = errors.Join(s.err, os.WriteFile(excludes, patterns.Bytes(), 0o600))
	s.git("read-tree", baseRef(w.Branch))
	return s
}

func fields(out string) []string {
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
}
