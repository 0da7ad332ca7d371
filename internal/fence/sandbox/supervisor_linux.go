package sandbox

import (
	"context"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/ratatoskr/ratatoskr/internal/fence/sandbox/supervisor"
)

func unconfined(ctx context.Context, j job) (int, error) { return supervised(ctx, j, false) }

// supervised runs j under a supervisor, within Landlock rulesets, which it
// closes, and when isolated in a network of its own. The end of the
// supervisor's input, whatever its cause, ends the job.
func supervised(ctx context.Context, j job, isolated bool, rulesets ...*os.File) (int, error) {
	cmd := j.command(ctx, "/proc/self/exe")
	cmd.Args, cmd.ExtraFiles = slices.Concat(supervisor.Args(len(rulesets), isolated), j.argv), rulesets
	if isolated {
		isolate(cmd.SysProcAttr)
	}
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return 0, err
	}
	cmd.Cancel = lifeline.Close
	return j.wait(cmd)
}

// isolate asks for a network namespace, by way of a user namespace in which the
// ids stay the same. The capability is for the supervisor: a command has none.
func isolate(attr *syscall.SysProcAttr) {
	same := func(id int) []syscall.SysProcIDMap {
		return []syscall.SysProcIDMap{{ContainerID: id, HostID: id, Size: 1}}
	}
	attr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNET
	attr.UidMappings, attr.GidMappings = same(os.Geteuid()), same(os.Getegid())
	attr.AmbientCaps = []uintptr{unix.CAP_NET_ADMIN}
}
