package workspace

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/ratatoskr/ratatoskr/internal/fence/sandbox"
	"github.com/ratatoskr/ratatoskr/internal/project"
)

// A slot is a folder in which one clean checkout after another is made. Compilers
// know a file by its path and its time, and here both stay the same until the file
// changes. One caller at a time holds a slot, and a repository gets as many as it needs.
type slot struct {
	w     *Workspaces
	c     Checkout // Commit is what is checked out now
	cache Cache
	dir   string // holds the checkout, the state and what is put aside
	lock  *flock.Flock

	root  *os.Root // the checkout
	shell *Shell
	setUp setUp
	state slotState
}

// slotState is what one use of a slot tells the next.
type slotState struct {
	Sources sources
	Kept    string           // the ID of the result that was copied here
	Copy    map[string]stamp // the stamps of that copy's files
	Carried []string         // what moves on to the next checkout: the copy, and compilers' folders
}

// inSlot runs fn on a clean checkout in a free slot of a group.
func (w *Workspaces) inSlot(ctx context.Context, c Checkout, group string, cache Cache, fn func(*slot) error) error {
	use, err := w.useCache(ctx, c.Repo)
	if err != nil {
		return err
	}
	defer use.Close()
	s, err := w.takeSlot(c, group, cache)
	if err != nil {
		return err
	}
	defer s.release()
	if err := s.checkOut(ctx, c.Commit); err != nil {
		return err
	}
	return fn(s)
}

func (w *Workspaces) takeSlot(c Checkout, group string, cache Cache) (*slot, error) {
	for n := 0; ; n++ {
		s := &slot{w: w, c: c, cache: cache, dir: w.cachePath(c.Repo, slotsDir, fmt.Sprintf("%s-%d", group, n))}
		if err := os.MkdirAll(s.dir, 0o700); err != nil {
			return nil, err
		}
		s.lock = flock.New(s.path("lock"))
		free, err := s.lock.TryLock()
		if err != nil {
			return nil, err
		}
		if !free {
			continue
		}
		// The state is removed until release writes it again, so that after a crash nothing in the slot is reused.
		if readGob(s.path("state"), &s.state) != nil {
			s.state = slotState{}
		}
		if err := errors.Join(os.RemoveAll(s.path("state")), sandbox.RemoveAll(s.path("aside"))); err != nil {
			return nil, errors.Join(err, s.lock.Close())
		}
		return s, nil
	}
}

func (s *slot) path(names ...string) string {
	return filepath.Join(append([]string{s.dir}, names...)...)
}

// checkoutPath ends in the repository's name, as in a clone.
func (s *slot) checkoutPath() string { return filepath.Join("clone", s.c.Repo.Name) }

func (s *slot) release() {
	if s.root != nil {
		s.root.Close()
		_ = writeGob(s.path("state"), s.state) // without it, the next use starts afresh
	}
	s.lock.Close()
}

// checkOut replaces the checkout with a clean one of commit.
func (s *slot) checkOut(ctx context.Context, commit string) (err error) {
	earlier := s.clear()
	dir := s.path(s.checkoutPath())
	if err := s.w.mirrors.CheckoutAt(ctx, s.c.Repo, commit, dir); err != nil {
		return err
	}
	if s.root, err = os.OpenRoot(dir); err != nil {
		return err
	}
	if s.state.Sources, err = readSources(s.root, func(string, bool) bool { return true }); err != nil {
		return err
	}
	for name, now := range s.state.Sources {
		if old, ok := earlier[name]; ok && old.Hash == now.Hash {
			s.state.Sources[name] = s.backdate(name, now, old)
		}
	}
	s.c.Commit, s.setUp = commit, setUpOf(s.c.Repo, dir)
	if s.shell, err = s.w.shell(ctx, s.c.Repo, dir, s.cache); err != nil {
		return err
	}
	s.shell.Progress = s.c.Progress
	return nil
}

// clear puts aside the folders that move on to the next checkout, and returns the sources that no command has
// touched. It ignores errors, since a folder that it fails to save is only made again.
func (s *slot) clear() (untouched sources) {
	if s.root != nil {
		s.root.Close()
	}
	untouched, carried := s.state.Sources, s.state.Carried
	s.root, s.state.Sources, s.state.Carried = nil, nil, nil
	root, err := os.OpenRoot(s.path(s.checkoutPath()))
	if err != nil {
		return nil
	}
	defer root.Close()
	for name, source := range untouched {
		if !source.untouched(root, name) {
			delete(untouched, name)
		}
	}
	_ = os.Mkdir(s.path("aside"), 0o700)
	for _, name := range carried {
		if isFolder(root, name) && dropTestOutput(root, name) == nil {
			_ = os.Rename(s.path(s.checkoutPath(), name), s.path("aside", digest(name)))
		}
	}
	return untouched
}

// dropTestOutput removes what tests have written in a compiler's folder, since those files could make a later
// commit's tests pass. For Cargo it removes target/tmp, and elsewhere every file that is newer than the build.
func dropTestOutput(root *os.Root, dir string) error {
	if path.Base(dir) == "target" {
		return remove(root, dir+"/tmp")
	}
	mark := dir + "/" + project.BuiltMark
	built, err := root.Lstat(mark)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	err = fs.WalkDir(root.FS(), dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil && stampOf(info).Changed > built.ModTime().UnixNano() {
			err = root.Remove(name)
		}
		return err
	})
	return errors.Join(err, root.RemoveAll(mark))
}

// isFolder reports whether name is a folder, with no link on the way to it.
func isFolder(root *os.Root, name string) bool {
	if name == "." {
		return true
	}
	info, err := root.Lstat(name)
	return err == nil && info.IsDir() && isFolder(root, filepath.Dir(name))
}

// backdate gives a file the time that it had in the last checkout.
func (s *slot) backdate(name string, now, old source) source {
	info, err := s.root.Lstat(name)
	if err != nil || !info.Mode().IsRegular() ||
		s.root.Chtimes(name, time.Time{}, time.Unix(0, old.Stamp.Modified)) != nil {
		return now
	}
	if info, err = s.root.Lstat(name); err == nil {
		now.Stamp = stampOf(info)
	}
	return now
}

// carry brings back the folders that were put aside, and has them put aside again next time.
func (s *slot) carry(names []string) {
	for _, name := range names {
		if s.state.Sources.hold(name) || slices.Contains(s.state.Carried, name) {
			continue
		}
		s.state.Carried = append(s.state.Carried, name)
		if isFolder(s.root, filepath.Dir(name)) {
			_ = os.Rename(s.path("aside", digest(name)), s.path(s.checkoutPath(), name)) // there may be none
		}
	}
}

func readGob(name string, v any) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	return gob.NewDecoder(file).Decode(v)
}

// writeGob need not be atomic, since a file that is cut short does not decode.
func writeGob(name string, v any) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(gob.NewEncoder(file).Encode(v), file.Close())
}
