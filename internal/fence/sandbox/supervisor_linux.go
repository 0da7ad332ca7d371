package sandbox

import (
	"context"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/ratatoskr/ratatoskr/internal/fence/sandbox/supervisor"
)

func unconfined(ctx context.Context, j job) (int, error) {
	j.notRoot = false // a service can become any user by itself
	return supervised(ctx, j, false)
}

// supervised runs j under a supervisor, within Landlock rulesets, which it
// closes, and when isolated in a network of its own. The end of the
// supervisor's input, whatever its cause, ends the job.
func supervised(ctx context.Context, j job, isolated bool, rulesets ...*os.File) (int, error) {
	cmd := j.command(ctx, "/proc/self/exe")
	cmd.Args, cmd.ExtraFiles = slices.Concat(supervisor.Args(len(rulesets), isolated), j.argv), rulesets
	if isolated || j.notRoot {
		isolate(cmd.SysProcAttr, isolated, j.notRoot)
	}
	stopPipe, err := cmd.StdinPipe()
	if err != nil {
		return 0, err
	}
	cmd.Cancel = stopPipe.Close
	return j.wait(cmd)
}

// isolate asks for a user namespace, in which the ids stay the same unless they
// are to be nobody's. With offline it asks for a network namespace too. The
// capability is for the supervisor: a command has none.
func isolate(attr *syscall.SysProcAttr, offline, notRoot bool) {
	seen := func(id int) []syscall.SysProcIDMap {
		if notRoot {
			return []syscall.SysProcIDMap{{ContainerID: nobody, HostID: id, Size: 1}}
		}
		return []syscall.SysProcIDMap{{ContainerID: id, HostID: id, Size: 1}}
	}
	// Without its own IPC, a service that is killed would leave its shared memory behind.
	attr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWIPC
	attr.UidMappings, attr.GidMappings = seen(os.Geteuid()), seen(os.Getegid())
	if offline {
		attr.Cloneflags |= unix.CLONE_NEWNET
		attr.AmbientCaps = []uintptr{unix.CAP_NET_ADMIN}
	}
}
