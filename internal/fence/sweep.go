package fence

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/fence/sandbox"
)

// Discard removes a worktree and its branch, once their work is safe elsewhere.
func (m *Mirrors) Discard(ctx context.Context, repo config.Repo, branch, dir string) error {
	return m.locked(ctx, repo, func(s slot) error {
		if err := removeWorktree(dir); err != nil {
			return err
		}
		// Mark the view as stale, however recent it is. There may be no view.
		_ = os.Chtimes(s.stampFile(), time.Time{}, time.Unix(1, 0))
		return s.dropBranch(ctx, branch)
	})
}

func removeWorktree(dir string) error {
	if err := os.RemoveAll(dir + labelSuffix); err != nil {
		return err
	}
	return sandbox.RemoveAll(dir)
}

func (s slot) dropBranch(ctx context.Context, branch string) error {
	for _, ref := range []string{testedRef(branch), headRef(branch), baseRef(branch)} {
		if _, err := s.git(ctx, "update-ref", "-d", ref); err != nil {
			return err
		}
	}
	return nil
}

// Sweep removes the folders in root that are not in use and were last used
// longer ago than age. A worktree's files, except what git ignores, are first
// committed to its branch, which stays in the mirror unless the remote has that
// commit. On any doubt a folder stays.
func (m *Mirrors) Sweep(ctx context.Context, root string, age time.Duration, inUse func(dir string) bool) error {
	entries, err := os.ReadDir(root)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		dir := filepath.Join(root, entry.Name())
		if entry.IsDir() && !usedSince(dir, age) && !usedSince(dir+labelSuffix, age) && !inUse(dir) {
			err = errors.Join(err, m.sweep(ctx, dir, age))
		}
	}
	return err
}

func usedSince(path string, age time.Duration) bool {
	info, err := os.Lstat(path)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	return time.Since(info.ModTime()) < age
}

func (m *Mirrors) sweep(ctx context.Context, dir string, age time.Duration) error {
	label, err := readLabel(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return sandbox.RemoveAll(dir) // a copy for reading or testing
	}
	name, branch := label.repo, label.branch
	if err := errors.Join(err, CheckName(name)); err != nil {
		return err
	}
	return m.slotNamed(name).locked(ctx, func(s slot) error {
		if usedSince(dir+labelSuffix, age) {
			return nil // the work was resumed meanwhile
		}
		w := &Worktree{Dir: dir, Branch: branch, slot: s}
		snapshot, err := w.commit(ctx, "Unfinished work")
		if err != nil {
			return err
		}
		holders, err := s.git(ctx, "for-each-ref", "--contains", snapshot.Commit, tracking)
		if err == nil {
			err = removeWorktree(dir)
		}
		if err != nil || holders == "" {
			return err
		}
		return s.dropBranch(ctx, branch)
	})
}
