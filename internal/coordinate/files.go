package coordinate

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"
	"syscall"

	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Files reads a file by its slash-separated path in a repository. For one that
// is not there, the error is fs.ErrNotExist.
type Files func(path string) ([]byte, error)

// Folder reads the regular files under dir, and follows no link out of it.
func Folder(dir string) Files {
	return func(path string) ([]byte, error) {
		root, err := os.OpenRoot(dir)
		if err != nil {
			return nil, err
		}
		defer root.Close()
		// Opening a named pipe would wait for a writer.
		f, err := root.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		info, err := f.Stat()
		switch {
		case err != nil:
			return nil, err
		case !info.Mode().IsRegular():
			return nil, errors.New("it is not a regular file")
		case info.Size() > maxFile:
			return nil, fmt.Errorf("it is over the limit of %d MiB", maxFile>>20)
		}
		content := make([]byte, info.Size())
		_, err = io.ReadFull(f, content)
		return content, err
	}
}

// files opens a repository when the first of its files is read.
func (d Client) files(ctx context.Context) func(repo string) Files {
	return func(repo string) Files {
		if d.Checkouts == nil || repo == "" {
			return nil
		}
		open := sync.OnceValues(func() (string, error) { return d.Checkouts(ctx, repo) })
		return func(path string) ([]byte, error) {
			dir, err := open()
			if err != nil {
				// Not wrapped: a repository that is missing says nothing about the file.
				return nil, fmt.Errorf("could not open %s: %s", repo, err.Error())
			}
			return Folder(dir)(path)
		}
	}
}

// fingerprint hashes a file and counts its lines. Text hashes the same with or
// without a byte order mark and carriage returns, as checkouts differ in those.
func fingerprint(content []byte) (sum string, lines int) {
	if bytes.IndexByte(content, 0) < 0 {
		content = bytes.ReplaceAll(bytes.TrimPrefix(content, []byte("\uFEFF")), []byte("\r\n"), []byte("\n"))
	}
	hash := sha256.Sum256(content)
	return hex.EncodeToString(hash[:]), bytes.Count(bytes.TrimSuffix(content, []byte("\n")), []byte("\n")) + 1
}

// freshness says why a finding is stale, or why that is not known. It is zero for a fresh finding.
type freshness struct{ stale, unchecked string }

// checker compares cited files with those of one repository, and reads each once.
type checker struct {
	open  func(repo string) Files
	repo  Files
	found map[place]found
}

type place struct{ folder, path string }

type found struct {
	sum string
	freshness
}

func newChecker(open func(repo string) Files) *checker {
	return &checker{open: open, found: map[place]found{}}
}

func only(files Files) *checker { return newChecker(func(string) Files { return files }) }

// judge sets how a finding stands against the files. A promoted finding is told to
// agents who work on the repository, so it is compared with the repository. Any other
// finding is compared with its worker's folder, where the work may be uncommitted.
func (c *checker) judge(repo string, it *item) {
	it.freshness, it.offBase = c.check(repo, it.Finding, repo != "" && it.Promoted > 0), ""
	if repo != "" && slices.ContainsFunc(it.Sources, func(s store.Source) bool { return s.Folder != "" }) {
		base := c.check(repo, it.Finding, true)
		it.offBase = cmp.Or(base.stale, base.unchecked)
	}
}

// check compares a finding's cited files. With inRepo, files cited in a worker's folder are read from the repository.
func (c *checker) check(repo string, f *store.Finding, inRepo bool) (result freshness) {
	if f.SupersededBy != "" {
		return freshness{stale: superseded(f)}
	}
	for _, s := range f.Sources {
		if !s.File {
			continue
		}
		at := place{s.Folder, s.Name}
		if inRepo {
			at.folder = ""
		}
		switch now := c.look(repo, at); {
		case now.unchecked != "":
			result = now.freshness
		case now.sum != s.SHA256:
			return now.freshness
		}
	}
	return result
}

// look returns a file's hash, and what to say if that is not the cited one.
func (c *checker) look(repo string, at place) found {
	now, ok := c.found[at]
	if ok {
		return now
	}
	switch content, err := c.read(repo, at); {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		now.stale = line(at.path) + " is gone"
	case err != nil:
		now.unchecked = line(fmt.Sprintf("%s could not be read: %v", at.path, err))
	default:
		now.sum, _ = fingerprint(content)
		now.stale = line(at.path) + " has changed"
	}
	c.found[at] = now
	return now
}

// read lets the repository stand in for a worker's folder that is gone.
func (c *checker) read(repo string, at place) ([]byte, error) {
	if at.folder != "" {
		if _, err := os.Stat(at.folder); repo == "" || !errors.Is(err, fs.ErrNotExist) {
			return Folder(at.folder)(at.path)
		}
	}
	if c.repo == nil {
		c.repo = c.open(repo)
	}
	if c.repo == nil {
		return nil, errors.New("its repository is not at hand")
	}
	return c.repo(at.path)
}
