package fence

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
)

// staging is a run of git commands on a fresh index. After the first error the
// other commands do nothing. Its user holds the mirror's lock.
type staging struct {
	ctx       context.Context
	env, args []string
	err       error
}

func (s slot) staging(ctx context.Context, args ...string) *staging {
	index := filepath.Join(s.dir, "index")
	return &staging{
		ctx: ctx, env: []string{"GIT_INDEX_FILE=" + index}, args: append(args, "--git-dir", s.gitDir()),
		err: errors.Join(os.RemoveAll(index), os.RemoveAll(index+".lock")),
	}
}

func (s *staging) git(args ...string) string { return s.feed("", args...) }

// feed runs git with an input.
func (s *staging) feed(input string, args ...string) (out string) {
	if s.err == nil {
		out, s.err = gitWithInput(s.ctx, s.env, input, slices.Concat(s.args, args)...)
	}
	return out
}

func (s *staging) commit(tree, parent, message string) string {
	return s.git("commit-tree", "-p", parent, "-m", strings.ReplaceAll(message, "\x00", ""), tree)
}

func (s slot) setBranch(ctx context.Context, branch, base, head string) error {
	_, err := s.git(ctx, "update-ref", baseRef(branch), base)
	if err == nil {
		_, err = s.git(ctx, "update-ref", headRef(branch), head)
	}
	return err
}

// Graft is the change of one worktree's commit, to be added to a branch.
type Graft struct {
	Commit  string
	Branch  string
	Base    string // the commit that the branch is cut from
	Head    string // the branch's commit so far, or Base
	Message string
}

// ConflictError says that both sides of a Graft or a merge have changed the same files.
type ConflictError struct{ Paths []string }

func (e *ConflictError) Error() string {
	return fmt.Sprintf("other work has also changed %s", strings.Join(e.Paths, ", "))
}

// Graft returns the branch's new commit, which again lies directly on its base.
// It joins whole files only, so each file is exactly as one side has tested it.
func (m *Mirrors) Graft(ctx context.Context, repo config.Repo, g Graft) (head string, err error) {
	err = m.locked(ctx, repo, func(slot slot) error {
		added, addedErr := slot.changes(ctx, g.Commit+"^", g.Commit)
		others, othersErr := slot.changes(ctx, g.Commit+"^", g.Head)
		if err := errors.Join(addedErr, othersErr); err != nil {
			return err
		}
		if paths := clashes(added, others); len(paths) > 0 {
			return &ConflictError{paths}
		}
		var entries strings.Builder
		for _, c := range added {
			fmt.Fprintf(&entries, "%s %s\t%s\x00", c.newMode, c.newID, c.Path)
		}
		s := slot.staging(ctx)
		s.git("read-tree", g.Head)
		s.feed(entries.String(), "update-index", "-z", "--index-info")
		head = g.Head
		if tree := s.git("write-tree"); tree != s.git("rev-parse", g.Head+"^{tree}") {
			head = s.commit(tree, g.Base, g.Message)
		}
		if s.err != nil {
			return s.err
		}
		return slot.setBranch(ctx, g.Branch, g.Base, head)
	})
	return head, err
}

// clashes returns the paths that two sets of changes to one tree leave in different
// states, or as a file in one and a folder in the other.
func clashes(ours, theirs []Change) (paths []string) {
	for _, sides := range [][2][]Change{{ours, theirs}, {theirs, ours}} {
		other := map[string]Change{}
		for _, c := range sides[1] {
			other[c.Path] = c
		}
		for _, c := range sides[0] {
			if same, both := other[c.Path]; both && same != c {
				paths = append(paths, c.Path)
			}
			for dir := path.Dir(c.Path); dir != "." && !c.IsDeleted(); dir = path.Dir(dir) {
				if file, both := other[dir]; both && !file.IsDeleted() {
					paths = append(paths, dir)
				}
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
