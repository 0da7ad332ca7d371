// Package fence keeps the hub's own copies of repositories, so that no agent
// ever works in a person's checkout.
//
// Each repository has a folder that holds a bare mirror, a shared view of its
// base branch and a lock. Whoever changes the mirror or the view holds the lock, so
// several processes can share a home, and the next holder repairs what a killed
// process left behind. The mirror stores no URL: it follows the configuration.
//
// A checkout is a repository of its own that borrows the mirror's objects, with
// its tags, submodules and LFS content. Work is written in a checkout called a worktree,
// and the hub commits the worktree's files without reading its .git. Nothing is removed
// that the remote does not have.
//
// Git never prompts, runs no hooks and has a deadline. It gets credentials
// through its environment, never in arguments or files, and errors hold none.
package fence

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/ratatoskr/ratatoskr/config"
)

// tracking is where a mirror keeps the remote's branches. That leaves
// refs/heads to the hub, out of reach of pruning.
const tracking = "refs/remotes/origin/"

// Auth gives the token for an http or https URL of repo, or of one of its submodules.
// With an empty token, the user's own git credentials apply.
type Auth func(ctx context.Context, repo config.Repo, url string) (token string, err error)

// Mirrors is a folder of mirrors. It is safe for concurrent use.
type Mirrors struct {
	dir  string
	auth Auth
}

// Mirror is a bare copy of a repository, as of one fetch.
type Mirror struct {
	Dir      string
	Base     string            // the default branch; empty when there are no commits
	Branches map[string]string // from name to commit
}

// Head returns the newest commit of the base, or "" in an empty repository.
func (m Mirror) Head() string { return m.Branches[m.Base] }

// NewMirrors returns the mirrors under dir, without touching it. auth may be nil.
func NewMirrors(dir string, auth Auth) *Mirrors {
	return &Mirrors{dir: dir, auth: auth}
}

var bareName = regexp.MustCompile(`^[A-Za-z0-9_.][A-Za-z0-9_.-]*$`)

// CheckName refuses a name that is not safe as one element of a path or a URL.
func CheckName(name string) error {
	if len(name) > 100 || !bareName.MatchString(name) || name == "." || strings.Contains(name, "..") {
		return fmt.Errorf("%q is not a bare name: give the name alone, in letters, digits, '-', '_' and single dots", name)
	}
	return nil
}

// Fetch brings repo's mirror up to date, and makes it if need be.
func (m *Mirrors) Fetch(ctx context.Context, repo config.Repo) (mirror Mirror, err error) {
	err = m.locked(ctx, repo, func(s slot) error {
		mirror, err = s.fetch(ctx)
		return err
	})
	return mirror, err
}

// Dir returns the git folder of repo's mirror.
func (m *Mirrors) Dir(repo config.Repo) string { return m.slotNamed(repo.Name).gitDir() }

// locked runs fn with the lock of repo's mirror.
func (m *Mirrors) locked(ctx context.Context, repo config.Repo, fn func(slot) error) error {
	s, err := m.slot(repo)
	if err != nil {
		return err
	}
	return s.locked(ctx, fn)
}

func (s slot) locked(ctx context.Context, fn func(slot) error) error {
	lock, err := s.lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := s.repair(); err != nil { // the lock's last holder may have been killed
		return err
	}
	return fn(s)
}

// slot is one repository's folder and where its content comes from.
type slot struct {
	name   string
	dir    string
	remote remote

	// For a submodule:
	depth int    // 1 for a direct submodule of the listed repository
	clone string // where a person has the submodule checked out, if anywhere
}

func (m *Mirrors) slot(repo config.Repo) (slot, error) {
	if err := CheckName(repo.Name); err != nil {
		return slot{}, err
	}
	var auth tokenFor
	if m.auth != nil {
		auth = func(ctx context.Context, url string) (string, error) { return m.auth(ctx, repo, url) }
	}
	r, err := parseRemote(repo.URL, auth)
	if err != nil {
		return slot{}, fmt.Errorf("repository %s: %w", repo.Name, err)
	}
	s := m.slotNamed(repo.Name)
	s.remote = r
	return s, nil
}

// slotNamed returns a repository's folder without its remote, for work that stays in the mirror.
func (m *Mirrors) slotNamed(name string) slot {
	return slot{name: name, dir: filepath.Join(m.dir, name)}
}

func (s slot) gitDir() string { return filepath.Join(s.dir, "git") }

func (s slot) git(ctx context.Context, args ...string) (string, error) {
	return git(ctx, nil, append([]string{"--git-dir", s.gitDir()}, args...)...)
}

func (s slot) lock(ctx context.Context) (*flock.Flock, error) {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(s.dir, "lock"))
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return nil, fmt.Errorf("waiting for the mirror of %s: %w", s.name, err)
	}
	return lock, nil
}
