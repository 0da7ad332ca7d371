package fence

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/fence/sandbox"
)

// Rebase is a worktree's commit that is to move onto another base.
type Rebase struct {
	Commit string
	Onto   string
	Branch string // if set, this branch is moved to the result
	Dir    string // whatever is there, such as the branch's worktree, is removed
	// Without, if set, names an entry at the top of the tree whose changes are left behind.
	Without string
}

// Rebase returns a commit on r.Onto with the change and the message of r.Commit. Where the two
// did not merge, the new commit has git's conflict markers, and conflicts lists those paths.
func (m *Mirrors) Rebase(
	ctx context.Context, repo config.Repo, r Rebase,
) (commit string, conflicts []string, err error) {
	err = m.locked(ctx, repo, func(s slot) error {
		if commit, conflicts, err = s.rebase(ctx, r); err != nil || r.Branch == "" {
			return err
		}
		return s.setBranch(ctx, r.Branch, r.Onto, commit)
	})
	return commit, conflicts, err
}

// rebase makes the commit for Rebase. The caller holds the lock.
func (s slot) rebase(ctx context.Context, r Rebase) (commit string, conflicts []string, err error) {
	stage := s.staging(ctx)
	old, work := r.Commit+"^", r.Commit
	if r.Without != "" {
		entries := slices.DeleteFunc(fields(stage.git("ls-tree", "-z", work)), func(entry string) bool {
			return strings.HasSuffix(entry, "\t"+r.Without)
		})
		entries = append(entries, fields(stage.git("ls-tree", "-z", old, "--", r.Without))...)
		work = stage.commit(stage.feed(strings.Join(append(entries, ""), "\x00"), "mktree", "-z"), old, "The work")
	}
	// The new base's tree is committed on top of the old base, so that only this one commit's
	// change is merged, even when the base's history was rewritten.
	base := stage.commit(r.Onto+"^{tree}", old, "The new base")
	if err := errors.Join(stage.err, removeWorktree(r.Dir)); err != nil {
		return "", nil, err
	}
	defer func() { _ = sandbox.RemoveAll(r.Dir) }()
	merged, conflicts, err := s.merge(ctx, r.Dir, base, work, "The merge")
	if err != nil {
		return "", nil, err
	}
	commit = stage.commit(merged+"^{tree}", r.Onto, stage.git("log", "-1", "--format=%B", r.Commit))
	return commit, conflicts, stage.err
}

// IsUpdate reports whether later is a worktree's commit on a newer part of the base, whose
// head is given, with nothing else changed. That is what a forge's "Update branch" makes
// of a commit that merges cleanly. Whatever is at dir is replaced by scratch files.
func (m *Mirrors) IsUpdate(
	ctx context.Context, repo config.Repo, commit, later, head, dir string,
) (is bool, err error) {
	err = m.locked(ctx, repo, func(s slot) error {
		stage := s.staging(ctx)
		onto := stage.git("merge-base", later, head)
		if saidNo(stage.err) {
			return nil
		}
		if onto == stage.git("rev-parse", commit+"^") || stage.err != nil {
			return stage.err
		}
		moved, conflicts, err := s.rebase(ctx, Rebase{Commit: commit, Onto: onto, Dir: dir})
		if err != nil || len(conflicts) > 0 {
			return err
		}
		is = stage.git("rev-parse", moved+"^{tree}") == stage.git("rev-parse", later+"^{tree}")
		return stage.err
	})
	return is && err == nil, err
}

// Since returns, as Patch does, the change from an earlier commit of a worktree to a later commit.
// What only comes from a newer base is left out, so a conflict shows as its markers and
// their resolution. Whatever is at dir is replaced by scratch files.
func (m *Mirrors) Since(ctx context.Context, repo config.Repo, earlier, later, dir string) (string, error) {
	var change string
	err := m.locked(ctx, repo, func(s slot) error {
		stage := s.staging(ctx)
		if base := stage.git("rev-parse", later+"^"); base != stage.git("rev-parse", earlier+"^") && stage.err == nil {
			earlier, _, stage.err = s.rebase(ctx, Rebase{Commit: earlier, Onto: base, Dir: dir})
		}
		change = stage.commit(later+"^{tree}", earlier, "What was done since")
		return stage.err
	})
	if err != nil {
		return "", err
	}
	return m.Patch(ctx, repo, change)
}

// conflictMarkers are counted apart, since a row of equals signs also underlines a heading.
var conflictMarkers = []string{`^<{7} `, "^={7}\r?$", `^>{7} `}

// Unresolved returns the paths among a Rebase's conflicts that still have a marker in the worktree's
// commit. Marker lines that the earlier work, or the new base, already had do not count.
func (w *Worktree) Unresolved(
	ctx context.Context, before, base string, conflicts []string,
) (marked []string, err error) {
	count := func(commit, marker, path string) int {
		out, failure := w.slot.git(ctx, "--literal-pathspecs", "grep", "-h", "-c", "-E", "-e", marker, commit, "--", path)
		if !saidNo(failure) {
			err = errors.Join(err, failure)
		}
		n, _ := strconv.Atoi(out) // with no match there is no output
		return n
	}
	for _, path := range conflicts {
		if slices.ContainsFunc(conflictMarkers, func(marker string) bool {
			now := count(headRef(w.Branch), marker, path)
			if now == 0 {
				return false
			}
			ours, theirs, shared := count(before, marker, path), count(base, marker, path), count(before+"^", marker, path)
			return now > max(ours+theirs-shared, min(ours, theirs))
		}) {
			marked = append(marked, path)
		}
	}
	return marked, err
}

// ExplainSince is a sentence to go before a diff from Since that holds conflict markers, or else "".
func ExplainSince(diff string) string {
	if !strings.Contains(diff, "\n-<<<<<<< ") {
		return ""
	}
	return "The earlier work no longer merged with the base. The removed lines show that conflict, with the base's side " +
		"first, and what stays is how it was resolved.\n"
}
