// Package fence keeps the hub's own copies of repositories, so that no agent
// ever works in a person's checkout.
//
// Each repository has a folder that holds a bare mirror, a shared view of its
// base branch and a lock. Whoever changes the first two holds the lock, so
// several processes can share a home, and the next holder repairs what a killed
// one left behind. The mirror stores no URL: it follows the configuration.
//
// Work is written in a worktree and committed by the hub, which never trusts a
// worktree's .git file. Nothing is removed that the remote does not have.
//
// Git never prompts, runs no hooks and has a deadline. It gets credentials
// through its environment, never in arguments or files, and errors hold none.
package fence

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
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

// Auth gives the token for an https URL. With an empty one, the user's own git
// credentials apply.
type Auth func(ctx context.Context, url string) (token string, err error)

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
	return fn(s)
}

// slot is one repository's folder and where its content comes from.
type slot struct {
	name   string
	dir    string
	remote remote
}

func (m *Mirrors) slot(repo config.Repo) (slot, error) {
	if err := CheckName(repo.Name); err != nil {
		return slot{}, err
	}
	r, err := parseRemote(repo.URL, m.auth)
	if err != nil {
		return slot{}, fmt.Errorf("repository %s: %w", repo.Name, err)
	}
	s := m.slotNamed(repo.Name)
	s.remote = r
	return s, nil
}

// slotNamed has no remote.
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

// fetch needs the lock.
func (s slot) fetch(ctx context.Context) (_ Mirror, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("could not fetch %s from %s: %w", s.name, s.remote.url, err)
		}
	}()
	if err := s.prepare(ctx); err != nil {
		return Mirror{}, err
	}
	base, _, err := s.remote.base(ctx, s.gitDir())
	if err != nil {
		return Mirror{}, err
	}
	_, err = s.remote.git(ctx, s.gitDir(), "fetch", "--quiet", "--prune", "--no-tags", "--update-shallow",
		"--no-recurse-submodules", "--no-write-fetch-head", "--", s.remote.url, "+refs/heads/*:"+tracking+"*")
	if err != nil {
		return Mirror{}, err
	}
	refs, err := s.git(ctx, "for-each-ref", "--format=%(objectname) %(refname)", tracking)
	if err != nil {
		return Mirror{}, err
	}
	mirror := Mirror{Dir: s.gitDir(), Base: base, Branches: map[string]string{}}
	for line := range strings.SplitSeq(refs, "\n") {
		if commit, name, ok := strings.Cut(line, " "+tracking); ok {
			mirror.Branches[name] = commit
		}
	}
	if empty := base == "" && len(mirror.Branches) == 0; !empty && mirror.Head() == "" {
		return Mirror{}, errors.New("its default branch changed meanwhile; try again")
	}
	return mirror, nil
}

// prepare leaves a mirror that a fetch can write to. A new one gets its name
// only when it is whole.
func (s slot) prepare(ctx context.Context) error {
	if _, err := os.Stat(s.gitDir()); err == nil {
		return s.repair()
	}
	draft := s.gitDir() + ".new"
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	// These are the formats that go-git reads, whatever the user prefers.
	formats := []string{"GIT_DEFAULT_HASH=sha1", "GIT_DEFAULT_REF_FORMAT=files"}
	if _, err := git(ctx, formats, "init", "--quiet", "--bare", "--template=", "--", draft); err != nil {
		return err
	}
	return os.Rename(draft, s.gitDir())
}

// repair removes the files with which a killed git would block every later one.
func (s slot) repair() error {
	leftovers := []string{"packed-refs.lock", "packed-refs.new", "shallow.lock"}
	// A worktree is marked as locked until `worktree add` has made it whole.
	marks, err := fs.Glob(os.DirFS(s.gitDir()), "worktrees/*/locked")
	if err != nil {
		return err
	}
	for _, mark := range marks {
		leftovers = append(leftovers, filepath.Dir(mark))
	}
	for _, name := range leftovers {
		if err := os.RemoveAll(filepath.Join(s.gitDir(), name)); err != nil {
			return err
		}
	}
	return filepath.WalkDir(filepath.Join(s.gitDir(), "refs"), func(path string, _ fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err == nil && strings.HasSuffix(path, ".lock"):
			return os.Remove(path)
		}
		return err
	})
}
