package fence

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
)

// Range fetches the commits of git's A..B. It returns the commit at which B leaves A, and B.
// For a repository on this machine, names such as HEAD mean what they mean in that repository.
func (m *Mirrors) Range(ctx context.Context, repo config.Repo, revisions string) (base, commit string, err error) {
	from, to, isRange := strings.Cut(revisions, "..")
	if !isRange {
		return "", "", fmt.Errorf("%q is no range of commits; write one such as main..HEAD, or HEAD~1..HEAD", revisions)
	}
	err = m.locked(ctx, repo, func(s slot) error {
		if _, err := s.fetch(ctx); err != nil {
			return err
		}
		if base, err = s.find(ctx, cmp.Or(from, "HEAD")); err != nil {
			return err
		}
		if commit, err = s.find(ctx, cmp.Or(strings.TrimPrefix(to, "."), "HEAD")); err != nil {
			return err
		}
		base, err = s.git(ctx, "merge-base", base, commit)
		if saidNo(err) {
			return fmt.Errorf("the two ends of %s share no history; in a shallow clone, fetch more of it", revisions)
		}
		return err
	})
	return base, commit, err
}

// Proposed fetches a ref of the remote, such as a pull request's. It returns the ref's commit, the base at
// which the ref leaves the branch named into, and one commit on that base that holds the whole change.
func (m *Mirrors) Proposed(
	ctx context.Context, repo config.Repo, ref, into string,
) (head, base, squashed string, err error) {
	err = m.locked(ctx, repo, func(s slot) error {
		const proposed = "refs/proposed"
		if _, err := s.fetch(ctx); err != nil {
			return err
		}
		if err := s.fetchFrom(ctx, s.remote, "+"+ref+":"+proposed); err != nil {
			return err
		}
		stage := s.staging(ctx)
		head, base = stage.git("rev-parse", proposed), stage.git("merge-base", proposed, tracking+into)
		if saidNo(stage.err) {
			return fmt.Errorf("it shares no history with %s", into)
		}
		squashed = stage.commit(head+"^{tree}", base, "The change of "+head)
		return stage.err
	})
	return head, base, squashed, err
}

// find returns the commit that a name stands for, which the mirror then has.
func (s slot) find(ctx context.Context, name string) (commit string, err error) {
	verify := []string{"rev-parse", "--verify", "--quiet", "--end-of-options"}
	dir, local := localPath(s.remote.url)
	if local {
		commit, err = usersGit(ctx, nil, append(append([]string{"-C", dir}, verify...), name+"^{commit}")...)
	} else if commit, err = s.git(ctx, append(verify, tracking+name+"^{commit}")...); saidNo(err) {
		commit, err = s.git(ctx, append(verify, name+"^{commit}")...)
	}
	if saidNo(err) {
		return "", fmt.Errorf("%s has no commit %q; in a shallow clone, fetch more of its history", s.name, name)
	}
	if err == nil && local {
		err = s.fetchFrom(ctx, s.remote, commit) // the commit need not be on a branch
	}
	return commit, err
}
