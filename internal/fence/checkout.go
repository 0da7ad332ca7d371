package fence

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/fence/sandbox"
)

// Checkout fetches repo and checks out its base at dir for a reader, in place of
// whatever is there.
func (m *Mirrors) Checkout(ctx context.Context, repo config.Repo, dir string) (remove func() error, err error) {
	err = m.locked(ctx, repo, func(s slot) error {
		mirror, err := s.fetch(ctx)
		if err != nil {
			return err
		}
		return checkout{slot: s, dir: dir, forReading: true}.replace(ctx, mirror.Head())
	})
	return func() error { return sandbox.RemoveAll(dir) }, err
}

// CheckoutAt checks out a commit that the mirror has at dir, in place of whatever
// is there. The caller removes dir.
func (m *Mirrors) CheckoutAt(ctx context.Context, repo config.Repo, commit, dir string) error {
	return m.locked(ctx, repo, func(s slot) error { return s.addWorktree(ctx, dir, commit) })
}

// addWorktree makes a whole checkout at dir. It needs the lock.
func (s slot) addWorktree(ctx context.Context, dir, commit string) error {
	return checkout{slot: s, dir: dir}.replace(ctx, commit)
}

// checkout is a folder that is being filled from a mirror. Its methods trust the
// folder's .git, so they are for the time before any command has run there.
type checkout struct {
	slot slot
	dir  string
	// With forReading, a submodule that cannot be fetched stays empty, and such an LFS file stays a pointer.
	forReading bool
}

// replace checks out commit in place of whatever is there. With no commit it
// leaves an empty folder.
func (c checkout) replace(ctx context.Context, commit string) error {
	if err := sandbox.RemoveAll(c.dir); err != nil {
		return err
	}
	if err := os.MkdirAll(c.dir, 0o700); err != nil || commit == "" {
		return err
	}
	if err := c.fill(ctx, commit); err != nil {
		return fmt.Errorf("could not check out %s: %w", c.slot.name, err)
	}
	return nil
}

// move changes a whole checkout to another commit, and does not touch the files that both commits share.
func (c checkout) move(ctx context.Context, commit string) error {
	if err := c.fill(ctx, commit); err != nil {
		return err
	}
	_, err := c.git(ctx, "clean", "--quiet", "-ffdx") // git leaves the files of a submodule that is gone
	return err
}

func (c checkout) fill(ctx context.Context, commit string) error {
	if err := c.borrow(ctx); err != nil {
		return err
	}
	_, err := c.git(ctx, append(withoutLFS(), "checkout", "--quiet", "--force", "--detach", commit)...)
	if err != nil {
		return err
	}
	if err := c.addContent(ctx, commit); c.stoppedBy(ctx, err) {
		return err
	}
	return c.addSubmodules(ctx, commit)
}

// stoppedBy reports whether the failure to add a submodule or LFS content ends the checkout.
func (c checkout) stoppedBy(ctx context.Context, err error) bool {
	return err != nil && (!c.forReading || ctx.Err() != nil)
}

// checkoutConfig configures git for the commands that run in a checkout.
const checkoutConfig = `[core]
	autocrlf = false
[user]
	name = Ratatoskr
	email = ratatoskr@localhost
[gc]
	auto = 0
[submodule]
	active = .
[filter "lfs"]
	process = git-lfs filter-process
	required = true
`

// borrow gives the checkout a repository with the mirror's objects, tags and
// remote branches. Nothing is copied but the refs, and no file is shared by a
// hard link, through which a command could write to the mirror.
func (c checkout) borrow(ctx context.Context) error {
	if !exists(c.gitDir()) {
		if _, err := git(ctx, formats, "init", "--quiet", "--template=", "--", c.dir); err != nil {
			return err
		}
		probed, err := os.ReadFile(filepath.Join(c.gitDir(), "config"))
		if err == nil {
			err = c.write("config", string(probed)+checkoutConfig)
		}
		if err != nil {
			return err
		}
	}
	switch shallow, err := os.ReadFile(filepath.Join(c.slot.gitDir(), "shallow")); {
	case err == nil:
		if err := c.write("shallow", string(shallow)); err != nil {
			return err
		}
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}
	refs, err := c.slot.git(ctx, "for-each-ref", "--format=%(objectname) %(refname)", tracking, "refs/tags/")
	if err != nil {
		return err
	}
	if refs != "" {
		refs += "\n"
	}
	return errors.Join(c.write("packed-refs", refs), c.write("objects/info/alternates", c.slot.objectsDir()+"\n"))
}

func (s slot) objectsDir() string { return filepath.Join(s.gitDir(), "objects") }

func (c checkout) gitDir() string { return filepath.Join(c.dir, ".git") }

// write writes a file in the checkout's .git.
func (c checkout) write(name, content string) error {
	file := filepath.Join(c.gitDir(), name)
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	return os.WriteFile(file, []byte(content), 0o600)
}

// args name the git folder, because git's own search could end in a person's
// repository that holds the home.
func (c checkout) args() []string {
	return []string{"-C", c.dir, "--git-dir", ".git", "--work-tree", "."}
}

func (c checkout) git(ctx context.Context, args ...string) (string, error) {
	return git(ctx, nil, append(c.args(), args...)...)
}
