package fence

import (
	"context"
	"errors"
	"regexp"

	"github.com/ratatoskr/ratatoskr/config"
)

// ErrMoved says that a remote branch is not where the caller last saw it.
var ErrMoved = errors.New("the branch has moved")

// RefusedError is a refusal that trying again will not change.
type RefusedError struct {
	Reason string // the cause and the way forward
}

func (e *RefusedError) Error() string { return e.Reason }

var pushRefusal = regexp.MustCompile(`rejected\]|[Pp]ermission|denied|Authentication failed|could not read Username|` +
	`error: 40[13]|not found|not enabled`)

// Push moves a remote branch to commit, unless the branch is there already. The branch must be at
// from, an earlier commit of the hub's, or be absent if from is "". LFS content is pushed first.
func (m *Mirrors) Push(ctx context.Context, repo config.Repo, branch, from, commit string) error {
	return m.locked(ctx, repo, func(s slot) error {
		if err := s.pushContent(ctx, commit); err != nil {
			return err
		}
		return s.swap(ctx, branch, from, commit)
	})
}

// DeleteRemote deletes a branch on the remote, if it is still at commit.
func (m *Mirrors) DeleteRemote(ctx context.Context, repo config.Repo, branch, commit string) error {
	err := m.locked(ctx, repo, func(s slot) error { return s.swap(ctx, branch, commit, "") })
	if errors.Is(err, ErrMoved) {
		return nil
	}
	return err
}

// swap moves a remote branch from one commit to another, where "" is no branch.
// Whatever the push says, it is the remote's state afterwards that decides.
func (s slot) swap(ctx context.Context, branch, from, to string) error {
	ref := headRef(branch)
	_, pushErr := s.remote.git(ctx, s.gitDir(),
		"push", "--quiet", "--no-verify", "--no-follow-tags", "--no-recurse-submodules",
		"--force-with-lease="+ref+":"+from, "--", s.remote.url, to+":"+ref)
	if pushErr == nil {
		return nil
	}
	mirror, err := s.fetch(ctx)
	switch at := mirror.Branches[branch]; {
	case err == nil && at == to:
		return nil
	case err == nil && at != from:
		return ErrMoved
	case pushRefusal.MatchString(pushErr.Error()):
		return &RefusedError{s.name + " refused the push to " + branch + " (" + pushErr.Error() + "); " +
			"allow the hub to push there, and resume"}
	}
	return pushErr
}
