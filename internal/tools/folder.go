package tools

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/ratatoskr/ratatoskr/internal/fence"
)

var (
	errHidden = errors.New("it holds the hub's or the system's own data, which no tool may read")
	errGit    = errors.New("git's internals cannot be read; read the checked-out files")
	errEnv    = errors.New("a .env file may hold secrets, " +
		"and can be read only in a git work tree that does not ignore it")
	errLink     = errors.New("it is a link that leads out of its folder")
	errSpecial  = errors.New("it is not a regular file")
	errDangling = errors.New("it is a link that leads nowhere")
	errChanged  = errors.New("it changed while it was being opened; try again")
)

// folder is a mount, opened for one call. It decides what may be reached.
type folder struct {
	root   *os.Root
	at     string
	dir    string // without links
	hidden []hiddenPath
}

// hiddenPath is known both by name, which holds when the file is replaced, and
// by identity, which holds under a hard link or in another letter case.
type hiddenPath struct {
	path string
	info fs.FileInfo // nil if it does not exist
}

// entry is a file or folder that may be read.
type entry struct {
	rel  string // without links
	info fs.FileInfo
}

func (r Root) open(ctx context.Context, m Mount) (*folder, error) {
	dir, err := m.Dir(ctx)
	if err != nil {
		return nil, fmt.Errorf("could not open %s: %w", m.label(), err)
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	f := &folder{at: m.At, dir: resolved(dir)}
	for _, path := range r.Hidden {
		info, _ := os.Stat(path)
		f.hidden = append(f.hidden, hiddenPath{resolved(path), info})
	}
	if f.root, err = os.OpenRoot(f.dir + "/"); err != nil { // the slash keeps a FIFO from being opened
		return nil, fmt.Errorf("could not open %s: %w", m.label(), err)
	}
	return f, nil
}

// name returns the path by which a model knows rel.
func (f *folder) name(rel string) string { return filepath.Join(f.at, rel) }

// reach follows the links in rel, and checks each step of the path that they lead to.
func (f *folder) reach(ctx context.Context, rel string) (entry, error) {
	target, ok := within(f.dir, resolved(filepath.Join(f.dir, rel)))
	if !ok {
		return entry{}, errLink
	}
	e := entry{rel: "."}
	for _, step := range append([]string{"."}, strings.Split(target, "/")...) {
		e.rel = filepath.Join(e.rel, step)
		var err error
		if e.info, err = f.root.Lstat(e.rel); err != nil {
			return entry{}, withoutPath(err)
		}
		if err := f.admit(ctx, e); err != nil {
			return entry{}, err
		}
	}
	if target != rel && !e.info.IsDir() {
		// The link itself may be the .env file.
		if err := f.checkEnv(ctx, rel); err != nil {
			return entry{}, err
		}
	}
	return e, nil
}

// admit checks one entry, all of whose parents have been admitted.
func (f *folder) admit(ctx context.Context, e entry) error {
	path := filepath.Join(f.dir, e.rel)
	top, _, _ := strings.Cut(path[1:], "/")
	switch {
	case top == "proc", top == "sys", top == "dev":
		return errHidden
	case slices.ContainsFunc(f.hidden, func(h hiddenPath) bool { return h.path == path || os.SameFile(h.info, e.info) }):
		return errHidden
	case inGit(path):
		return errGit
	case e.info.IsDir():
		return nil
	case e.info.Mode()&fs.ModeSymlink != 0:
		return errDangling
	case !e.info.Mode().IsRegular():
		return errSpecial
	}
	return f.checkEnv(ctx, e.rel)
}

func inGit(path string) bool { return strings.Contains("/"+strings.ToLower(path)+"/", "/.git/") }

// checkEnv refuses a .env file unless git says that it is not ignored. It also covers the files in a
// folder such as .envs.
func (f *folder) checkEnv(ctx context.Context, rel string) error {
	if !strings.Contains("/"+strings.ToLower(rel), "/.env") {
		return nil
	}
	if ignored, err := fence.IsIgnored(ctx, filepath.Join(f.dir, rel)); ignored || err != nil {
		return errEnv
	}
	return nil
}

// openFile opens the very file that was admitted. If a FIFO has taken the file's
// place, openFile does not wait for a writer.
func (f *folder) openFile(e entry) (*os.File, error) {
	file, err := f.root.OpenFile(e.rel, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, withoutPath(err)
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || !os.SameFile(info, e.info) {
		file.Close()
		return nil, errChanged
	}
	return file, nil
}

// withoutPath drops the system call and its path, which a model does not know.
func withoutPath(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}
