package sandbox

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// Without a process namespace, only an ancestor that adopts orphans can find
// all that a command started, and only one outside the hub can act when the hub
// is killed. The supervisor is that ancestor: this program, started again under
// another name, with the number of rulesets and the command as arguments.
const supervisorName = "ratatoskr-sandbox"

// An init function spares every program that uses the package a hook in main.
func init() {
	if len(os.Args) < 3 || os.Args[0] != supervisorName {
		return
	}
	exit, err := supervise(os.Args[1], os.Args[2:])
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		exit = 1
	}
	syscall.Exit(exit)
}

func unconfined(ctx context.Context, j job) (int, error) { return supervised(ctx, j) }

// supervised runs j under a supervisor, within Landlock rulesets, which it
// closes. The end of the supervisor's input, whatever its cause, ends the job.
func supervised(ctx context.Context, j job, rulesets ...*os.File) (int, error) {
	cmd := j.command(ctx, "/proc/self/exe", strconv.Itoa(len(rulesets)))
	cmd.Args[0], cmd.ExtraFiles = supervisorName, rulesets
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return 0, err
	}
	cmd.Cancel = lifeline.Close
	return j.wait(cmd)
}

func supervise(count string, argv []string) (int, error) {
	n, err := strconv.Atoi(count)
	if err != nil {
		return 0, err
	}
	ready := os.NewFile(3, "ready")
	syscall.CloseOnExec(3)
	var rulesets []int
	for fd := 4; fd < 4+n; fd++ {
		syscall.CloseOnExec(fd)
		rulesets = append(rulesets, fd)
	}
	// One of our threads briefly shares the command's rules, which would let the
	// command trace it if this process were dumpable.
	for option, value := range map[int]uintptr{unix.PR_SET_CHILD_SUBREAPER: 1, unix.PR_SET_DUMPABLE: 0} {
		if err := unix.Prctl(option, value, 0, 0, 0); err != nil {
			return 0, os.NewSyscallError("prctl", err)
		}
	}
	child, err := start(argv, rulesets)
	if err != nil {
		return 0, err
	}
	defer sweep(child.Pid)
	_, _ = ready.Write([]byte{0}) // a hub that is gone has closed our input too
	ready.Close()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		_ = child.Kill()
	}()
	for {
		var status syscall.WaitStatus
		switch pid, err := syscall.Wait4(-1, &status, syscall.WALL, nil); {
		case pid == child.Pid:
			return exitStatus(status), nil
		case err != nil && err != syscall.EINTR:
			return 0, os.NewSyscallError("wait4", err)
		}
	}
}

// start starts argv from a thread that confines itself and is then thrown away.
// It is never the main thread, which init functions hold.
func start(argv []string, rulesets []int) (child *os.Process, err error) {
	null, err := os.Open(os.DevNull)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		var err error
		if len(rulesets) > 0 {
			err = confine(rulesets)
		}
		if err == nil {
			child, err = os.StartProcess(argv[0], argv, &os.ProcAttr{
				Files: []*os.File{null, os.Stdout, os.Stderr}, Sys: &syscall.SysProcAttr{Setsid: true},
			})
		}
		done <- err
	}()
	err = <-done
	return child, err
}

// sweep kills the process group, and then our children until there are none:
// each death hands us the next generation.
func sweep(group int) {
	_ = syscall.Kill(-group, syscall.SIGKILL)
	for {
		pid, err := syscall.Wait4(-1, nil, syscall.WALL|syscall.WNOHANG, nil)
		if err == syscall.ECHILD {
			return
		} else if pid > 0 {
			continue
		}
		found := false
		entries, _ := os.ReadDir("/proc")
		for _, entry := range entries {
			if pid, err := strconv.Atoi(entry.Name()); err == nil && parentOf(pid) == os.Getpid() {
				found = syscall.Kill(pid, syscall.SIGKILL) == nil || found
			}
		}
		if !found {
			return // what is left belongs to another user
		}
		_, _ = syscall.Wait4(-1, nil, syscall.WALL, nil)
	}
}

// parentOf returns the parent of a process, or 0 when the process is gone.
func parentOf(pid int) int {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) < 2 {
		return 0
	}
	parent, _ := strconv.Atoi(string(fields[1]))
	return parent
}
