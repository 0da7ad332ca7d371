package fence

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/fence/sandbox"
)

// Holder returns the first commit on the way to head that has a worktree's commit, or
// "" if there is none. For a change that came by a squash or rebase, that is head itself.
func (m *Mirrors) Holder(ctx context.Context, repo config.Repo, head, commit string) (string, error) {
	s := &staging{ctx: ctx, args: []string{"--git-dir", m.Dir(repo)}}
	if out := s.git("cherry", head, commit, commit+"^"); s.err != nil || strings.HasPrefix(out, "+") {
		return "", s.err
	} else if out != "" {
		return head, nil
	}
	line := strings.Fields(s.git("rev-list", "--first-parent", "--reverse", commit+"^.."+head))
	descendants := strings.Fields(s.git("rev-list", "--ancestry-path", commit+".."+head))
	for _, id := range line {
		if id == commit || slices.Contains(descendants, id) {
			return id, s.err
		}
	}
	return head, s.err
}

// Body returns a commit's message without its subject.
func (m *Mirrors) Body(ctx context.Context, repo config.Repo, commit string) (string, error) {
	body, err := m.slotNamed(repo.Name).git(ctx, "log", "-1", "--format=%b", commit)
	return strings.TrimSpace(body), err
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
// returns that merge. The merge has the commit's trailers, and the author and signing
// key in by. A conflict is a *ConflictError.
func (m *Mirrors) TryMerge(ctx context.Context, repo config.Repo, branch, commit, base, dir string, by config.Commits) (
	merged string, err error,
) {
	err = m.locked(ctx, repo, func(s slot) error {
		trailers, err := s.git(ctx, "log", "-1", "--format=%(trailers)", commit)
		if err != nil {
			return err
		}
		var conflicts []string
		if merged, conflicts, err = s.merge(ctx, dir, base, commit, "Merge "+branch+"\n\n"+trailers); err != nil {
			return err
		}
		if len(conflicts) > 0 {
			return &ConflictError{conflicts}
		}
		if merged != commit {
			if merged, err = s.sign(ctx, merged, by); err != nil {
				return err
			}
		}
		if _, err := s.git(ctx, "update-ref", testedRef(branch), merged); err != nil {
			return err
		}
		return s.addWorktree(ctx, dir, merged)
	})
	return merged, err
}

// merge returns a commit of the mirror that merges commit into base. If there are conflicts,
// the result holds their markers. Whatever is at dir is replaced by scratch files.
func (s slot) merge(
	ctx context.Context, dir, base, commit, message string,
) (merged string, conflicts []string, err error) {
	if _, err := s.git(ctx, "merge-base", "--is-ancestor", base, commit); !saidNo(err) {
		return commit, nil, err
	}
	scratch := checkout{slot: s, dir: dir}
	if err := sandbox.RemoveAll(dir); err != nil {
		return "", nil, err
	}
	if err := scratch.borrow(ctx); err != nil {
		return "", nil, err
	}
	// With no conversion, a file whose blob breaks its own attributes does not pass for edited.
	if err := scratch.write("info/attributes", "* "+noConversion+"\n"); err != nil {
		return "", nil, err
	}
	run := &staging{ctx: ctx, args: scratch.args(), env: []string{"GIT_OBJECT_DIRECTORY=" + s.objectsDir()}}
	run.git("checkout", "--quiet", "--force", "--detach", base)
	run.git("-c", "maintenance.auto=false", "merge", "--no-edit", "-m", message, commit)
	if failure := run.err; saidNo(failure) {
		run.err = nil
		conflicts = fields(run.git("diff", "-z", "--name-only", "--diff-filter=U"))
		if len(conflicts) == 0 {
			return "", nil, failure
		}
		run.feed(strings.Join(conflicts, "\x00"), "update-index", "--add", "--remove", "--replace", "-z", "--stdin")
		run.git("commit", "--quiet", "-m", message)
	}
	merged = run.git("rev-parse", "HEAD")
	return merged, conflicts, run.err
}

// Advance moves the remote's base from a commit to the last TryMerge of a pushed
// branch, or returns ErrMoved.
//
// A base that is checked out on this machine moves only together with its files,
// and only if the move touches no file that was edited there.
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
		_, err = in("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules",
			"--", s.gitDir(), testedRef(branch))
		if err != nil {
			return err
		}
		switch head, err := in("rev-parse", "HEAD"); {
		case err != nil || head == merged:
			return err
		case head != from:
			return ErrMoved
		}
		_, err = in("merge", "--quiet", "--ff-only", "--no-overwrite-ignore", "--no-autostash",
			"--no-verify-signatures", merged)
		if err != nil {
			return &RefusedError{fmt.Sprintf("%s is checked out in %s, and git would not move it (%v); "+
				"when your edits are committed, run `git -C %[2]q merge %[4]s`",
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
	list, err := usersGit(ctx, nil, "-C", path, "worktree", "list", "--porcelain")
	for record := range strings.SplitSeq(list, "\n\n") {
		if lines := strings.Split(record, "\n"); slices.Contains(lines, "branch "+headRef(branch)) {
			return strings.TrimPrefix(lines[0], "worktree "), nil
		}
	}
	return "", err
}
