package sandbox

import (
	"bytes"
	"math"
	"os"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

const watchName = "a watch"

// shareProcesses gives a command at most half of the processes that the hub could still start.
func shareProcesses(limit int) processShare {
	if limit == 0 {
		return processShare{}
	}
	var share processShare
	free := cgroupRoom()
	if os.Getuid() != 0 { // the kernel does not hold root to RLIMIT_NPROC
		most := int(min(softLimit(unix.RLIMIT_NPROC), math.MaxInt32))
		used := systemThreads()
		if most-used < 2*limit { // only then is the exact number worth its time
			used = userThreads()
		}
		free, share.ceiling = min(free, most-used), most-max(most-used, 0)/4
	}
	share.allowed = max(min(limit, free/2), 1)
	return share
}

func systemThreads() int {
	load, _ := os.ReadFile("/proc/loadavg")
	_, after, _ := strings.Cut(string(load), "/")
	count, _, _ := strings.Cut(after, " ")
	return number(count)
}

func userThreads() (threads int) {
	for _, pid := range processIDs() {
		var stat unix.Stat_t
		if unix.Stat("/proc/"+strconv.Itoa(pid), &stat) == nil && int(stat.Uid) == os.Getuid() {
			threads += readProcess(pid).threads
		}
	}
	return threads
}

// A processTree is a command's first process and its descendants. No process can leave it,
// because the backends adopt orphans.
type processTree struct {
	first     atomic.Int64
	outsiders map[int]bool // the machine's other processes, which need no second look
}

func (t *processTree) setFirst(pid int) { t.first.Store(int64(pid)) }

func (t *processTree) excess(processes int, memory int64) excess {
	if processes == 0 && memory == 0 {
		return excess{}
	}
	members := t.members()
	var threads int
	var resident int64
	for _, p := range members {
		threads, resident = threads+p.threads, resident+p.resident
	}
	over := excess{processes: processes > 0 && threads > processes}
	// The sum of resident sizes counts mapped files, and counts shared pages many times. The true sum is slow to get.
	if memory > 0 && resident > memory && !over.processes {
		var own int64
		for pid, p := range members {
			own += ownMemory(pid, p.resident)
		}
		over.memory = own > memory
	}
	return over
}

func (t *processTree) members() map[int]process {
	first := int(t.first.Load())
	if first == 0 {
		return nil
	}
	outsiders, children := map[int]bool{0: true}, map[int][]process{}
	for _, pid := range processIDs() {
		if t.outsiders[pid] {
			outsiders[pid] = true
		} else if p := readProcess(pid); pid != first && p.threads > 0 {
			children[p.parent] = append(children[p.parent], p)
		}
	}
	members := map[int]process{first: readProcess(first)}
	descend(children, first, func(p process) { members[p.pid] = p })
	// A process whose parent has just gone is neither a member nor an outsider, until the next look.
	for pid := range outsiders {
		descend(children, pid, func(p process) { outsiders[p.pid] = true })
	}
	t.outsiders = outsiders
	return members
}

// descend visits the descendants of pid, and takes them out of children.
func descend(children map[int][]process, pid int, visit func(process)) {
	found := children[pid]
	delete(children, pid)
	for _, p := range found {
		visit(p)
		descend(children, p.pid, visit)
	}
}

// process is what /proc says of one process. A process that has gone has no threads.
type process struct {
	pid, parent, threads int
	resident             int64
}

func readProcess(pid int) process {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) < 22 {
		return process{}
	}
	return process{pid, number(fields[1]), number(fields[17]), int64(number(fields[21])) * int64(os.Getpagesize())}
}

// ownMemory is a process's share of the memory that no file backs, or else its resident size.
func ownMemory(pid int, resident int64) int64 {
	rollup, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/smaps_rollup")
	if !bytes.Contains(rollup, []byte("Pss_Anon:")) {
		return min(resident, readProcess(pid).resident) // the process may have gone
	}
	return int64(field(rollup, "Pss_Anon:")+field(rollup, "Pss_Shmem:")+field(rollup, "SwapPss:")) << 10
}

func processIDs() (pids []int) {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer proc.Close()
	names, _ := proc.Readdirnames(0)
	for _, name := range names {
		if pid := number(name); pid > 0 {
			pids = append(pids, pid)
		}
	}
	return pids
}

// field returns the number after a name, in one of the kernel's tables.
func field(table []byte, name string) int {
	for line := range strings.Lines(string(table)) {
		if words := strings.Fields(line); len(words) > 1 && words[0] == name {
			return number(words[1])
		}
	}
	return 0
}

// number parses an integer, and returns 0 for any other text.
func number(text string) int {
	n, _ := strconv.Atoi(strings.TrimSpace(text))
	return n
}
