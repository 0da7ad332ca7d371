package pipeline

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
	"github.com/ratatoskr/ratatoskr/internal/landing"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/plan"
	"github.com/ratatoskr/ratatoskr/internal/tools"
)

const bashTimeout = 2 * time.Minute

// bench is a todo's worktree, with a shell in it that is always set up.
type bench struct {
	tree  *fence.Worktree
	dir   string
	scope tools.Scope
	shell *landing.Shell

	manifests string         // as they were at the last set-up
	complaint string         // of a set-up that failed
	exits     map[string]int // of the agent's commands, by script
}

func (r *run) openBench(ctx context.Context, n int, from string, scope tools.Scope) (*bench, error) {
	branch, dir := r.treeOf(n)
	tree, err := r.mirrors.Worktree(ctx, r.repo, branch, dir, from)
	if err != nil {
		return nil, fmt.Errorf("git could not make a worktree: %w", err)
	}
	shell, err := r.dock.Shell(ctx, r.repo, dir, landing.ForAgents)
	return &bench{tree: tree, dir: dir, scope: scope, shell: shell, exits: map[string]int{}}, err
}

// prepare runs the set-up, and returns the known litter and what that added to it.
func (b *bench) prepare(ctx context.Context, litter []string) ([]string, error) {
	if b.tree.Litter = litter; b.shell.SetUpCommand() == "" {
		return litter, nil
	}
	before, err := b.tree.Untracked(ctx)
	if err == nil {
		err = b.setUp(ctx)
	}
	if err != nil {
		return nil, err
	}
	after, err := b.tree.Untracked(ctx)
	b.tree.Litter = slices.Concat(litter, slices.DeleteFunc(after, func(path string) bool {
		return slices.Contains(before, path) || b.scope.Allows(strings.TrimSuffix(path, "/"))
	}))
	return b.tree.Litter, err
}

func (b *bench) setUp(ctx context.Context) error {
	ran, err := b.shell.SetUp(ctx)
	if b.complaint = ""; !ran.Passed() {
		b.complaint = "The repository's set-up failed, which may matter here: " + ends(ran.String(), outputBytes/2) + "\n\n"
	}
	b.manifests = b.stampManifests()
	return err
}

// stampManifests changes when a manifest does that is at the top, or that the scope names.
func (b *bench) stampManifests() string {
	top, _ := fs.Glob(os.DirFS(b.dir), "*") // the pattern is valid
	var stamp strings.Builder
	for _, path := range slices.Concat(top, b.scope) {
		if !plan.IsManifest(path) {
			continue
		}
		if info, err := fs.Lstat(os.DirFS(b.dir), path); err == nil {
			fmt.Fprintln(&stamp, path, info.Size(), info.ModTime().UnixNano())
		}
	}
	return stamp.String()
}

// run runs a script, after the set-up if a manifest has changed since the last.
func (b *bench) run(ctx context.Context, script string, limit time.Duration) (landing.Ran, error) {
	if b.stampManifests() != b.manifests {
		if err := b.setUp(ctx); err != nil {
			return landing.Ran{}, err
		}
	}
	ran, err := b.shell.Run(ctx, script, limit)
	if !ran.Passed() {
		ran.Output = b.complaint + ran.Output
	}
	return ran, err
}

type bashInput struct {
	Command string `json:"command"`
	Timeout int64  `json:"timeout,omitempty" jsonschema:"in milliseconds; the default is 120000 and the most 600000"`
}

var bashSpec = tools.Define[bashInput]("Bash")

// bash is the Bash tool. Nothing reads the command: the sandbox confines it, and
// the diff shows what it changed.
func (b *bench) bash() tools.Tool {
	const help = "Run a shell command in the working folder, in a sandbox. Each starts anew there, and leaves no process behind. " +
		"Use $TMPDIR for scratch files. Git is read-only. Dependencies are installed for you when a manifest changes."
	return bashSpec.Bind(help, func(ctx context.Context, in bashInput) (string, error) {
		asked := time.Duration(min(max(in.Timeout, 0), checkTimeout.Milliseconds())) * time.Millisecond
		ran, err := b.run(ctx, in.Command, cmp.Or(asked, bashTimeout))
		if err == nil {
			b.exits[in.Command] = ran.Exit
		}
		if err == nil && !ran.Passed() {
			err = errors.New(ran.Output + "\nThe command " + ran.Ending() + ".")
		}
		return ran.Output, err
	})
}

// ran says whether the agent has run a command, and how it last ended.
func (b *bench) ran(command string) (status int, ran bool) {
	status, ran = b.exits[command]
	return status, ran
}
