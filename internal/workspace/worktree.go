package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/project"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/tools"
)

// CommandTimeout is the most that an agent's command, or a plan's check, may take.
const CommandTimeout = 10 * time.Minute

const bashTimeout = 2 * time.Minute // unless the agent asks for more

// Worktree is where an agent writes, with a shell in it that is always set up.
type Worktree struct {
	*fence.Worktree
	Scope tools.Scope // what the agent may change

	shell     *Shell
	manifests string         // as they were at the last set-up
	complaint string         // of a set-up that failed
	exits     map[string]int // of the agent's commands, by script
}

// Worktree returns the worktree of a branch that is cut from c. Called again, it
// gives back the same work. Prepare makes it ready for use.
func (w *Workspaces) Worktree(ctx context.Context, c Checkout, branch string, scope tools.Scope) (*Worktree, error) {
	tree, err := w.mirrors.Worktree(ctx, c.Repo, branch, c.Dir, c.Commit)
	if err != nil {
		return nil, fmt.Errorf("git could not make a worktree: %w", err)
	}
	shell, err := w.shell(ctx, c.Repo, c.Dir, ForAgents)
	return &Worktree{Worktree: tree, Scope: scope, shell: shell, exits: map[string]int{}}, err
}

// Prepare runs the set-up, and returns the known litter and what that added to it.
func (t *Worktree) Prepare(ctx context.Context, litter []string) ([]string, error) {
	if t.Litter = litter; t.shell.setUpCommand() == "" {
		return litter, nil
	}
	before, err := t.Untracked(ctx)
	if err == nil {
		err = t.setUp(ctx)
	}
	if err != nil {
		return nil, err
	}
	after, err := t.Untracked(ctx)
	t.Litter = slices.Concat(litter, slices.DeleteFunc(after, func(path string) bool {
		return slices.Contains(before, path) || t.Scope.Allows(strings.TrimSuffix(path, "/"))
	}))
	return t.Litter, err
}

func (t *Worktree) setUp(ctx context.Context) error {
	ran, err := t.shell.setUp(ctx)
	if t.complaint = ""; !ran.Passed() {
		t.complaint = "The repository's set-up failed, which may matter here: " + prose.Ends(ran.String(), outputBytes/2) + "\n\n"
	}
	t.manifests = t.stampManifests()
	return err
}

// stampManifests changes when a manifest does that is at the top, or that the scope names.
func (t *Worktree) stampManifests() string {
	top, _ := fs.Glob(os.DirFS(t.Dir), "*") // the pattern is valid
	var stamp strings.Builder
	for _, path := range slices.Concat(top, t.Scope) {
		if !project.IsManifest(path) {
			continue
		}
		if info, err := fs.Lstat(os.DirFS(t.Dir), path); err == nil {
			fmt.Fprintln(&stamp, path, info.Size(), info.ModTime().UnixNano())
		}
	}
	return stamp.String()
}

// Run runs a script, after the set-up if a manifest has changed since the last.
func (t *Worktree) Run(ctx context.Context, script string, limit time.Duration) (Ran, error) {
	if t.stampManifests() != t.manifests {
		if err := t.setUp(ctx); err != nil {
			return Ran{}, err
		}
	}
	ran, err := t.shell.Run(ctx, script, limit)
	if !ran.Passed() {
		ran.Output = t.complaint + ran.Output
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
	const help = "Run a shell command in the working folder, in a sandbox. Each starts anew there, and leaves no process behind. " +
		"Use $TMPDIR for scratch files. Git is read-only. Dependencies are installed for you when a manifest changes."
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
