package workspace

import (
	"context"
	"os"
	"sync"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/fence/sandbox"
	"github.com/ratatoskr/ratatoskr/internal/gate"
	"github.com/ratatoskr/ratatoskr/internal/tools"
)

// Checkout names a commit of a repository's mirror, and the folder to check it out in.
type Checkout struct {
	Repo   config.Repo
	Commit string
	Dir    string // whatever is there is replaced

	// Approved is a commit whose set-up the owner has allowed the repository's credentials. It may be empty.
	Approved string
	// Altered are files that take the place of the commit's once its dependencies are installed.
	Altered []gate.Version
	// Limit, if set, is how long its tests may run.
	Limit time.Duration
	// Progress is given the last line of a command's output while it runs. It may be nil.
	Progress func(line string)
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

// Run runs fn with a shell in a clean checkout that is set up. The checkout is not
// at c.Dir, but in a folder whose path compilers have seen before. A set-up that
// fails is a *SetUpError.
func (w *Workspaces) Run(ctx context.Context, c Checkout, cache Cache, fn func(*Shell, *os.Root) error) error {
	return w.inSlot(ctx, c, string(cache), cache, func(s *slot) error {
		err := s.prepare(ctx)
		if err == nil && cache == ForGates && len(c.Altered) == 0 {
			err = s.refuseRewrites()
		}
		if err != nil {
			return err
		}
		return fn(s.shell, s.root)
	})
}
