package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/examples/internal/stage"
)

// repoName is what the hub calls the copy.
const repoName = "replayed"

// history is two copies of a repository.
type history struct {
	*stage.Stage
	origin string // a bare clone; the hub builds on its main branch
	source string // each commit is checked out here, for the executor to copy from
}

func copyHistory(s *stage.Stage, path string) history {
	h := history{s, filepath.Join(s.Dir, repoName+".git"), filepath.Join(s.Dir, "source")}
	path, err := filepath.Abs(path)
	s.Fail(err)
	gitDir := h.git(path, "rev-parse", "--path-format=absolute", "--git-common-dir")
	head := h.git(path, "rev-parse", "HEAD")
	h.git(s.Dir, "clone", "--bare", gitDir, h.origin)
	h.git(h.origin, "update-ref", "refs/heads/main", head)
	h.git(h.origin, "symbolic-ref", "HEAD", "refs/heads/main")

	// A clone leaves LFS content behind.
	large := filepath.Join("lfs", "objects")
	if _, err := os.Stat(filepath.Join(gitDir, large)); s.Err() == nil && !errors.Is(err, fs.ErrNotExist) {
		s.Fail(os.CopyFS(filepath.Join(h.origin, large), os.DirFS(filepath.Join(gitDir, large))))
	}
	h.git(s.Dir, "clone", "--no-checkout", "--config", "core.autocrlf=false", h.origin, h.source)
	return h
}

func (h history) git(dir string, args ...string) string {
	return strings.TrimSuffix(h.Do("git", append([]string{"-C", dir}, args...)...), "\n")
}

// last returns up to n commits that have a parent, along first parents, oldest first.
func (h history) last(n uint) []string {
	return strings.Fields(h.git(h.origin, "rev-list", "--first-parent", "--min-parents=1", "--reverse",
		fmt.Sprint("--max-count=", n), "main"))
}

// commit is what one commit does to its first parent.
type commit struct {
	id, subject string
	changes     []change
}

// change is one path of a commit, with git's modes for it.
type change struct{ path, oldMode, newMode string }

const (
	absent    = "000000"
	submodule = "160000"
)

func (h history) read(id string) commit {
	c := commit{id: id, subject: h.git(h.origin, "log", "-1", "--format=%s", id)}
	// Each entry is ":<old mode> <new mode> <old id> <new id> <status>" and then its path.
	for entry := range slices.Chunk(split(h.git(h.origin, "diff-tree", "-r", "-z", id+"^", id)), 2) {
		modes := strings.Fields(strings.TrimPrefix(entry[0], ":"))
		c.changes = append(c.changes, change{entry[1], modes[0], modes[1]})
	}
	return c
}

// rewind makes a commit's first parent the base.
func (h history) rewind(c commit) { h.git(h.origin, "update-ref", "refs/heads/main", c.id+"^") }

// differences returns the paths in which two commits differ.
func (h history) differences(a, b string) []string {
	return split(h.git(h.origin, "diff-tree", "-r", "-z", "--name-only", a, b))
}

func split(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == 0 })
}
