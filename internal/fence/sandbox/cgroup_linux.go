package sandbox

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	cgroupRoot = "/sys/fs/cgroup"
	// hubCgroup takes the hub's processes, because a cgroup whose children have limits may hold no process itself.
	hubCgroup = "hub"
)

// ownCgroup is the folder of the cgroup in which the hub was started, or "" without cgroup v2.
func ownCgroup() string {
	text, _ := os.ReadFile("/proc/self/cgroup")
	path, ok := strings.CutPrefix(strings.TrimSpace(string(text)), "0::")
	if !ok {
		return ""
	}
	return filepath.Join(cgroupRoot, strings.TrimSuffix(path, "/"+hubCgroup))
}

// cgroupRoom is how many more processes the cgroups above the hub allow.
func cgroupRoom() int {
	room := math.MaxInt32
	for dir := ownCgroup(); within(dir, cgroupRoot); dir = filepath.Dir(dir) {
		if most := number(string(readIn(dir, "pids.max"))); most > 0 {
			room = min(room, most-number(string(readIn(dir, "pids.current"))))
		}
	}
	return room
}

// delegatedCgroups returns the folder in which commands' cgroups can be made, or "".
// The hub arranges only a cgroup that systemd has marked as delegated.
func delegatedCgroups() string {
	dir := ownCgroup()
	mark := make([]byte, 1)
	if _, err := unix.Getxattr(dir, "user.delegate", mark); err != nil || mark[0] != '1' {
		return ""
	}
	leaf := filepath.Join(dir, hubCgroup)
	_ = os.Mkdir(leaf, 0o755) // the last write tells whether all this worked
	for pid := range strings.FieldsSeq(string(readIn(dir, "cgroup.procs"))) {
		_ = writeIn(leaf, "cgroup.procs", pid)
	}
	if writeIn(dir, "cgroup.subtree_control", "+memory +pids") != nil {
		return ""
	}
	return dir
}

// A cgroup holds one command.
type cgroup struct{ dir *os.File }

// newCgroup makes a cgroup for one command under parent. It returns nil when there is no parent.
func newCgroup(parent string, memory int64, processes int) (*cgroup, error) {
	if parent == "" {
		return nil, nil //nolint:nilnil // the watch then enforces the limits
	}
	path, err := os.MkdirTemp(parent, "command-")
	if err != nil {
		return nil, err
	}
	if memory > 0 {
		err = errors.Join(writeIn(path, "memory.max", strconv.FormatInt(memory, 10)),
			ignoreAbsent(writeIn(path, "memory.swap.max", "0")))
	}
	if processes > 0 {
		err = errors.Join(err, writeIn(path, "pids.max", strconv.Itoa(processes)))
	}
	var dir *os.File
	if err == nil {
		dir, err = os.Open(path)
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(path))
	}
	return &cgroup{dir}, nil
}

// hold has a process start inside the cgroup.
func (c *cgroup) hold(attr *syscall.SysProcAttr) {
	attr.UseCgroupFD, attr.CgroupFD = true, int(c.dir.Fd())
}

func (c *cgroup) excess() excess {
	return excess{
		processes: field(readIn(c.dir.Name(), "pids.events"), "max") > 0,
		memory:    field(readIn(c.dir.Name(), "memory.events"), "oom") > 0,
	}
}

// remove deletes the cgroup. It first kills any process that is left, which happens when the
// supervisor itself ran short of memory or threads.
func (c *cgroup) remove() {
	defer c.dir.Close()
	_ = writeIn(c.dir.Name(), "cgroup.kill", "1")
	for start := time.Now(); errors.Is(unix.Rmdir(c.dir.Name()), unix.EBUSY) && time.Since(start) < grace; {
		time.Sleep(5 * time.Millisecond)
	}
}

func readIn(dir, name string) []byte {
	text, _ := os.ReadFile(filepath.Join(dir, name))
	return text
}

func writeIn(dir, name, text string) error {
	file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
