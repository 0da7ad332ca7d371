package workspace

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
)

// A stamp changes whenever a file does. No command can forge it, since a file's change time cannot be set.
type stamp struct {
	Inode                   uint64
	Size, Modified, Changed int64
}

func stampOf(info fs.FileInfo) stamp {
	stat := info.Sys().(*syscall.Stat_t)
	return stamp{stat.Ino, info.Size(), info.ModTime().UnixNano(), changeTime(stat)}
}

// A source is a file or a link of a checkout, as it once was.
type source struct {
	Hash  string
	Stamp stamp
}

// sources holds a checkout's files by path.
type sources map[string]source

// readSources reads the files that are wanted, in the folders that are wanted.
func readSources(root *os.Root, wanted func(name string, isDir bool) bool) (sources, error) {
	found := sources{}
	return found, fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.Name() == ".git" || !wanted(name, entry.IsDir()):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case !entry.IsDir():
			found[name], err = readSource(root, name)
		}
		return err
	})
}

// readSource returns an empty source for a path that is missing, or is neither a file nor a link.
func readSource(root *os.Root, name string) (source, error) {
	info, err := root.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return source{}, nil
	} else if err != nil {
		return source{}, err
	}
	if info.Mode().Type() == fs.ModeSymlink {
		target, err := root.Readlink(name)
		return source{digest("link", target), stampOf(info)}, err
	} else if !info.Mode().IsRegular() {
		return source{}, nil
	}
	file, err := openFile(root, name)
	if err != nil {
		return source{}, err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return source{digest(hash.Sum(nil), info.Mode()&0o100), stampOf(info)}, err
}

// openFile does not wait for a pipe that a command has put in a file's place.
func openFile(root *os.Root, name string) (*os.File, error) {
	return root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// untouched reports whether a file is exactly as it was when it was read.
func (s source) untouched(root *os.Root, name string) bool {
	info, err := root.Lstat(name)
	return err == nil && stampOf(info) == s.Stamp
}

// altered returns the files whose content is no longer the same, or cannot be read.
func (s sources) altered(root *os.Root) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s)), func(name string) bool {
		if s[name].untouched(root, name) {
			return true
		}
		now, err := readSource(root, name)
		return err == nil && now.Hash == s[name].Hash
	})
}

// hashes returns the hashes of the files that match.
func (s sources) hashes(match func(name string) bool) map[string]string {
	hashes := map[string]string{}
	for name, source := range s {
		if match(name) {
			hashes[name] = source.Hash
		}
	}
	return hashes
}

// digest returns a short hash of a list of plain values.
func digest(values ...any) string {
	text, _ := json.Marshal(values) // plain values always encode
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}

// hold reports whether a path is one of the files, or a folder above one.
func (s sources) hold(name string) bool {
	for other := range s {
		if other == name || strings.HasPrefix(other, name+"/") {
			return true
		}
	}
	return false
}

// additions returns what the checkout holds besides these files. A folder stands for all that it holds.
func (s sources) additions(root *os.Root) (added []string, err error) {
	folders := map[string]bool{".": true}
	for name := range s {
		for dir := path.Dir(name); !folders[dir]; dir = path.Dir(dir) {
			folders[dir] = true
		}
	}
	err = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if _, known := s[name]; err != nil || known || folders[name] {
			return err
		}
		if entry.Name() != ".git" {
			added = append(added, name)
		}
		if entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	return added, err
}

// changedFrom returns the files that are new, gone or different.
func (s sources) changedFrom(old sources) (changed []string) {
	for _, side := range []sources{s, old} {
		for name := range side {
			if s[name].Hash != old[name].Hash {
				changed = append(changed, name)
			}
		}
	}
	return changed
}
