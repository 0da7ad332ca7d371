package fence

import (
	"context"
	"os"
	"path/filepath"
	"slices"
)

// IsIgnored reports whether git ignores the file at an absolute path. A tracked
// file is never ignored. Outside a work tree it returns an error.
func IsIgnored(ctx context.Context, file string) (bool, error) {
	dir, name := filepath.Dir(file), "./"+filepath.Base(file)
	if top, l := worktreeAround(dir); top != "" {
		out, err := l.listIgnored(ctx, top, dir, "--", name)
		return out != "", err
	}
	_, err := usersGit(ctx, []string{noRemotes}, "-C", dir, "check-ignore", "--quiet", "--", name)
	if saidNo(err) {
		return false, nil
	}
	return err == nil, err
}

var listIgnored = []string{"--literal-pathspecs", "ls-files", "-z", "--others", "--ignored", "--exclude-standard"}

// Ignored returns the paths of what git ignores under dir. A folder stands for
// all that it holds. Outside a work tree it returns an error.
func Ignored(ctx context.Context, dir string) (paths []string, err error) {
	var out string
	if top, l := worktreeAround(dir); top != "" {
		out, err = l.listIgnored(ctx, top, dir, "--directory")
	} else {
		args := slices.Concat([]string{"-C", dir}, listIgnored, []string{"--directory"})
		out, err = usersGit(ctx, []string{noRemotes}, args...)
	}
	for _, name := range fields(out) {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths, err
}

// worktreeAround returns the worktree in which dir lies, or "". The outermost worktree
// counts, because an agent can write a label inside its own worktree.
func worktreeAround(dir string) (top string, found label) {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if info, err := os.Lstat(dir + labelSuffix); err != nil || !info.Mode().IsRegular() || info.Size() > maxLabelBytes {
			continue
		}
		if l, err := readLabel(dir); err == nil && filepath.IsAbs(l.gitDir) {
			top, found = dir, l
		}
	}
	return top, found
}

const maxLabelBytes = 8 << 10

// listIgnored asks the mirror about dir in the worktree at top, whose own .git is
// the agent's. The query has an index of its own, and so needs no lock.
func (l label) listIgnored(ctx context.Context, top, dir string, args ...string) (string, error) {
	scratch, err := os.MkdirTemp("", "ratatoskr-index-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	s := &staging{
		ctx: ctx, env: []string{"GIT_INDEX_FILE=" + filepath.Join(scratch, "index")},
		args: []string{"-C", dir, "--git-dir", l.gitDir, "--work-tree", top},
	}
	s.git("read-tree", baseRef(l.branch))
	out := s.git(slices.Concat(listIgnored, args)...)
	return out, s.err
}
