package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"

	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/gate"
)

const (
	// filesBytes bounds the changed files, old and new, which the gates hold all at once.
	filesBytes = 64 << 20
	// binaryBytes is the most that is read of a file that is not text.
	binaryBytes = 8 << 20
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
			r := sideReader{room: filesBytes}
			files := make([]gate.File, len(changes))
			for i, change := range changes {
				f := &files[i]
				f.Path, f.Added, f.Deleted = change.Path, change.IsNew(), change.IsDeleted()
				if !f.Added {
					f.Old, f.OldMode = r.read(old, f)
				}
				if !f.Deleted {
					f.New, f.NewMode = r.read(now, f)
				}
				if r.err != nil {
					return fmt.Errorf("cannot read %s: %w", f.Path, r.err)
				}
			}
			return fn(Changed{files, old.FS(), now.FS()})
		})
	})
}

// sideReader reads files until it has no room, and keeps its first error.
type sideReader struct {
	room int64
	err  error
}

func (r *sideReader) read(root *os.Root, f *gate.File) (text string, mode fs.FileMode) {
	info, err := root.Lstat(f.Path)
	switch {
	case err != nil:
	case info.IsDir():
		f.Opaque = true
	case info.Mode().Type() == fs.ModeSymlink:
		text, err = root.Readlink(f.Path)
	default:
		text, err = r.readFile(root, f, info.Size())
	}
	if err != nil {
		r.err = errors.Join(r.err, err)
		return "", 0
	}
	return text, info.Mode()
}

func (r *sideReader) readFile(root *os.Root, f *gate.File, size int64) (string, error) {
	file, err := root.Open(f.Path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	var text bytes.Buffer
	if _, err := text.ReadFrom(io.LimitReader(file, 8<<10)); err != nil {
		return "", err
	}
	if size > binaryBytes && bytes.IndexByte(text.Bytes(), 0) >= 0 {
		f.Opaque = true
		return "", nil
	}
	r.room -= size
	if r.room < 0 {
		return "", errTooLarge
	}
	text.Grow(int(size))
	_, err = text.ReadFrom(file)
	return text.String(), err
}

// alter puts the checkout's Altered files in place. Those that go are first, since a
// file can take a folder's place.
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
