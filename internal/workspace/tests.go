package workspace

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/ratatoskr/ratatoskr/internal/gate"
	"github.com/ratatoskr/ratatoskr/internal/project"
	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// reportBytes is how much of a test run is read for each test's result.
const reportBytes = 32 << 20

// ErrNoTests says that there is no command to test a commit with.
var ErrNoTests = errors.New("no test command was detected; set `test` under repos in config.yml")

// Tested is one run of a commit's tests in a clean checkout.
type Tested struct {
	gate.Run
	Command string
	Output  string // how the command ended, and both ends of what it printed
	Took    time.Duration

	verbose bool // it ran with flags that name each test
}

// Test sets a commit up and runs its tests, even if their result is remembered. An empty command means the owner's,
// or else the detected command. A set-up that fails is a *SetUpError.
func (w *Workspaces) Test(ctx context.Context, c Checkout, command string) (Tested, error) {
	tested, err := w.runTests(ctx, c, command, true)
	if err != nil || !tested.Passed {
		return tested, err
	}
	tree, err := w.mirrors.Tree(ctx, c.Repo, c.Commit)
	if err == nil {
		w.remember(w.resultFile(c, tested.Command, tree), tested)
	}
	return tested, err
}

// TestOnce is Test, unless the same tree has passed that command.
func (w *Workspaces) TestOnce(ctx context.Context, c Checkout, command string) (Tested, error) {
	tree, err := w.mirrors.Tree(ctx, c.Repo, c.Commit)
	if err != nil {
		return Tested{}, err
	}
	if tested, ok := recall[Tested](w.resultFile(c, command, tree)); ok {
		return tested, nil
	}
	return w.Test(ctx, c, command)
}

// TestBase is TestOnce, and also remembers a commit on which some tests fail. A run in which no test passed is not
// remembered, since its cause may be the machine.
func (w *Workspaces) TestBase(ctx context.Context, c Checkout, command string) (Tested, error) {
	file := w.resultFile(c, command, c.Commit)
	if tested, ok := recall[Tested](file); ok {
		return tested, nil
	}
	tested, err := w.TestOnce(ctx, c, command)
	if err == nil && !tested.Passed && !tested.Cut && tested.Counts.Passed > 0 {
		w.remember(file, tested)
	}
	return tested, err
}

func (w *Workspaces) testPlainly(ctx context.Context, c Checkout, command string) (Tested, error) {
	return w.runTests(ctx, c, command, false)
}

func (w *Workspaces) runTests(ctx context.Context, c Checkout, command string, verbose bool) (tested Tested,
	err error) {
	err = w.Run(ctx, c, ForGates, func(shell *Shell, root *os.Root) error {
		tested, err = shell.test(ctx, root, command, verbose, c.Limit)
		return err
	})
	return tested, err
}

// Try is Test for commands that an agent has written. They get the agents' cache
// and no credentials, and nothing of theirs is kept or remembered.
func (w *Workspaces) Try(ctx context.Context, c Checkout, command string) (tested Tested, err error) {
	err = w.inSlot(ctx, c, string(ForAgents), ForAgents, func(s *slot) error {
		if err := s.runSetUp(ctx, s.setUp.Install, false); err != nil {
			return err
		}
		if err := s.refuseRewrites(); err != nil {
			return err
		}
		tested, err = s.shell.test(ctx, s.root, command, true, c.Limit)
		return err
	})
	return tested, err
}

// test runs the tests in the shell's checkout, which is root.
func (s *Shell) test(ctx context.Context, root *os.Root, command string, verbose bool,
	limit time.Duration) (Tested, error) {
	command = cmp.Or(command, s.repo.Test)
	if command == "" {
		command = project.Inspect(root.Name()).Test
	}
	if command == "" {
		return Tested{}, ErrNoTests
	}
	script := command
	if verbose {
		script = gate.Verbose(command, root.FS())
	}
	s.command.MaxOutput = reportBytes
	if show := s.Progress; show != nil {
		s.Progress = func(line string) {
			if strings.HasPrefix(line, "{") { // a runner's report, which is not for people
				line = "The tests are running: " + command
			}
			show(line)
		}
	}
	// A report file that exists before the run was committed, and tells nothing about this run.
	reports, start := gate.Reports(root.FS()), time.Now()
	ran, err := s.Run(ctx, script, limit)
	run := gate.ParseRun(ran.Passed(), ran.Output, root.FS(), reports)
	ran.Output = prose.Ends(ran.Output, 2*outputBytes) // or String would copy all of it
	tested := Tested{
		Run: run, Command: command,
		Output: prose.Ends(ran.String(), outputBytes), Took: time.Since(start), verbose: script != command,
	}
	tested.Cut = ran.TimedOut || ran.Stopped != ""
	return tested, err
}

// resultFile is where the result of a command on some trees or commits is remembered.
// The path changes with the repository's settings and with the toolchains.
func (w *Workspaces) resultFile(c Checkout, command string, ids ...string) string {
	repo := c.Repo
	// The hash is in hex, since JSON would turn every byte that is not text into the same character.
	for _, file := range c.Altered {
		ids = append(ids, fmt.Sprintf("%q %x %v %t", file.Path, sha256.Sum256([]byte(file.Text)), file.Mode, file.Gone))
	}
	// The command decides a result, whether it is the owner's or was detected.
	command, repo.Test = cmp.Or(command, repo.Test), ""
	return w.cachePath(repo, resultsDir, digest(repo, w.config().Sandbox, toolchains(), command, ids))
}

// recall reads a remembered result. A result that cannot be read counts as unknown.
func recall[T any](file string) (result T, ok bool) {
	text, err := os.ReadFile(file)
	if err != nil || json.Unmarshal(text, &result) != nil {
		return result, false
	}
	touch(file)
	return result, true
}

func (w *Workspaces) remember(file string, result any) {
	text, err := json.Marshal(result)
	if err = errors.Join(err, os.MkdirAll(filepath.Dir(file), 0o700)); err == nil {
		err = renameio.WriteFile(file, text, 0o600, renameio.WithTempDir(filepath.Dir(file)))
	}
	if err != nil {
		w.log.Warn("a test result was not saved, so the tests will run again", "err", err)
	}
}
