package workspace

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/fence/sandbox"
)

// relocateBytes is the size of the largest text file in which a path is looked for.
const relocateBytes = 4 << 20

// kept is the result of one set-up. It lies where no command can reach, and never changes.
type kept struct {
	ID      string             // differs between two results, even under the same key
	Inputs  string             // the key of the inputs that it was made from
	Made    []string           // the files and folders that the set-up added
	Rewrote map[string]rewrite // the commit's files that it changed
	// Downloads are the folders of the gates' cache without which the result is of no use.
	Downloads []string

	// A virtual environment, an editable install and a CMake cache name the places where they were made.
	Checkout, Cache string
	Relocated       map[string]bool // the text files that name Checkout or Cache

	dir string
}

// A rewrite is a file's hashes before and after the set-up.
type rewrite struct{ Before, After string }

// readKept returns the result that is kept under key, or nil.
func (w *Workspaces) readKept(repo config.Repo, key string) *kept {
	k := &kept{dir: w.cachePath(repo, keptDir, key)}
	if readGob(filepath.Join(k.dir, "record"), k) != nil || !w.hasDownloads(repo, ForGates, k) {
		return nil
	}
	touch(k.dir)
	return k
}

// findKept returns the result that is kept under key if it replaces none of a commit's own files, or else nil.
func (w *Workspaces) findKept(repo config.Repo, key string, files sources) *kept {
	k := w.readKept(repo, key)
	if k == nil || slices.ContainsFunc(k.Made, files.hold) {
		return nil
	}
	for name, rewrote := range k.Rewrote {
		if hash := files[name].Hash; hash != rewrote.Before && hash != rewrote.After {
			return nil
		}
	}
	return k
}

func (k *kept) exists() bool {
	_, err := os.Stat(k.dir)
	return err == nil
}

// keep moves the result of a set-up out of the slot. The result's folder gets its final name only when it is
// complete.
func (s *slot) keep(key string, trusted bool) (*kept, error) {
	k := &kept{ID: rand.Text(), Inputs: s.setUp.key(s.state.Sources), Rewrote: map[string]rewrite{},
		dir: s.w.cachePath(s.c.Repo, keptDir, key)}
	k.Checkout, k.Cache = place(s.shell.command.Dir), place(s.w.cachePath(s.c.Repo, string(s.cacheFor(trusted))))
	k.Downloads = s.w.downloads(s.c.Repo, ForGates, downloadFolders)
	made, err := s.state.Sources.additions(s.root)
	if err != nil {
		return nil, err
	}
	k.Made = slices.DeleteFunc(made, func(name string) bool { return !s.setUp.Keeps(name) })
	for _, name := range s.state.Sources.altered(s.root) {
		now, err := readSource(s.root, name)
		if err != nil {
			return nil, err
		}
		if s.setUp.Keeps(name) {
			k.Rewrote[name] = rewrite{s.state.Sources[name].Hash, now.Hash}
		}
	}
	draft := k.dir + ".new"
	if err := errors.Join(sandbox.RemoveAll(draft), os.MkdirAll(filepath.Join(draft, "files"), 0o700)); err != nil {
		return nil, err
	}
	defer func() { _ = sandbox.RemoveAll(draft) }()
	files, err := os.OpenRoot(filepath.Join(draft, "files"))
	if err != nil {
		return nil, err
	}
	defer files.Close()
	var unmoved []string
	for _, name := range k.paths() {
		if !isFolder(s.root, name) || hasHardLinks(s.root, name) || moveFolder(s.root, files, name) != nil {
			unmoved = append(unmoved, name)
		}
	}
	if err := (&copier{moves: strings.NewReplacer()}).copy(s.root, files, unmoved); err != nil {
		return nil, err
	}
	if k.Relocated, err = naming(files.Name(), k.Checkout, k.Cache); err != nil {
		return nil, err
	}
	if err := writeGob(filepath.Join(draft, "record"), k); err != nil {
		return nil, err
	}
	if err := sandbox.RemoveAll(k.dir); err != nil { // an unreadable result may be in the way
		return nil, err
	}
	return k, os.Rename(draft, k.dir)
}

func (k *kept) paths() []string {
	return slices.Concat(k.Made, slices.Sorted(maps.Keys(k.Rewrote)))
}

// naming returns the text files under dir that name one of the places.
func naming(dir string, places ...string) (map[string]bool, error) {
	found := map[string]bool{}
	return found, filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		if info, err := entry.Info(); err != nil || info.Size() > relocateBytes {
			return err
		}
		text, err := os.ReadFile(name)
		named := func(place string) bool { return bytes.Contains(text, []byte(place)) }
		if !bytes.Contains(text, []byte{0}) && slices.ContainsFunc(places, named) {
			found[name[len(dir)+1:]] = true
		}
		return err
	})
}

// copyTo puts paths of the result in the shell's checkout, and returns the stamps of their files. If c knows an
// earlier copy there, only the files that were touched are copied again.
func (k *kept) copyTo(shell *Shell, root *os.Root, paths []string, c *copier) (map[string]stamp, error) {
	files, err := os.OpenRoot(filepath.Join(k.dir, "files"))
	if err != nil {
		return nil, err
	}
	defer files.Close()
	checkout, cache := place(shell.command.Dir), place(shell.command.Cache)
	c.moves, c.relocated = strings.NewReplacer(k.Checkout, checkout, k.Cache, cache), k.Relocated
	err = c.copy(files, root, paths)
	return c.stamps, err
}
