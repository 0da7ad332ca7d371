// Package workspace gives work a place to run: checkouts of a repository that are
// set up, and a shell in them that the sandbox confines.
//
// A checkout is for code, lasts for one function call, and holds exactly one commit.
// A worktree is for an agent, and lasts until its work is safe elsewhere. Gates and
// agents have separate caches, so nothing that an agent's command leaves behind can
// sway a gate.
//
// A set-up runs once for its inputs. Its result is kept where no command can reach,
// and each checkout gets a copy. Everything under a repository's cache folder can be made
// again, so a crash or a sweep costs only time.
package workspace

import (
	"log/slog"
	"sync"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/fence"
)

// outputBytes is how much of a command's output a message quotes.
const outputBytes = 8 << 10

// Workspaces makes the checkouts and worktrees of one home. It is safe for concurrent use.
type Workspaces struct {
	config  func() *config.Config
	mirrors *fence.Mirrors
	log     *slog.Logger
	caches  string // replaces the home's cache folder, if set

	sandboxes sync.Map // from setting to *sandbox.Sandbox
}

// New returns the workspaces of a home, without any I/O. cfg gives the home's present settings.
func New(cfg func() *config.Config, mirrors *fence.Mirrors, log *slog.Logger) *Workspaces {
	return &Workspaces{config: cfg, mirrors: mirrors, log: log}
}

// Apart returns workspaces whose caches are all in dir, for a stranger's code. Nothing that
// it leaves there can reach a build, and no commit is trusted with credentials.
func (w *Workspaces) Apart(dir string) *Workspaces {
	return &Workspaces{config: w.config, mirrors: w.mirrors, log: w.log, caches: dir}
}

func (w *Workspaces) isApart() bool { return w.caches != "" }
