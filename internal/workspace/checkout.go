package workspace

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/fence/sandbox"
	"github.com/ratatoskr/ratatoskr/internal/project"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/tools"
)

// Checkout names a commit of a repository's mirror, and the folder to check it out in.
type Checkout struct {
	Repo   config.Repo
	Commit string
	Dir    string // whatever is there is replaced
}

// Read runs fn on a clean checkout, and then removes it.
func (w *Workspaces) Read(ctx context.Context, c Checkout, fn func(*os.Root) error) error {
	defer func() { _ = sandbox.RemoveAll(c.Dir) }()
	if err := w.mirrors.CheckoutAt(ctx, c.Repo, c.Commit, c.Dir); err != nil {
		return err
	}
	root, err := os.OpenRoot(c.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return fn(root)
}

// Mount returns a checkout for an agent's reading tools, which is made only when
// a tool call needs it.
func (w *Workspaces) Mount(c Checkout) (mount tools.Mount, remove func()) {
	var once sync.Once
	var err error
	mount.Dir = func(ctx context.Context) (string, error) {
		once.Do(func() { err = w.mirrors.CheckoutAt(ctx, c.Repo, c.Commit, c.Dir) })
		return c.Dir, err
	}
	return mount, func() { _ = sandbox.RemoveAll(c.Dir) }
}

// SetUpError says that a commit's set-up ran, and left no checkout that can be used.
type SetUpError struct{ Reason string }

func (e *SetUpError) Error() string { return e.Reason }

// Run runs fn with a shell in a clean checkout that is set up, and then removes
// the checkout. A set-up that fails is a *SetUpError.
func (w *Workspaces) Run(ctx context.Context, c Checkout, cache Cache, fn func(*Shell, *os.Root) error) error {
	return w.Read(ctx, c, func(root *os.Root) error {
		shell, err := w.shell(ctx, c.Repo, c.Dir, cache)
		if err != nil {
			return err
		}
		ran, err := shell.setUp(ctx)
		if err != nil {
			return err
		}
		if !ran.Passed() {
			return &SetUpError{prose.Ends(ran.String(), outputBytes)}
		}
		if cache == ForGates && shell.setUpCommand() != "" {
			if err := w.refuseRewrites(ctx, c); err != nil {
				return err
			}
		}
		return fn(shell, root)
	})
}

// refuseRewrites finds a set-up that has changed what is to be checked, as a
// manifest's install script can.
func (w *Workspaces) refuseRewrites(ctx context.Context, c Checkout) error {
	altered, err := w.mirrors.Altered(ctx, c.Repo, c.Commit, c.Dir)
	generated := project.Scope(c.Repo.Generated)
	altered = slices.DeleteFunc(altered, func(path string) bool { return project.IsManifest(path) || generated.Allows(path) })
	if err != nil || len(altered) == 0 {
		return err
	}
	return &SetUpError{fmt.Sprintf("the set-up changes %s, so what would be checked is not the commit. "+
		"If that is meant, the owner can list it under `generated`.", prose.Line(strings.Join(altered, ", "), 500))}
}
