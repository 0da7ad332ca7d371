package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// written is an entry of a folder that has changed since a command started.
type written struct {
	root  *os.Root // of the folder, which a command's links cannot lead out of
	name  string
	mode  fs.FileMode
	inode uint64
	bytes int64 // on the disk
}

// changeTime returns when path last changed, by the clock that stamps files. A command
// can set a file's time of modification, but not this time.
func changeTime(path string) (int64, error) {
	var stat unix.Stat_t
	err := unix.Lstat(path, &stat)
	return stat.Ctim.Nano(), err
}

// walkWritten visits each entry in the folders that has changed since a time. It goes on after a fault.
func walkWritten(dirs []string, since int64, visit func(written) error) error {
	var faults error
	for _, dir := range dirs {
		root, err := os.OpenRoot(dir)
		if err != nil {
			faults = errors.Join(faults, err)
			continue
		}
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			var stat unix.Stat_t
			if err == nil {
				err = unix.Lstat(path, &stat)
			}
			if err == nil && path != dir && stat.Ctim.Nano() >= since {
				mode := entry.Type() | fs.FileMode(stat.Mode).Perm()
				err = visit(written{root, path[len(dir)+1:], mode, stat.Ino, stat.Blocks * 512})
			}
			faults = errors.Join(faults, ignoreAbsent(err))
			return nil
		})
		root.Close()
	}
	return faults
}
