package workspace

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

// A copier makes files in one folder equal to those in another. It makes no hard
// link, through which a command could write to the original, and follows no link.
type copier struct {
	// moves rewrites the old paths that appear in links, and in the files in relocated.
	moves     *strings.Replacer
	relocated map[string]bool
	// earlier has the stamps of an earlier copy, whose untouched files stay.
	earlier map[string]stamp
	// moved says that the earlier copy was made at another path, which its links and relocated files name.
	moved bool
	// onlyAdds leaves alone whatever is there already.
	onlyAdds bool

	mu     sync.Mutex
	stamps map[string]stamp // of this copy
	spare  chan struct{}    // holds a value for each extra goroutine that is running
}

// copy copies the files and folders at paths. A path that from lacks is removed from to.
func (c *copier) copy(from, to *os.Root, paths []string) error {
	c.stamps, c.spare = map[string]stamp{}, make(chan struct{}, runtime.GOMAXPROCS(0))
	for _, name := range paths {
		if err := to.MkdirAll(path.Dir(name), 0o755); err != nil {
			return err
		}
		if err := c.entry(from, to, name, name); err != nil {
			return err
		}
	}
	return nil
}

// entry copies name, whose path from the top is full.
func (c *copier) entry(from, to *os.Root, name, full string) error {
	have, err := to.Lstat(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if have != nil && !have.IsDir() && (c.onlyAdds || c.stays(full, have)) {
		c.note(full, have)
		return nil
	}
	want, err := from.Lstat(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if have != nil && (want == nil || !want.IsDir() || !have.IsDir()) {
		if c.onlyAdds {
			return nil
		}
		if err := remove(to, name); err != nil {
			return err
		}
	}
	switch {
	case want == nil:
		return nil
	case want.IsDir():
		return c.folder(from, to, name, full, want.Mode().Perm()|0o700)
	case want.Mode().Type() == fs.ModeSymlink:
		err = c.link(from, to, name)
	case want.Mode().IsRegular():
		err = c.file(from, to, name, c.relocated[full], want)
	default: // a socket or a pipe means nothing without its process
		return nil
	}
	if err != nil {
		return err
	}
	made, err := to.Lstat(name)
	if err == nil {
		c.note(full, made)
	}
	return err
}

// stays reports whether a file or link of the earlier copy is still right.
func (c *copier) stays(full string, have fs.FileInfo) bool {
	namesPlace := c.relocated[full] || have.Mode().Type() == fs.ModeSymlink
	return stampOf(have) == c.earlier[full] && (!c.moved || !namesPlace)
}

func (c *copier) note(full string, info fs.FileInfo) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stamps[full] = stampOf(info)
}

func (c *copier) folder(from, to *os.Root, name, full string, mode fs.FileMode) error {
	err := to.Mkdir(name, mode)
	existed := errors.Is(err, fs.ErrExist)
	if existed {
		err = to.Chmod(name, mode)
	}
	if err != nil {
		return err
	}
	if from, err = from.OpenRoot(name); err != nil {
		return err
	}
	defer from.Close()
	if to, err = to.OpenRoot(name); err != nil {
		return err
	}
	defer to.Close()
	names, err := list(from)
	if err == nil && existed && !c.onlyAdds {
		var others map[string]bool
		others, err = list(to)
		maps.Copy(names, others)
	}
	if err != nil {
		return err
	}
	var group errgroup.Group
	for name := range names {
		select {
		case c.spare <- struct{}{}:
			group.Go(func() error {
				defer func() { <-c.spare }()
				return c.entry(from, to, name, full+"/"+name)
			})
		default:
			err = c.entry(from, to, name, full+"/"+name)
		}
		if err != nil {
			break
		}
	}
	return errors.Join(err, group.Wait())
}

func list(root *os.Root) (map[string]bool, error) {
	dir, err := root.Open(".")
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	entries, err := dir.Readdirnames(0)
	names := make(map[string]bool, len(entries))
	for _, name := range entries {
		names[name] = true
	}
	return names, err
}

func (c *copier) link(from, to *os.Root, name string) error {
	target, err := from.Readlink(name)
	if err != nil {
		return err
	}
	return to.Symlink(c.moves.Replace(target), name)
}

// file copies a file and keeps its modification time, by which compilers and Python judge what they have cached.
func (c *copier) file(from, to *os.Root, name string, relocate bool, info fs.FileInfo) error {
	in, err := openFile(from, name)
	if err != nil {
		return err
	}
	defer in.Close()
	var content io.Reader = in // from file to file, the kernel shares blocks where the file system can
	if relocate {
		text, err := io.ReadAll(in)
		if err != nil {
			return err
		}
		content = bytes.NewBufferString(c.moves.Replace(string(text)))
	}
	out, err := to.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(out, content)
	if err = errors.Join(err, out.Close()); err != nil {
		return errors.Join(err, to.Remove(name))
	}
	return to.Chtimes(name, time.Time{}, info.ModTime())
}

// moveFolder moves a folder to the same name under another root, and follows no link.
// No command may be running under either root.
func moveFolder(from, to *os.Root, name string) error {
	if err := to.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	if !isFolder(from, name) || !isFolder(to, path.Dir(name)) {
		return syscall.ENOTDIR
	}
	return os.Rename(filepath.Join(from.Name(), name), filepath.Join(to.Name(), name))
}

// hasHardLinks reports whether a folder's files may have other names, such as in a package manager's cache.
func hasHardLinks(root *os.Root, name string) bool {
	return filepath.Walk(filepath.Join(root.Name(), name), func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() && info.Sys().(*syscall.Stat_t).Nlink > 1 {
			return syscall.EMLINK
		}
		return err
	}) != nil
}

// remove also removes a folder that a command has made read-only.
func remove(root *os.Root, name string) error {
	if root.RemoveAll(name) == nil {
		return nil
	}
	_ = fs.WalkDir(root.FS(), name, func(name string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = root.Chmod(name, 0o700) // the removal reports what matters
		}
		return nil
	})
	return root.RemoveAll(name)
}
