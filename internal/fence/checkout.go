package fence

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/fence/sandbox"
)

// viewMaxAge is how long the view of a repository elsewhere counts as current.
const viewMaxAge = time.Minute

// View returns a checkout of repo's base that all readers share and none may
// change. Its path is stable, and its content is at most a minute behind, or
// not at all for a repository on this machine. It moves on in place, so a
// reader that needs one commit throughout wants Checkout.
func (m *Mirrors) View(ctx context.Context, repo config.Repo) (dir string, err error) {
	s, err := m.slot(repo)
	if err != nil {
		return "", err
	}
	if s.viewIsRecent() || s.remote.local && s.viewShowsHead(ctx) {
		return s.viewDir(), nil
	}
	lock, err := s.lock(ctx)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	// The previous holder may have done the work.
	if !s.viewIsRecent() {
		if err := s.refreshView(ctx); err != nil {
			return "", err
		}
	}
	return s.viewDir(), nil
}

// Checkout fetches repo and checks out its base at dir, in place of whatever
// is there.
func (m *Mirrors) Checkout(ctx context.Context, repo config.Repo, dir string) (remove func() error, err error) {
	err = m.locked(ctx, repo, func(s slot) error {
		mirror, err := s.fetch(ctx)
		if err != nil {
			return err
		}
		return s.addWorktree(ctx, dir, mirror.Head())
	})
	// The mirror forgets a worktree that is gone when it adds the next.
	return func() error { return sandbox.RemoveAll(dir) }, err
}

// CheckoutAt checks out a commit that the mirror has at dir, in place of whatever
// is there. The caller removes dir.
func (m *Mirrors) CheckoutAt(ctx context.Context, repo config.Repo, commit, dir string) error {
	return m.locked(ctx, repo, func(s slot) error { return s.addWorktree(ctx, dir, commit) })
}

// addWorktree needs the lock. With no commit it leaves an empty folder.
func (s slot) addWorktree(ctx context.Context, dir, commit string) error {
	if err := sandbox.RemoveAll(dir); err != nil {
		return err
	}
	if _, err := s.git(ctx, "worktree", "prune"); err != nil {
		return fmt.Errorf("could not check out %s: %w", s.name, err)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil || commit == "" {
		return err
	}
	if _, err := s.git(ctx, "worktree", "add", "--quiet", "--detach", "--", dir, commit); err != nil {
		return fmt.Errorf("could not check out %s: %w", s.name, err)
	}
	return nil
}

func (s slot) viewDir() string { return filepath.Join(s.dir, "view") }

// The stamp exists only while the view is whole. It holds stampPrefix and the
// view's commit, and its time is that of the last fetch.
func (s slot) stampFile() string { return filepath.Join(s.dir, "view.stamp") }

// stampPrefix voids the stamp when the URL changes or the home moves.
func (s slot) stampPrefix() string { return s.remote.url + "\n" + s.viewDir() + "\n" }

func (s slot) viewCommit() (commit string, whole bool) {
	stamp, err := os.ReadFile(s.stampFile())
	if err == nil {
		_, err = os.Stat(s.viewDir())
	}
	if err != nil {
		return "", false
	}
	return strings.CutPrefix(string(stamp), s.stampPrefix())
}

func (s slot) viewIsRecent() bool {
	if s.remote.local {
		return false
	}
	_, whole := s.viewCommit()
	info, err := os.Stat(s.stampFile())
	return whole && err == nil && time.Since(info.ModTime()).Abs() < viewMaxAge
}

// viewShowsHead costs one run of git and no lock, so turns do not queue for a
// local repository that has not changed.
func (s slot) viewShowsHead(ctx context.Context) bool {
	shown, whole := s.viewCommit()
	if !whole {
		return false
	}
	_, head, err := s.remote.base(ctx, s.gitDir())
	return err == nil && head == shown
}

// refreshView needs the lock.
func (s slot) refreshView(ctx context.Context) error {
	mirror, err := s.fetch(ctx)
	if err != nil {
		return err
	}
	head := mirror.Head()
	if shown, whole := s.viewCommit(); !whole || shown != head {
		if err := os.RemoveAll(s.stampFile()); err != nil {
			return err
		}
		if !whole || head == "" || s.moveView(ctx, head) != nil {
			if err := s.addWorktree(ctx, s.viewDir(), head); err != nil {
				return err
			}
		}
	}
	return renameio.WriteFile(s.stampFile(), []byte(s.stampPrefix()+head), 0o600, renameio.WithTempDir(s.dir))
}

// moveView names the git folder, because a search for one could end in a
// person's repository that holds the home.
func (s slot) moveView(ctx context.Context, commit string) error {
	_, err := git(ctx, nil, "--git-dir", filepath.Join(s.viewDir(), ".git"), "--work-tree", s.viewDir(),
		"checkout", "--quiet", "--force", "--no-recurse-submodules", "--detach", commit)
	return err
}
