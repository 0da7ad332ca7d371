package sandbox

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// A diskMeter measures what a command writes on one file system: the files in its
// folders that have changed since it started. Walking the folders is slow, so the meter
// walks them only once the free space has shrunk enough to matter.
type diskMeter struct {
	dirs    []string
	since   int64
	limit   int64
	allowed int64 // the limit, or half of what was free at the start

	free    int64 // at the last look
	shrunk  int64 // how much the free space has dropped since the last walk
	written int64 // at the last walk
	reason  string
}

// negligible is what a command may write however full the disk is.
const negligible = 1 << 20

func newDiskMeters(limit, since int64, dirs ...string) ([]*diskMeter, error) {
	if limit == 0 {
		return nil, nil
	}
	var meters []*diskMeter
	var devices []unix.Stat_t
	for _, dir := range dirs {
		var stat unix.Stat_t
		if err := unix.Stat(dir, &stat); err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(devices, func(other unix.Stat_t) bool { return other.Dev == stat.Dev }); i >= 0 {
			meters[i].dirs = append(meters[i].dirs, dir)
			continue
		}
		free, err := freeBytes(dir)
		if err != nil {
			return nil, err
		}
		devices = append(devices, stat)
		meters = append(meters, &diskMeter{
			dirs: []string{dir}, since: since, limit: limit, allowed: min(limit, max(free/2, negligible)), free: free,
		})
	}
	return meters, nil
}

func freeBytes(dir string) (int64, error) {
	var disk unix.Statfs_t
	err := unix.Statfs(dir, &disk)
	return int64(disk.Bavail) * int64(disk.Bsize), err //nolint:unconvert // Bsize differs between systems
}

// breach returns the reason to stop a command that has written too much. A command may also not write
// more than it leaves free, so that several at once cannot fill the disk.
func (m *diskMeter) breach(thorough bool) stop {
	if free, err := freeBytes(m.dirs[0]); err == nil {
		m.shrunk, m.free = m.shrunk+max(m.free-free, 0), free
	}
	room := min(m.allowed, max(m.free, negligible))
	if m.reason == "" && (thorough || m.shrunk > (room-m.written)/2) {
		m.measure()
	}
	switch {
	case m.reason != "":
	case m.written >= m.limit:
		m.reason = "it wrote more than " + size(m.limit) + " (`limits.command_disk_gb`)"
	case m.written >= room:
		m.reason = fmt.Sprintf("it wrote %s, and the disk had only %s left", size(m.written), size(m.free))
	}
	return stop(m.reason)
}

func (m *diskMeter) measure() {
	m.shrunk, m.written = 0, 0
	seen := map[uint64]bool{}
	// A folder that cannot be walked is not counted. The resource limit still bounds each of its files.
	_ = walkWritten(m.dirs, m.since, func(f written) error {
		if !seen[f.inode] {
			seen[f.inode] = true
			m.written += f.bytes
		}
		return nil
	})
}

// removeLargest removes each file that holds a tenth of what the command wrote, and says which.
func (m *diskMeter) removeLargest() string {
	var removed []string
	_ = walkWritten(m.dirs, m.since, func(f written) error {
		if f.mode.IsRegular() && f.bytes >= m.written/10 && f.root.Remove(f.name) == nil {
			removed = append(removed, f.name)
		}
		return nil
	})
	if len(removed) == 0 {
		return ""
	}
	return "; the hub removed " + prose.Line(strings.Join(removed, ", "), 500)
}
