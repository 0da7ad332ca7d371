package fence

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/ratatoskr/ratatoskr/config"
)

// viewMaxAge is how long the view of a repository elsewhere counts as current.
const viewMaxAge = time.Minute

// View returns a checkout of repo's base that all readers share and none may
// change. Its path is stable, and its content is at most a minute behind, or
// current for a repository on this machine. The view is updated in place, so a
// reader that needs one commit throughout should use Checkout.
func (m *Mirrors) View(ctx context.Context, repo config.Repo) (dir string, err error) {
	s, err := m.slot(repo)
	if err != nil {
		return "", err
	}
	if s.viewIsRecent() || s.remote.local && s.viewShowsHead(ctx) {
		return s.viewDir(), nil
	}
	err = s.locked(ctx, func(s slot) error {
		if s.viewIsRecent() { // the previous holder of the lock has refreshed the view
			return nil
		}
		return s.refreshView(ctx)
	})
	if err != nil {
		return "", err
	}
	return s.viewDir(), nil
}

func (s slot) viewDir() string { return filepath.Join(s.dir, "view") }

// The stamp exists only while the view is whole. It holds stampPrefix and the
// view's commit, and its time is that of the last fetch.
func (s slot) stampFile() string { return filepath.Join(s.dir, "view.stamp") }

// stampPrefix voids the stamp when the URL changes or the home moves.
func (s slot) stampPrefix() string { return s.remote.url + "\n" + s.gitDir() + "\n" }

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

// refreshView fetches, and moves the view to the base's head. The caller holds the lock.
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
		view := checkout{slot: s, dir: s.viewDir(), forReading: true}
		if !whole || head == "" || view.move(ctx, head) != nil {
			if err := view.replace(ctx, head); err != nil {
				return err
			}
		}
	}
	return renameio.WriteFile(s.stampFile(), []byte(s.stampPrefix()+head), 0o600, renameio.WithTempDir(s.dir))
}
