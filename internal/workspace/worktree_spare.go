package workspace

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/ratatoskr/ratatoskr/internal/fence/sandbox"
)

// Copying thousands of installed files and then deleting them takes longer than most tests. So a finished worktree
// leaves its copy beside the kept result, and the next worktree takes that copy and replaces only the files that were
// touched. A gate never uses the spare copy.

const spareDir = "spare"

// PassOn takes what is installed out of a worktree that is about to be removed, for the next worktree to use.
func (t *Worktree) PassOn(ctx context.Context) {
	if err := t.settingUp(ctx, t.leaveSpare); err != nil {
		t.w.log.Debug("the next worktree will get a whole new copy of the set-up", "err", err)
	}
}

// leaveSpare does nothing if there is a spare copy already.
func (t *Worktree) leaveSpare(root *os.Root) error {
	if len(t.copied) == 0 || !modified(filepath.Join(t.kept.dir, spareDir)).IsZero() {
		return nil
	}
	return t.kept.withDraft(func(draft *os.Root) error {
		files, err := os.OpenRoot(place(filepath.Join(draft.Name(), "files")))
		if err != nil {
			return err
		}
		defer files.Close()
		for _, name := range t.kept.Made {
			_ = moveFolder(root, files, name) // what is missing is copied
		}
		if err := writeGob(filepath.Join(draft.Name(), "stamps"), t.copied); err != nil {
			return err
		}
		return os.Rename(draft.Name(), filepath.Join(t.kept.dir, spareDir))
	})
}

// takeSpare moves the spare copy, if there is one, into a worktree, and returns its stamps.
func (k *kept) takeSpare(root *os.Root) (stamps map[string]stamp) {
	_ = k.withDraft(func(draft *os.Root) error { // without stamps, every file is copied
		mine := filepath.Join(draft.Name(), spareDir)
		if err := os.Rename(filepath.Join(k.dir, spareDir), mine); err != nil {
			return err
		}
		files, err := os.OpenRoot(filepath.Join(mine, "files"))
		if err != nil {
			return err
		}
		defer files.Close()
		for _, name := range k.Made {
			_ = moveFolder(files, root, name)
		}
		return readGob(filepath.Join(mine, "stamps"), &stamps)
	})
	return stamps
}

// withDraft runs fn on a new folder beside the result, and removes it unless fn has renamed it.
func (k *kept) withDraft(fn func(draft *os.Root) error) error {
	dir, err := os.MkdirTemp(k.dir, "draft")
	if err != nil {
		return err
	}
	draft, err := os.OpenRoot(dir)
	if err == nil {
		err = errors.Join(fn(draft), draft.Close())
	}
	return errors.Join(err, sandbox.RemoveAll(dir))
}
