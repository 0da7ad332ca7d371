package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Each worktree has a new path, and Cargo would compile every dependency again in it. So the first worktree whose
// tests pass leaves a copy of its compiler's folders beside the kept result, and later worktrees start from that
// copy. A gate never uses it.

const agentsBuilds = "agents-builds"

// builds lists the compiler's folders, except those that the set-up makes, which are copied with its result.
func (t *Worktree) builds() []string {
	if t.kept == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(t.setUp.Builds), func(name string) bool {
		return slices.Contains(t.kept.Made, name)
	})
}

// leaveBuilds saves the compiler's folders for later worktrees, unless an earlier worktree has done so.
func (t *Worktree) leaveBuilds(root *os.Root) error {
	builds := slices.DeleteFunc(t.builds(), func(name string) bool { return !isFolder(root, name) })
	if len(builds) == 0 || !modified(filepath.Join(t.kept.dir, agentsBuilds)).IsZero() {
		return nil
	}
	return t.kept.withDraft(func(draft *os.Root) error {
		if err := (&copier{moves: strings.NewReplacer()}).copy(root, draft, builds); err != nil {
			return err
		}
		touch(draft.Name())
		return os.Rename(draft.Name(), filepath.Join(t.kept.dir, agentsBuilds))
	})
}

// takeBuilds copies the saved compiler's folders into the worktree, but only if they are older than the worktree's
// files. Otherwise a compiler would take those files for already compiled.
func (t *Worktree) takeBuilds(root *os.Root) error {
	builds := slices.DeleteFunc(t.builds(), func(name string) bool { return exists(root, name) })
	if len(builds) == 0 {
		return nil
	}
	from, err := os.OpenRoot(filepath.Join(t.kept.dir, agentsBuilds))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer from.Close()
	left := modified(from.Name()).UnixNano()
	for _, file := range t.watched {
		if file.Stamp.Modified <= left {
			return nil
		}
	}
	return (&copier{moves: strings.NewReplacer()}).copy(from, root, builds)
}
