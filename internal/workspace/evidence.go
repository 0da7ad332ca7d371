package workspace

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"syscall"

	"github.com/ratatoskr/ratatoskr/internal/fence/sandbox"
)

// The bounds on what commands leave to be shown.
const (
	maxEvidence      = 6
	maxEvidenceBytes = 4 << 20
)

// Evidence is a file that a command has left in $RATATOSKR_EVIDENCE, or why it is not shown.
type Evidence struct {
	Name    string
	Data    []byte
	Problem string
}

// WithEvidence runs fn with a shell whose commands have an empty folder in $RATATOSKR_EVIDENCE,
// and returns what they leave there.
func (s *Shell) WithEvidence(fn func(*Shell) error) ([]Evidence, error) {
	if err := os.MkdirAll(s.command.Cache, 0o700); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(s.command.Cache, "evidence-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = sandbox.RemoveAll(dir) }() // if this fails, the folder is swept with the cache
	root, err := os.OpenRoot(dir)                 // opened now, since a command can put a link in the folder's place
	if err != nil {
		return nil, err
	}
	defer root.Close()
	shell := *s
	shell.command.Env = append(slices.Clip(s.command.Env), "RATATOSKR_EVIDENCE="+dir)
	if err := fn(&shell); err != nil {
		return nil, err
	}
	return readEvidence(root)
}

func readEvidence(root *os.Root) (all []Evidence, err error) {
	err = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
			all = append(all, Evidence{Name: "The folder", Problem: "a command has removed it"})
		case err == nil && entry.IsDir():
		case len(all) == maxEvidence:
			all = append(all, Evidence{Name: name, Problem: fmt.Sprintf("only the first %d files are shown", maxEvidence)})
			return fs.SkipAll
		default:
			e := Evidence{Name: name}
			if e.Data, err = readPlain(root, name); err != nil {
				e.Data, e.Problem = nil, err.Error()
			}
			all = append(all, e)
		}
		return nil
	})
	return all, err
}

func readPlain(root *os.Root, name string) ([]byte, error) {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a named pipe would wait for ever
	if err != nil {
		return nil, err
	}
	defer file.Close()
	switch info, err := file.Stat(); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is no plain file")
	case info.Size() == 0:
		return nil, errors.New("it is empty")
	case info.Size() > maxEvidenceBytes:
		return nil, fmt.Errorf("it is over %d MiB", maxEvidenceBytes>>20)
	}
	return io.ReadAll(io.LimitReader(file, maxEvidenceBytes))
}
