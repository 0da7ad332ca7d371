package fence

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
)

// Holds reports whether head has a worktree's commit, or its very change after a
// squash or rebase.
func (m *Mirrors) Holds(ctx context.Context, repo config.Repo, head, commit string) (bool, error) {
	out, err := m.slotNamed(repo.Name).git(ctx, "cherry", head, commit, commit+"^")
	return err == nil && !strings.HasPrefix(out, "+"), err
}

// StandsOn reports whether a worktree's commit was cut from head or from one of
// its ancestors, so that a merge would bring in no other commit.
func (m *Mirrors) StandsOn(ctx context.Context, repo config.Repo, head, commit string) (bool, error) {
	_, err := m.slotNamed(repo.Name).git(ctx, "merge-base", "--is-ancestor", commit+"^", head)
	if saidNo(err) {
		return false, nil
	}
	return err == nil, err
}

// TryMerge checks out, at dir, the merge of a branch's commit into base, and
// returns that merge. A conflict is a *RefusedError.
func (m *Mirrors) TryMerge(ctx context.Context, repo config.Repo, branch, commit, base, dir string) (merged string, err error) {
	err = m.locked(ctx, repo, func(s slot) error {
		if err := s.addWorktree(ctx, dir, base); err != nil {
			return err
		}
		// Nothing has run in this checkout yet, so its .git file is still ours.
		in := func(args ...string) (string, error) { return git(ctx, nil, append([]string{"-C", dir}, args...)...) }
		if _, err := in("merge", "--ff", "--no-edit", "--no-log", "--no-verify-signatures", "-m", "Merge "+branch, commit); err != nil {
			if files, _ := in("diff", "-z", "--name-only", "--diff-filter=U"); files != "" {
				return &RefusedError{fmt.Sprintf("%s is in conflict with the base over %s; merge it by hand, or ask anew", branch, strings.Join(fields(files), ", "))}
			}
			return err
		}
		if merged, err = in("rev-parse", "HEAD"); err == nil {
			_, err = s.git(ctx, "update-ref", testedRef(branch), merged)
		}
		return err
	})
	return merged, err
}

// Advance moves the remote's base from a commit to the last TryMerge of branch,
// or returns ErrMoved. A base that is checked out on this machine moves only
// together with its files, and only if none that were edited is touched.
func (m *Mirrors) Advance(ctx context.Context, repo config.Repo, base, from, branch, merged string) error {
	return m.locked(ctx, repo, func(s slot) error {
		checkout, err := s.checkoutOf(ctx, base)
		if err != nil {
			return err
		}
		if checkout == "" {
			return s.swap(ctx, base, from, merged)
		}
		in := func(args ...string) (string, error) {
			return gitToTheEnd(ctx, append([]string{"-C", checkout}, args...)...)
		}
		if _, err := in("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--", s.gitDir(), testedRef(branch)); err != nil {
			return err
		}
		switch head, err := in("rev-parse", "HEAD"); {
		case err != nil || head == merged:
			return err
		case head != from:
			return ErrMoved
		}
		if _, err := in("merge", "--quiet", "--ff-only", "--no-overwrite-ignore", "--no-autostash", "--no-verify-signatures", merged); err != nil {
			return &RefusedError{fmt.Sprintf("%s is checked out in %s, and git would not move it (%v); when your edits are committed, run `git -C %[2]q merge %[4]s`",
				base, checkout, err, branch)}
		}
		return nil
	})
}

// checkoutOf returns the work tree in which a local remote has a branch checked
// out, if there is one.
func (s slot) checkoutOf(ctx context.Context, branch string) (string, error) {
	path, local := localPath(s.remote.url)
	if !local {
		return "", nil
	}
	list, err := git(ctx, nil, "-C", path, "worktree", "list", "--porcelain")
	for record := range strings.SplitSeq(list, "\n\n") {
		if lines := strings.Split(record, "\n"); slices.Contains(lines, "branch "+headRef(branch)) {
			return strings.TrimPrefix(lines[0], "worktree "), nil
		}
	}
	return "", err
}
