package sandbox

import (
	"context"
	"fmt"
	"os"
	"strings"
)

func candidates() []candidate {
	return []candidate{{"sandbox-exec (untested)", func() (backend, error) { return seatbelt, nil }}}
}

// In a profile the last rule that matches decides.
const baseProfile = `(version 1)
(deny default)
(allow process-fork process-exec sysctl-read file-read-metadata ipc-posix-sem)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom")
  (subpath "/System/Volumes/Preboot/Cryptexes") (subpath "/private/var/db/timezone") (subpath "/private/var/select"))
(allow file-read* file-write* (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
`

const onlineProfile = `(allow system-socket)
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name "com.apple.trustd.agent") (global-name "com.apple.SystemConfiguration.configd"))
`

// seatbelt passes paths as parameters, so that none can change the profile.
func seatbelt(ctx context.Context, j job) (int, error) {
	var profile strings.Builder
	profile.WriteString(baseProfile)
	if j.network {
		profile.WriteString(onlineProfile)
	}
	args := []string{"/usr/bin/sandbox-exec"}
	for i, path := range j.view.paths() {
		args = append(args, "-D", fmt.Sprintf("P%d=%s", i, path))
		for _, rule := range map[access][]string{
			hide:  {"deny file-read* file-write*", "allow file-read-metadata"},
			read:  {"allow file-read*", "deny file-write*"},
			write: {"allow file-read* file-write*"},
		}[j.view.rules[path]] {
			fmt.Fprintf(&profile, "(%s (subpath (param \"P%d\")))\n", rule, i)
		}
	}
	return grouped(ctx, j, append(args, "-p", profile.String())...)
}

func unconfined(ctx context.Context, j job) (int, error) { return grouped(ctx, j) }

// grouped runs j in a process group, beside a watcher that kills the group when
// descriptor 4 closes: on cancellation, at the end, or when the hub dies.
func grouped(ctx context.Context, j job, wrapper ...string) (int, error) {
	watched, stopPipe, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer stopPipe.Close()
	const script = announce + `(read -r _ <&4; kill -KILL 0) >/dev/null 2>&1 & exec "$@" 4<&-`
	cmd := j.command(ctx, append(wrapper, "/bin/sh", "-c", script, "sh")...)
	cmd.ExtraFiles, cmd.Cancel = []*os.File{watched}, stopPipe.Close
	return j.wait(cmd)
}
