package sandbox

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"github.com/ratatoskr/ratatoskr/config"
)

// Limits bound what one command takes of the machine. Zero is no limit.
type Limits struct {
	Disk      int64 // bytes in the files that it writes, on each file system
	Memory    int64 // bytes
	Processes int   // threads count too
}

// LimitsOf returns the limits that the owner has set.
func LimitsOf(set config.Limits) Limits {
	bytes := func(gb float64) int64 { return int64(max(min(gb, 1e9)*(1<<30), 1)) }
	return Limits{bytes(set.CommandDiskGB), bytes(set.CommandMemoryGB), min(set.CommandProcesses, 1<<22)}
}

const (
	watchInterval = 100 * time.Millisecond
	// spareProcesses lets a command pass its limit by a little, so that the watch
	// sees it and can give the reason, before the kernel refuses a fork.
	spareProcesses = 8
)

// A stop is the reason for which the hub ended a command: a clause to follow "was ended, because", or "".
type stop string

func (s stop) Error() string { return string(s) }

// A guard holds one command to its limits. The kernel does so where it can. A
// watch does the rest, and ends the command with the reason.
type guard struct {
	limits    Limits
	disks     []*diskMeter
	processes processShare
	group     *cgroup     // nil where none is delegated
	tree      processTree // measured where there is no cgroup
}

// newGuard prepares j to run within limits.
func (s *Sandbox) newGuard(limits Limits, j *job) (*guard, error) {
	g := &guard{limits: limits, processes: shareProcesses(limits.Processes)}
	var err error
	if g.disks, err = newDiskMeters(limits.Disk, j.since, j.dir, j.cache, j.temp); err != nil {
		return nil, fmt.Errorf("measure the disk: %w", err)
	}
	if g.group, err = newCgroup(s.cgroups, limits.Memory, g.processes.allowed); err != nil {
		return nil, fmt.Errorf("make the command's cgroup: %w", err)
	}
	j.group, j.started, j.userProcesses = g.group, g.tree.setFirst, g.processes.ceiling

	// When memory runs out, the kernel is to end a command before it ends the hub.
	prelude := `{ echo 1000 >/proc/self/oom_score_adj; } 2>/dev/null; `
	var largest int64
	for _, disk := range g.disks {
		largest = max(largest, disk.allowed)
	}
	if largest > 0 && uint64(largest) < softLimit(unix.RLIMIT_FSIZE) {
		prelude += fmt.Sprintf("ulimit -f %d; ", largest/512+1)
	}
	if n := g.processes.ceiling; n > 0 {
		if s.apart {
			n = min(n, g.processes.allowed+spareProcesses)
		}
		prelude += limitProcesses(n)
	}
	j.argv = append(withPrelude(prelude), j.argv...)
	return g, nil
}

// withPrelude returns the arguments for a shell that runs prelude, and then the command that is appended to them.
func withPrelude(prelude string) []string {
	return []string{"/bin/sh", "-c", prelude + `exec "$@"`, "sh"}
}

// limitProcesses sets RLIMIT_NPROC, which is -u to bash and -p to dash.
func limitProcesses(n int) string {
	return fmt.Sprintf("ulimit -u %d 2>/dev/null || ulimit -p %[1]d; ", n)
}

func softLimit(resource int) uint64 {
	limit := unix.Rlimit{Cur: unix.RLIM_INFINITY}
	_ = unix.Getrlimit(resource, &limit) // it fails only for a resource that does not exist
	return limit.Cur
}

// watch calls end when the command passes a limit. The disk is checked in a goroutine of
// its own, because measuring the disk can be slow.
func (g *guard) watch(end context.CancelCauseFunc) (quit func()) {
	check := func(breach func() stop) func() {
		return every(watchInterval, func() {
			if reason := breach(); reason != "" {
				end(reason)
			}
		})
	}
	stopDisk, stopUsage := check(func() stop { return g.diskBreach(false) }), check(g.usageBreach)
	return func() {
		stopUsage()
		stopDisk()
	}
}

func (g *guard) diskBreach(thorough bool) stop {
	for _, disk := range g.disks {
		if reason := disk.breach(thorough); reason != "" {
			return reason
		}
	}
	return ""
}

// excess says which limits a command has passed.
type excess struct{ processes, memory bool }

func (g *guard) usageBreach() stop {
	if g.group != nil {
		return g.explain(g.group.excess())
	}
	return g.explain(g.tree.excess(g.processes.allowed, g.limits.Memory))
}

func (g *guard) explain(over excess) stop {
	switch allowed := strconv.Itoa(g.processes.allowed); {
	case over.memory:
		return stop("it used more than " + size(g.limits.Memory) + " of memory (`limits.command_memory_gb`)")
	case over.processes && g.processes.allowed < g.limits.Processes:
		return stop("it had more than " + allowed + " processes and threads, which is half of those that the system " +
			"still allowed the hub (`ulimit -u`, or the service's TasksMax)")
	case over.processes:
		return stop("it had more than " + allowed + " processes and threads (`limits.command_processes`)")
	}
	return ""
}

// finish cleans up after a command that has ended; reason is set if the watch ended the command.
// It finds a breach that came too quickly for the watch, and gives the disk its room back.
func (g *guard) finish(exit int, reason stop) stop {
	if g.group != nil {
		if reason == "" {
			reason = g.usageBreach()
		}
		g.group.remove()
	}
	// Some file systems report their free space late.
	_ = g.diskBreach(exit == 128+int(unix.SIGXFSZ))
	for _, disk := range g.disks {
		if disk.reason != "" {
			reason = stop(disk.reason + disk.removeLargest())
		}
	}
	return reason
}

func size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

// Enforcement says, for people to read, how each of the limits is held here.
func (s *Sandbox) Enforcement(limits Limits) []string {
	share := shareProcesses(limits.Processes)
	processes, memory := watchName, watchName
	switch {
	case s.cgroups != "":
		processes, memory = "a cgroup", "a cgroup"
	case share.ceiling > 0:
		processes = "a resource limit and " + watchName
	}
	return []string{
		fmt.Sprintf("disk: %s, by a resource limit on each file and a watch", size(limits.Disk)),
		fmt.Sprintf("processes: %d, by %s", share.allowed, processes),
		fmt.Sprintf("memory: %s, by %s", size(limits.Memory), memory),
	}
}

// processShare is a command's part of the processes that the hub may have.
type processShare struct {
	allowed int // for the command
	ceiling int // for all of the user's processes, so that some stay for the hub; 0 if the kernel does not count them
}
