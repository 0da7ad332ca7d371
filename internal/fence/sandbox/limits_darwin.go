package sandbox

import "syscall"

// macOS has neither cgroups nor /proc, so only a command's use of the disk is limited there.
const watchName = "nothing on this system"

type (
	cgroup      struct{}
	processTree struct{}
)

func delegatedCgroups() string                      { return "" }
func newCgroup(string, int64, int) (*cgroup, error) { return nil, nil }
func shareProcesses(limit int) processShare         { return processShare{allowed: limit} }

func (*cgroup) hold(*syscall.SysProcAttr)     {}
func (*cgroup) excess() excess                { return excess{} }
func (*cgroup) remove()                       {}
func (*processTree) setFirst(int)             {}
func (*processTree) excess(int, int64) excess { return excess{} }
