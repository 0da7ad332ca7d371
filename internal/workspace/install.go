package workspace

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/ratatoskr/ratatoskr/internal/fence/sandbox"
)

// A set-up can run any code in its checkout. So a result that other commits will use is made only on a trusted
// commit: a commit that has landed, or that the owner has allowed. Only on a trusted commit does a set-up get
// credentials. A result that is made on any other commit is used for that tree alone.

// keptFor returns the result of a commit's set-up, and runs the set-up if no result is kept.
// It returns nil if the commit's set-up is not of a kind to keep.
func (w *Workspaces) keptFor(ctx context.Context, c Checkout) (k *kept, err error) {
	err = w.installing(ctx, c, func(s *slot) error {
		k, err = s.install(ctx)
		return err
	})
	return k, err
}

// installing runs fn, as the repository's only set-up, in a clean checkout with the gates' cache.
func (w *Workspaces) installing(ctx context.Context, c Checkout, fn func(*slot) error) error {
	lock, err := w.lockSetUp(ctx, c.Repo)
	if err != nil {
		return err
	}
	defer lock.Close()
	return w.inSlot(ctx, c, "setup", ForGates, func(s *slot) error {
		defer func() { _ = sandbox.RemoveAll(s.path(s.checkoutPath())) }() // the result has been kept elsewhere
		return fn(s)
	})
}

func (s *slot) install(ctx context.Context) (*kept, error) {
	if !s.setUp.isKept() {
		return nil, nil
	}
	commit, files, key := s.c.Commit, s.state.Sources, s.setUp.key(s.state.Sources)
	find := func(key string) *kept { return s.w.findKept(s.c.Repo, key, files) }
	if k := find(key); k != nil {
		return k, nil
	}
	origin, err := s.origin(ctx)
	if err != nil {
		return nil, err
	}
	if origin != "" && origin != commit {
		if err := s.checkOut(ctx, origin); err != nil {
			return nil, err
		}
	}
	if origin != "" && s.setUp.key(s.state.Sources) == key && s.w.readKept(s.c.Repo, key) == nil {
		if err := s.installTrusted(ctx, key); err != nil {
			return nil, err
		}
		if k := find(key); k != nil {
			return k, nil
		}
	}
	tree, err := s.w.mirrors.Tree(ctx, s.c.Repo, commit)
	if err != nil {
		return nil, err
	}
	if k := find(digest(key, tree)); k != nil {
		return k, nil
	}
	if err := s.checkOut(ctx, commit); err != nil {
		return nil, err
	}
	return s.installAs(ctx, digest(key, tree), origin == commit)
}

// installTrusted keeps the result of the trusted commit that is checked out. If the gates set up the same tree
// before it was trusted, and credentials would make no difference, that result now serves other commits too.
func (s *slot) installTrusted(ctx context.Context, key string) error {
	tree, err := s.w.mirrors.Tree(ctx, s.c.Repo, s.c.Commit)
	if err != nil {
		return err
	}
	earlier := s.w.readKept(s.c.Repo, digest(key, tree))
	if earlier == nil || len(s.c.Repo.SetupCredentials) > 0 {
		_, err := s.installAs(ctx, key, true)
		return err
	}
	// A link leaves the result in place for whoever is copying it.
	link := s.w.cachePath(s.c.Repo, keptDir, key)
	if err := sandbox.RemoveAll(link); err != nil {
		return err
	}
	return os.Symlink(filepath.Base(earlier.dir), link)
}

func (s *slot) installAs(ctx context.Context, key string, trusted bool) (*kept, error) {
	if err := s.runSetUp(ctx, s.setUp.Install, trusted); err != nil {
		return nil, err
	}
	return s.keep(key, trusted)
}

// origin returns a trusted commit that has the same inputs as the slot's, or "" if there is none.
func (s *slot) origin(ctx context.Context) (string, error) {
	origin, _, err := s.compareInputs(ctx)
	return origin, err
}

// compareInputs returns a trusted commit with the same inputs as the slot's commit. If there is none, it returns the
// inputs that differ from the nearest landed commit.
func (s *slot) compareInputs(ctx context.Context) (origin string, changed []string, err error) {
	if s.w.isApart() {
		return "", nil, nil
	}
	trusted, err := s.w.mirrors.Origins(ctx, s.c.Repo, s.c.Commit)
	if err != nil {
		return "", nil, err
	}
	if s.c.Approved != "" {
		trusted = append(trusted, s.c.Approved)
	}
	if slices.Contains(trusted, s.c.Commit) {
		return s.c.Commit, nil, nil
	}
	for _, candidate := range trusted {
		changes, err := s.w.mirrors.Changes(ctx, s.c.Repo, candidate, s.c.Commit)
		if err != nil {
			return "", nil, err
		}
		var inputs []string
		for _, change := range changes {
			if s.setUp.isInput(change.Path) {
				inputs = append(inputs, change.Path)
			}
		}
		if len(inputs) == 0 {
			return candidate, nil, nil
		}
		if changed == nil {
			changed = inputs
		}
	}
	return "", changed, nil
}

// Withheld names the changed inputs that keep a commit's set-up from getting the repository's credentials. If there
// are any, the owner can allow the commit. Every later Checkout of the same work then names that commit in Approved.
func (w *Workspaces) Withheld(ctx context.Context, c Checkout) (inputs []string, err error) {
	if len(c.Repo.SetupCredentials) == 0 {
		return nil, nil
	}
	err = w.inSlot(ctx, c, string(ForGates), ForGates, func(s *slot) error {
		if s.setUp.Install != "" && s.findKept() == nil {
			_, inputs, err = s.compareInputs(ctx)
		}
		return err
	})
	return inputs, err
}

// relockApproved runs, with credentials, the script that brings the approved commit's lock files up to date. It does
// nothing unless that commit's inputs match key. The result is kept under the key of the new lock files, so that the
// commit which has them needs no second approval.
func (w *Workspaces) relockApproved(ctx context.Context, c Checkout, key, script string) (k *kept, err error) {
	c.Commit = c.Approved
	err = w.installing(ctx, c, func(s *slot) error {
		if !s.setUp.isKept() || s.setUp.key(s.state.Sources) != key {
			return nil
		}
		if err := s.runSetUp(ctx, script, true); err != nil {
			return err
		}
		relocked := sources{}
		for name := range s.state.Sources {
			if relocked[name], err = readSource(s.root, name); err != nil {
				return err
			}
		}
		key = s.setUp.key(relocked)
		if w.readKept(c.Repo, key) != nil {
			k = w.findKept(c.Repo, key, s.state.Sources)
			return nil
		}
		k, err = s.keep(key, true)
		return err
	})
	return k, err
}
