package sandbox

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	killed = 128 + int(syscall.SIGKILL)

	// nobody is the user that a command sees itself as, when it is not to be root.
	nobody = 65534

	// grace bounds the wait for a backend that is told to stop and does not.
	grace = 5 * time.Second
)

// A job is a command, ready for a backend.
type job struct {
	argv, env        []string
	dir, cache, temp string // real paths
	since            int64  // when it started, as files are stamped
	view             view
	network          bool
	notRoot          bool    // the hub is root, and the command is to see itself as another user
	group            *cgroup // to start in, or nil
	userProcesses    int     // the most that the hub's user may have while it runs, or 0
	started          func(pid int)
	output           *output
}

// command prepares wrapper to run the job's own arguments. A new session keeps the
// process away from the hub's terminal and from signals meant for the hub.
func (j job) command(ctx context.Context, wrapper ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, wrapper[0], append(wrapper[1:], j.argv...)...)
	cmd.Dir, cmd.Env = j.dir, j.env
	cmd.Stdout, cmd.Stderr = j.output, j.output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if j.group != nil {
		j.group.hold(cmd.SysProcAttr)
	}
	cmd.WaitDelay = grace
	return cmd
}

// announce is the shell code that tells wait that the sandbox is in place.
const announce = `echo >&3 || exit; exec 3>&-; `

// wait runs cmd to its end, and closes cmd.ExtraFiles once it has started. They
// become descriptors 4 and up: on 3 the wrapper writes a byte just before the
// script starts, which tells a failed sandbox from a failed script.
func (j job) wait(cmd *exec.Cmd) (int, error) {
	heard, say, err := os.Pipe()
	if err == nil {
		defer heard.Close()
		cmd.ExtraFiles = append([]*os.File{say}, cmd.ExtraFiles...)
		err = cmd.Start()
	}
	for _, f := range cmd.ExtraFiles {
		f.Close()
	}
	if err != nil {
		return 0, err
	}
	j.started(cmd.Process.Pid)
	started, _ := heard.Read(make([]byte, 1))
	if err := cmd.Wait(); cmd.ProcessState == nil {
		return 0, err
	}
	if started == 0 {
		return 0, fmt.Errorf("could not start (%s): %s", cmd.ProcessState, strings.TrimSpace(j.output.String()))
	}
	return exitStatus(cmd.ProcessState.Sys().(syscall.WaitStatus)), nil
}

func exitStatus(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

// withholdDescriptors keeps from commands the open files that the hub inherited, which
// no sandbox would check. Go already withholds the files that it opens itself.
func withholdDescriptors() {
	entries, _ := os.ReadDir("/dev/fd")
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > 2 {
			syscall.CloseOnExec(fd)
		}
	}
}
