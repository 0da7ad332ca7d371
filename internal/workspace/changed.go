package workspace

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"

	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/gate"
)

const (
	// filesBytes bounds the changed files, old and new, which the gates hold all at once.
	filesBytes = 64 << 20
	// lfsBytes is the most that is read of a file in LFS.
	lfsBytes = 8 << 20
)

var errTooLarge = fmt.Errorf("the changed files are over %d MiB in all, which is more than the gates read; "+
	"leave large files out", filesBytes>>20)

// Changed is a commit's changed files as a checkout has them, and the checkouts of both sides.
type Changed struct {
	Files        []gate.File
	Base, Commit fs.FS
}

// ReadChange runs fn on what a commit changes, and then removes the checkouts.
func (w *Workspaces) ReadChange(ctx context.Context, c Checkout, base string, changes []fence.Change,
	fn func(Changed) error) error {
	before := c
	before.Commit, before.Dir = base, c.Dir+"-base"
	return w.Read(ctx, before, func(old *os.Root) error {
		return w.Read(ctx, c, func(now *os.Root) error {
			files, room := make([]gate.File, len(changes)), filesBytes
			for i, change := range changes {
				var err error
				if files[i], err = w.readFile(ctx, c, change, old, now); err != nil {
					return fmt.Errorf("cannot read %s: %w", change.Path, err)
				}
				room -= len(files[i].Old) + len(files[i].New)
				if room < 0 {
					return errTooLarge
				}
			}
			return fn(Changed{files, old.FS(), now.FS()})
		})
	})
}

func (w *Workspaces) readFile(
	ctx context.Context, c Checkout, change fence.Change, old, now *os.Root,
) (gate.File, error) {
	f := gate.File{Path: change.Path, Added: change.IsNew(), Deleted: change.IsDeleted()}
	read := func(root *os.Root) (string, fs.FileMode, error) {
		info, err := root.Lstat(f.Path)
		if err != nil {
			return "", 0, err
		}
		// Contents refuses a file that is too large, and returns only a pointer for a file in LFS.
		if info.Size() > lfsBytes {
			before, after, err := w.mirrors.Contents(ctx, c.Repo, change)
			if err != nil {
				return "", 0, err
			}
			f.Opaque = int64(max(len(before), len(after))) < info.Size()/2
		}
		switch {
		case info.IsDir() || f.Opaque:
			f.Opaque = true
			return "", info.Mode(), nil
		case info.Mode().Type() == fs.ModeSymlink:
			target, err := root.Readlink(f.Path)
			return target, info.Mode(), err
		}
		text, err := root.ReadFile(f.Path)
		return string(text), info.Mode(), err
	}
	var err error
	if !f.Added {
		f.Old, f.OldMode, err = read(old)
	}
	if !f.Deleted && err == nil {
		f.New, f.NewMode, err = read(now)
	}
	return f, err
}

// alter puts the checkout's Altered files in place. It removes the old files first, since a file can take a folder's
// place.
func (s *slot) alter() error {
	for _, file := range s.c.Altered {
		if isFolder(s.root, path.Dir(file.Path)) {
			if err := s.root.RemoveAll(file.Path); err != nil {
				return err
			}
		}
	}
	for _, file := range s.c.Altered {
		if file.Gone {
			continue
		}
		err := s.root.MkdirAll(path.Dir(file.Path), 0o755)
		if err == nil && file.Mode.Type() == fs.ModeSymlink {
			err = s.root.Symlink(file.Text, file.Path)
		} else if err == nil {
			err = s.root.WriteFile(file.Path, []byte(file.Text), file.Mode.Perm())
		}
		if err != nil {
			return &SetUpError{fmt.Sprintf("%s cannot be put in place: %v", file.Path, err)}
		}
	}
	return nil
}
