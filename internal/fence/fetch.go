package fence

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
)

// fetch brings the mirror up to date. The caller holds the lock.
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
	if err := s.fetchFrom(ctx, s.remote, allRefs...); err != nil {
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
	if base == "" {
		return mirror, nil
	}
	return mirror, s.setHead("ref: " + tracking + base)
}

var allRefs = []string{"+refs/heads/*:" + tracking + "*", "+refs/tags/*:refs/tags/*"}

func (s slot) fetchFrom(ctx context.Context, r remote, refspecs ...string) error {
	args := []string{
		"fetch", "--quiet", "--prune", "--no-tags", "--update-shallow", "--no-recurse-submodules", "--no-write-fetch-head",
		"--", r.url,
	}
	if _, err := r.git(ctx, s.gitDir(), append(args, refspecs...)...); err != nil {
		return err
	}
	// Each checkout lists the tags, which is slow while every tag has a file of its own.
	loose, err := fs.Glob(os.DirFS(s.gitDir()), "refs/tags/*")
	if len(loose) > 0 {
		_, err = s.git(ctx, "pack-refs")
	}
	return err
}

// setHead names the commit from which the addresses of submodules and LFS content are read:
// the base or, in the mirror of a submodule, the commit that the base pins.
func (s slot) setHead(head string) error {
	file := filepath.Join(s.gitDir(), "HEAD")
	if old, err := os.ReadFile(file); err == nil && string(old) == head+"\n" {
		return nil
	}
	return renameio.WriteFile(file, []byte(head+"\n"), 0o600, renameio.WithTempDir(s.dir))
}

// head returns the commit that setHead has named.
func (s slot) head(ctx context.Context) (string, error) {
	head, err := s.resolve(ctx, "HEAD")
	if err != nil || head != "" {
		return head, err
	}
	mirror, err := s.fetch(ctx) // a mirror that an earlier release made has no HEAD yet
	return mirror.Head(), err
}

// landed returns the newest commit of the base that is an ancestor of commit, or else the
// base's head. No agent has had a say in either.
func (s slot) landed(ctx context.Context, commit string) (string, error) {
	head, err := s.head(ctx)
	if err != nil || head == commit {
		return head, err
	}
	shared, err := s.git(ctx, "merge-base", head, commit)
	if saidNo(err) {
		return head, nil
	}
	return shared, err
}

// formats selects the hash and ref formats that go-git reads, whatever git's own default is.
var formats = []string{"GIT_DEFAULT_HASH=sha1", "GIT_DEFAULT_REF_FORMAT=files"}

// prepare makes the mirror if there is none. A new mirror gets its name only when it is whole.
func (s slot) prepare(ctx context.Context) error {
	if _, err := os.Stat(s.gitDir()); err == nil {
		return nil
	}
	draft := s.gitDir() + ".new"
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	if _, err := git(ctx, formats, "init", "--quiet", "--bare", "--template=", "--", draft); err != nil {
		return err
	}
	return os.Rename(draft, s.gitDir())
}

// repair removes the files that a killed git leaves, which would block every later git.
func (s slot) repair() error {
	// Only earlier releases kept worktrees in the mirror.
	for _, name := range []string{"packed-refs.lock", "packed-refs.new", "shallow.lock", "config.lock", "worktrees"} {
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
