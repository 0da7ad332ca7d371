package status

import (
	"fmt"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"
)

// DiskAdvice tells the owner how to make room.
const DiskAdvice = "free some: cache/ in the home can go while no session runs, " +
	"and retention: in config.yml can be shorter"

// Disk is the file system that holds a home, in bytes.
type Disk struct{ Free, Size uint64 }

// ReadDisk looks at the file system that holds dir.
func ReadDisk(dir string) (Disk, error) {
	var stat unix.Statfs_t
	err := unix.Statfs(dir, &stat)
	if stat.Files > 0 && stat.Ffree == 0 { // with no inode left, the free blocks are of no use
		stat.Bavail = 0
	}
	return Disk{stat.Bavail * uint64(stat.Bsize), stat.Blocks * uint64(stat.Bsize)}, err
}

// Full reports whether too little is left for the hub to count on storing what it is told.
func (d Disk) Full() bool { return d.Free < min(100<<20, d.Size/20) }

// FullDisk says that the disk which holds dir is full, or returns "".
func FullDisk(dir string) string {
	disk, err := ReadDisk(dir)
	if err != nil || !disk.Full() {
		return ""
	}
	return fmt.Sprintf("The disk is full, with %s left; %s.", humanize.IBytes(disk.Free), DiskAdvice)
}
