package home

import (
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// A stamp tells one version of a file from the next without reading it. The
// inode and the change time catch a copy that keeps size and modification time,
// and a chmod. A file that is not there has the zero stamp.
type stamp struct {
	size, modified, changed int64
	inode                   uint64
}

func stampOf(path string) stamp {
	var st unix.Stat_t
	if unix.Stat(path, &st) != nil {
		return stamp{}
	}
	return stamp{st.Size, st.Mtim.Nano(), st.Ctim.Nano(), st.Ino}
}

// stamps holds, by path, the stamp of each file and folder from just before it
// was read, so that a write during the read shows as a change.
type stamps map[string]stamp

func (s stamps) add(path string) {
	if _, ok := s[path]; !ok {
		s[path] = stampOf(path)
	}
}

func (s stamps) current() bool {
	for path, was := range s {
		if stampOf(path) != was {
			return false
		}
	}
	return true
}

// stampedFS stamps every file that is asked for, so the files that are watched are
// exactly the files that the handbook's loader looked for.
type stampedFS struct {
	dir    string
	stamps stamps
}

func (f stampedFS) Open(name string) (fs.File, error) {
	f.stamps.add(filepath.Join(f.dir, name))
	return os.DirFS(f.dir).Open(name)
}

func (f stampedFS) Stat(name string) (fs.FileInfo, error) {
	f.stamps.add(filepath.Join(f.dir, name))
	return fs.Stat(os.DirFS(f.dir), name)
}
