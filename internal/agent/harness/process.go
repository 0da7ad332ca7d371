package harness

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

const (
	// grace is how long a program that has finished gets to save its state.
	grace = 500 * time.Millisecond

	maxStderrBytes = 4 << 10
	maxLineBytes   = 64 << 20

	// watchScript waits for a pipe that only the hub holds, so it wakes when the
	// hub dies in any way. Unlike a parent-death signal, this reaches the
	// program's children and works beyond Linux.
	watchScript = `read -r line; rm -rf "$1"; kill -s KILL 0`
)

// Process is a running program in a process group of its own.
type Process struct {
	name   string
	stdout io.Reader // ends when the program does

	// stop kills the group and waits for the program. It may be called again.
	stop func()

	exited chan struct{}
	err    error // valid once exited is closed
	stderr head  // valid once exited is closed
}

// start runs cmd until it exits or is stopped. If the hub dies first, the
// group is killed and dir is removed.
func start(cmd *exec.Cmd, dir string) (*Process, error) {
	// The watcher leads the group. Until it is reaped, the group's id cannot
	// pass to other processes.
	watcher := exec.Command("/bin/sh", "-c", watchScript, "sh", dir)
	watcher.Env = []string{"PATH=/usr/bin:/bin"}
	watcher.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := watcher.StdinPipe(); err != nil {
		return nil, err
	}
	if err := watcher.Start(); err != nil {
		return nil, err
	}
	kill := sync.OnceFunc(func() {
		_ = syscall.Kill(-watcher.Process.Pid, syscall.SIGKILL) // fails only when nothing is left
		_ = watcher.Wait()                                      // reports that signal
	})

	stdout, w, err := os.Pipe()
	if err != nil {
		kill()
		return nil, err
	}
	defer w.Close()
	p := &Process{stdout: stdout, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = w, &p.stderr, grace
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: watcher.Process.Pid}
	if err := cmd.Start(); err != nil {
		kill()
		stdout.Close()
		return nil, err
	}
	go func() {
		p.err = cmd.Wait()
		kill()
		close(p.exited)
	}()
	p.stop = sync.OnceFunc(func() {
		kill()
		_ = cmd.Process.Kill() // in case it left the group
		<-p.exited
		stdout.Close()
	})
	return p, nil
}

// Finish lets the program exit by itself, briefly, and then stops it.
func (p *Process) Finish() {
	select {
	case <-p.exited:
	case <-time.After(grace):
	}
	p.stop()
}

// Lines yields the lines of the program's output. A line that is too long ends them with an error.
func (p *Process) Lines() iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		lines := bufio.NewScanner(p.stdout)
		lines.Buffer(nil, maxLineBytes)
		lines.Split(longLines())
		for lines.Scan() {
			if !yield(lines.Bytes(), nil) {
				return
			}
		}
		if errors.Is(lines.Err(), bufio.ErrTooLong) {
			yield(nil, fmt.Errorf("a line of %s's output is over %d MiB", p.name, maxLineBytes>>20))
		}
	}
}

// longLines splits like bufio.ScanLines, but does not search a long line anew after every read.
func longLines() bufio.SplitFunc {
	searched := 0
	return func(data []byte, atEOF bool) (int, []byte, error) {
		if !atEOF && bytes.IndexByte(data[searched:], '\n') < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		searched = 0
		return bufio.ScanLines(data, atEOF)
	}
}

// Ending finishes the program, and tells how it ended and what it complained of.
func (p *Process) Ending() string {
	p.Finish()
	return fmt.Sprintf("(%v) %s", cmp.Or(p.err, errors.New("exit status 0")), p.stderr)
}

// head keeps the beginning of what is written to it.
type head []byte

func (h *head) Write(data []byte) (int, error) {
	*h = append(*h, data[:min(len(data), maxStderrBytes-len(*h))]...)
	return len(data), nil
}
