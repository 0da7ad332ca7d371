package main

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// unmapProgram drops the binary's unchanged pages from the resident set. Linux
// maps whole neighbourhoods of each page that is touched, so nearly all of the
// binary stays resident after start-up. The pages remain in the page cache, and
// come back on use. Nothing depends on this succeeding.
func unmapProgram() {
	program, err := os.Executable()
	if err != nil {
		return
	}
	smaps, _ := os.ReadFile("/proc/self/smaps")
	var start, end uintptr
	clean := false
	for line := range strings.Lines(string(smaps)) {
		fields := strings.Fields(line)
		switch {
		case len(fields) < 2:
		case !strings.HasSuffix(fields[0], ":"): // the head of a mapping
			_, err := fmt.Sscanf(fields[0], "%x-%x", &start, &end)
			clean = err == nil && !strings.Contains(fields[1], "w") && strings.HasSuffix(line, " "+program+"\n")
		case fields[0] == "Anonymous:" || fields[0] == "Swap:": // a loader or debugger wrote there
			clean = clean && fields[1] == "0"
		case fields[0] == "VmFlags:" && clean:
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED)
		}
	}
}
