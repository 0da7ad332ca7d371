package sandbox

import (
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// stops runs a script that would go on for long, were it not ended.
func (f *fixture) stops(script string, reasons ...string) Result {
	f.Helper()
	f.Timeout = time.Minute
	r := f.run(script)
	for _, reason := range reasons {
		if r.Exit == 0 || r.TimedOut || !strings.Contains(r.Stopped, reason) {
			f.Errorf("%s: got %+v, want it stopped for %q", script, r, reason)
		}
	}
	return r
}

func limitsTheDisk(f *fixture) {
	f.Limits.Disk = 4 << 20
	testenv.Write(f, f.Dir, testenv.Files{"old": strings.Repeat("x", 8<<20)})
	time.Sleep(20 * time.Millisecond) // files are stamped by a coarse clock
	f.allows("head -c 3000000 old >fits", "")

	f.stops("echo work >kept; yes | head -c 50000000 >debug.log; true", "limits.command_disk_gb", "removed debug.log")
	if exists(f.Dir+"/debug.log") || !exists(f.Dir+"/kept") || !exists(f.Dir+"/old") {
		f.Error("want the large file removed, and the others kept")
	}
	f.stops(`for d in . "$TMPDIR" "${GOPATH%/*}"; do head -c 2000000 old >"$d/part"; done; sleep 100`, "command_disk_gb")
}

func limitsProcesses(f *fixture) {
	if runtime.GOOS != "linux" {
		f.Skip("needs Linux")
	}
	f.Limits.Processes = 40
	f.allows("for i in 1 2 3 4 5; do sleep 0.2 & done; wait", "")
	f.stops("for i in $(seq 60); do (setsid sleep 100 &); done; sleep 100", "more than 40 processes", "command_processes")
}

func limitsMemory(f *fixture) {
	if runtime.GOOS != "linux" {
		f.Skip("needs Linux")
	}
	f.Limits.Memory = 48 << 20
	const hold = "head -c 20000000 /dev/zero | tail -c 20000000 | "
	f.allows(hold+"{ sleep 0.2; wc -c; }", "20000000")
	f.stops("for i in 1 2 3 4; do "+hold+"sleep 100 & done; wait", "48 MiB of memory", "command_memory_gb")
}

func reportsProgress(f *fixture) {
	var lines []string
	f.Progress = func(line string) {
		lines = append(lines, line)
		_ = os.WriteFile(f.Dir+"/heard", nil, 0o600)
	}
	f.allows(`printf 'first\n10%%\r\033[32m20%%\033[0m\n\n'; until [ -e heard ]; do sleep 0.05; done`, "first")
	if len(lines) != 1 || lines[0] != "20%" {
		f.Errorf("heard %q", lines)
	}
}
