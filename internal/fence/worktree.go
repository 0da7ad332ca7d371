package fence

import (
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

	slot slot
}

// Snapshot is a worktree's commit, and how its tree differs from the base's.
type Snapshot struct {
	Commit  string
	Changes []Change // a renamed file is two
	Ignored []string // written, but left out because git ignores it
}

// Change is one path that differs.
type Change struct {
	Path string

	oldMode, newMode string
}

const noFile, plainFile = "000000", "100644"

// IsNew reports whether the base lacks the path.
func (c Change) IsNew() bool { return c.oldMode == noFile }

// IsPlainFile reports whether the path is on neither side a link, a submodule
// or a program.
func (c Change) IsPlainFile() bool {
	return (c.oldMode == noFile || c.oldMode == plainFile) && (c.newMode == noFile || c.newMode == plainFile)
}

// Worktree returns a worktree at dir for branch, cut from the newly fetched base.
// Called again, it gives back the same work.
func (m *Mirrors) Worktree(ctx context.Context, repo config.Repo, branch, dir string) (w *Worktree, err error) {
	err = m.locked(ctx, repo, func(s slot) error {
		w = &Worktree{Dir: dir, Branch: branch, slot: s}
		label := []byte(s.name + "\n" + branch)
		if old, err := os.ReadFile(dir + labelSuffix); err != nil || string(old) != string(label) || !exists(dir) {
			if err := w.checkOut(ctx); err != nil {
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

func (w *Worktree) checkOut(ctx context.Context) error {
	mirror, err := w.slot.fetch(ctx)
	if err != nil {
		return err
	}
	commit, err := w.slot.resolve(ctx, headRef(w.Branch))
	if err != nil {
		return err
	}
	if commit == "" {
		if commit = mirror.Head(); commit == "" {
			return fmt.Errorf("%s has no commits to build on; push a first one", w.slot.name)
		}
		for _, ref := range []string{baseRef(w.Branch), headRef(w.Branch)} {
			if _, err := w.slot.git(ctx, "update-ref", ref, commit); err != nil {
				return err
			}
		}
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
	index := filepath.Join(w.slot.dir, "index")
	if err := errors.Join(os.RemoveAll(index), os.RemoveAll(index+".lock")); err != nil {
		return Snapshot{}, err
	}
	var failure error
	run := func(args ...string) (out string) {
		if failure == nil {
			paths := []string{"-C", w.Dir, "--git-dir", w.slot.gitDir(), "--work-tree", w.Dir, "-c", "core.excludesFile=" + os.DevNull}
			out, failure = git(ctx, []string{"GIT_INDEX_FILE=" + index}, append(paths, args...)...)
		}
		return out
	}
	base, head := baseRef(w.Branch), headRef(w.Branch)
	run("read-tree", base)
	run("add", "--all")
	if tree := run("write-tree"); tree != run("rev-parse", head+"^{tree}") {
		run("update-ref", head, run("commit-tree", "-p", base, "-m", strings.ReplaceAll(message, "\x00", ""), tree))
	}
	snapshot := Snapshot{
		Commit:  run("rev-parse", head),
		Ignored: fields(run("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory", "--no-empty-directory")),
	}
	// Each change is ":<old mode> <new mode> <old id> <new id> <status>", then its path.
	raw := fields(run("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", base, head))
	for i := 0; i+1 < len(raw); i += 2 {
		snapshot.Changes = append(snapshot.Changes, Change{Path: raw[i+1], oldMode: raw[i][1:7], newMode: raw[i][8:14]})
	}
	if failure != nil {
		return Snapshot{}, failure
	}
	return snapshot, nil
}

func fields(out string) []string {
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
}

// Added visits every path and line that a worktree's commit adds, in binary
// files too.
func (m *Mirrors) Added(ctx context.Context, repo config.Repo, commit string, visit func(path, line string) error) error {
	patch, err := m.slotNamed(repo.Name).git(ctx, "diff-tree", "-p", "-U0", "--text", "--no-renames", "--no-commit-id", commit)
	if err != nil {
		return err
	}
	var path string
	for line := range strings.SplitSeq(patch, "\n") {
		if strings.HasPrefix(line, "diff --git ") {
			path = line[strings.LastIndex(line, "b/")+2:]
			if _, full, ok := strings.Cut(line, " b/"); ok {
				path = full
			}
		} else if !strings.HasPrefix(line, "+") {
			continue
		}
		if err := visit(path, line); err != nil {
			return err
		}
	}
	return nil
}

// Patch returns a worktree's commit as a list of its files and then its diff.
func (m *Mirrors) Patch(ctx context.Context, repo config.Repo, commit string) (string, error) {
	return m.slotNamed(repo.Name).git(ctx, "diff-tree", "-p", "--stat", "--no-commit-id", commit)
}
