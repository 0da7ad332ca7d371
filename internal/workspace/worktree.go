package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/tools"
)

// CommandTimeout is the most that an agent's command, or a plan's check, may take.
const CommandTimeout = 10 * time.Minute

const bashTimeout = 2 * time.Minute // unless the agent asks for more

// Worktree is where an agent writes, with a shell in it that is always set up.
type Worktree struct {
	*fence.Worktree
	Scope tools.Scope // what the agent may change

	w     *Workspaces
	c     Checkout // what the branch was cut from
	shell *Shell
	exits map[string]int // of the agent's commands, by script

	mu        sync.Mutex // guards the fields below, and lets one set-up run at a time
	setUp     setUp
	kept      *kept            // what was last copied here, or nil
	copied    map[string]stamp // the files of that copy
	watched   sources          // the set-up's inputs and the manifests, as they were after the last set-up
	edited    []string         // the manifests and lock files that the agent has changed since c
	complaint string           // describes the last set-up, if it failed
}

// Worktree returns the worktree of a branch that is cut from c. Called again, it
// gives back the same work. Prepare makes it ready for use.
func (w *Workspaces) Worktree(ctx context.Context, c Checkout, branch string, scope tools.Scope) (*Worktree, error) {
	tree, err := w.mirrors.Worktree(ctx, c.Repo, branch, c.Dir, c.Commit)
	if err != nil {
		return nil, fmt.Errorf("git could not make a worktree: %w", err)
	}
	shell, err := w.shell(ctx, c.Repo, c.Dir, ForAgents)
	if err != nil {
		return nil, err
	}
	shell.Progress = c.Progress
	return &Worktree{Worktree: tree, Scope: scope, w: w, c: c, shell: shell, exits: map[string]int{}}, nil
}

// Run runs a script. It first repeats the set-up if one of the set-up's inputs has changed.
func (t *Worktree) Run(ctx context.Context, script string, limit time.Duration) (Ran, error) {
	use, err := t.w.useCache(ctx, t.c.Repo)
	if err != nil {
		return Ran{}, err
	}
	defer use.Close()
	if err := t.follow(ctx, false); err != nil {
		return Ran{}, err
	}
	ran, err := t.shell.Run(ctx, script, limit)
	if !ran.Passed() {
		ran.Output = t.complaint + ran.Output
	} else if err == nil && strings.Contains(script, "test") {
		if err := t.settingUp(ctx, t.leaveBuilds); err != nil {
			t.w.log.Warn("the next worktree will compile its dependencies again", "err", err)
		}
	}
	return ran, err
}

type bashInput struct {
	Command string `json:"command"`
	Timeout int64  `json:"timeout,omitempty" jsonschema:"in milliseconds; the default is 120000 and the most 600000"`
}

var bashSpec = tools.Define[bashInput]("Bash")

// Bash is the Bash tool. Nothing reads the command: the sandbox confines it, and
// the diff shows what it changed.
func (t *Worktree) Bash() tools.Tool {
	const help = "Run a shell command in the working folder, in a sandbox. Each starts anew there, and leaves no " +
		"process behind. " +
		"Use $TMPDIR for scratch files. Git works in a repository of your own; only the files that you leave count. " +
		"To add a dependency, name it in the manifest: it is installed before your next command, and the lock file " +
		"follows."
	return bashSpec.Bind(help, func(ctx context.Context, in bashInput) (string, error) {
		asked := time.Duration(min(max(in.Timeout, 0), CommandTimeout.Milliseconds())) * time.Millisecond
		ran, err := t.Run(ctx, in.Command, cmp.Or(asked, bashTimeout))
		if err == nil {
			t.exits[in.Command] = ran.Exit
		}
		if err == nil && !ran.Passed() {
			err = errors.New(ran.Output + "\nThe command " + ran.Ending() + ".")
		}
		return ran.Output, err
	})
}

// Exit says whether the agent has run a command, and how it last ended.
func (t *Worktree) Exit(command string) (status int, ran bool) {
	status, ran = t.exits[command]
	return status, ran
}
