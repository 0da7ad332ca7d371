package supervisor

import (
	"bytes"
	"os"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	name        = "ratatoskr-sandbox"
	ownNetwork  = "own-network"
	hostNetwork = "host-network"
)

// Args returns what makes this program a supervisor; the command's arguments
// follow. The Landlock rulesets are descriptors 4 and up, a byte on 3 says that
// the command has started, and the end of standard input kills it. With
// isolated, the supervisor is in a new network namespace and may set it up.
func Args(rulesets int, isolated bool) []string {
	network := hostNetwork
	if isolated {
		network = ownNetwork
	}
	return []string{name, strconv.Itoa(rulesets), network}
}

func init() {
	if len(os.Args) < 4 || os.Args[0] != name {
		return
	}
	exit, err := supervise(os.Args[1], os.Args[2], os.Args[3:])
	if err != nil {
		_, _ = os.Stderr.WriteString(err.Error() + "\n")
		exit = 1
	}
	syscall.Exit(exit)
}

func supervise(count, network string, argv []string) (int, error) {
	if network == ownNetwork {
		if err := raiseLoopback(); err != nil {
			return 0, os.NewSyscallError("bring up loopback", err)
		}
	}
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
		_, _ = os.Stdin.Read(make([]byte, 1))
		_ = child.Kill()
	}()
	for {
		var status syscall.WaitStatus
		switch pid, err := syscall.Wait4(-1, &status, syscall.WALL, nil); {
		case pid == child.Pid:
			if status.Signaled() {
				return 128 + int(status.Signal()), nil
			}
			return status.ExitStatus(), nil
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
			if pid, err := strconv.Atoi(entry.Name()); err == nil && ParentOf(pid) == os.Getpid() {
				found = syscall.Kill(pid, syscall.SIGKILL) == nil || found
			}
		}
		if !found {
			return // what is left belongs to another user
		}
		_, _ = syscall.Wait4(-1, nil, syscall.WALL, nil)
	}
}

// ParentOf returns the parent of a process, or 0 when the process is gone.
func ParentOf(pid int) int {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) < 2 {
		return 0
	}
	parent, _ := strconv.Atoi(string(fields[1]))
	return parent
}
