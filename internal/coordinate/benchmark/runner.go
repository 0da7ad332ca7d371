package benchmark

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/coordinate"
	"github.com/ratatoskr/ratatoskr/internal/prose"
)

const maxPrinted = 1 << 20 // bytes of a runner's standard output and error together

// runner is a competitor's program.
type runner struct {
	manifest
	dir     string // the manifest's folder, in which the program starts
	timeout time.Duration
}

// score runs the program on the workload without its answers, and scores the file that the program writes.
func (r runner) score(ctx context.Context, w Workload) (Competitor, error) {
	scratch, err := os.MkdirTemp("", "ratatoskr-runner")
	if err != nil {
		return Competitor{}, err
	}
	defer os.RemoveAll(scratch)
	questions, err := w.withoutAnswers()
	if err != nil {
		return Competitor{}, err
	}
	if err := os.WriteFile(filepath.Join(scratch, workloadFile), questions, 0o600); err != nil {
		return Competitor{}, err
	}
	if err := r.run(ctx, scratch); err != nil {
		return Competitor{}, err
	}
	data, err := coordinate.Folder(scratch)(resultFile(r.Name))
	if err != nil {
		return Competitor{}, fmt.Errorf("its result cannot be read (%w): have it write the file that --output names", err)
	}
	c, err := scoreResult(withoutBOM(data), r.Name, w)
	if err != nil {
		return c, fmt.Errorf("its result is refused: %w", err)
	}
	if m := c.Manifest; m.Version != r.Version || m.SourceURL != r.SourceURL || m.SourceRef != r.SourceRef {
		return c, errors.New("its result has another adapter_version, source_url or source_ref than its manifest: " +
			"make the two agree")
	}
	c.Source = fromRunner
	return c, nil
}

// run uses no shell, and passes on only PATH of the environment. The program's process group ends with the program.
func (r runner) run(ctx context.Context, scratch string) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	ctx, cancel := context.WithTimeoutCause(ctx, r.timeout,
		fmt.Errorf("it did not finish in %s: allow more with --runner-timeout", r.timeout))
	defer cancel()

	cmd := exec.CommandContext(ctx, r.Run.argv[0], slices.Concat(r.Run.argv[1:], []string{
		"--workload", filepath.Join(scratch, workloadFile), "--output", filepath.Join(scratch, resultFile(r.Name)),
	})...)
	printed := &boundedOutput{stop: stop}
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = r.dir, printed, printed, time.Second
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + scratch, "TMPDIR=" + scratch, "LANG=C.UTF-8"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("it could not start (%w): install it, or correct run_command", err)
	}
	err := cmd.Wait()
	_ = cmd.Cancel() // fails only when the program has left no child behind
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return fmt.Errorf("it failed (%w): mend the adapter, or leave it out. It printed:\n%s",
			err, prose.Quote(prose.Ends(strings.TrimSpace(string(printed.text)), 2000)))
	}
	return nil
}

// boundedOutput keeps what a program prints, and stops a program that prints too much.
type boundedOutput struct {
	text []byte
	stop context.CancelCauseFunc
}

func (b *boundedOutput) Write(p []byte) (int, error) {
	if len(b.text)+len(p) > maxPrinted {
		b.stop(fmt.Errorf("it printed more than %d MiB: have it log to a file", maxPrinted>>20))
	} else {
		b.text = append(b.text, p...)
	}
	return len(p), nil
}
