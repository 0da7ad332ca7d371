package sandbox

import (
	"cmp"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// host is what every command gets from this machine.
type host struct {
	shell string
	homes []string // real paths
	base  view
	env   []string
}

// survey looks at the machine once, so that each command need not.
func survey() host {
	h := host{shell: shell(), base: view{map[string]access{}, map[string]string{}}}
	homes := []string{os.Getenv("HOME")}
	if u, err := user.Current(); err == nil {
		homes = append(homes, u.HomeDir)
		h.env = []string{"USER=" + u.Username, "LOGNAME=" + u.Username}
	}
	for _, home := range homes {
		if filepath.IsAbs(home) && resolved(home) != "" && resolved(home) != "/" {
			h.homes = append(h.homes, h.base.add(home, hide))
		}
	}
	for _, path := range []string{
		"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/etc/resolv.conf", "/nix/store",
		"/sys/devices/system/cpu", "/System/Library", "/Library/Developer", "/Applications/Xcode.app",
	} {
		h.base.add(path, read)
	}
	h.hidePrivate(resolved("/etc"))

	var dirs []string
	for _, dir := range filepath.SplitList(cmp.Or(os.Getenv("PATH"), "/usr/local/bin:/usr/bin:/bin")) {
		if filepath.IsAbs(dir) && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	// Without SHELL, bash looks the user up each time it starts.
	h.env = append(h.env, "PATH="+strings.Join(dirs, ":"), "SHELL="+h.shell)
	h.grantToolchains(dirs)
	return h
}

// hidePrivate hides what the hub may read under dir and other users may not:
// password hashes and host keys when it is root, or its service's secrets.
func (h *host) hidePrivate(dir string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry == nil || entry.Type() == fs.ModeSymlink {
			return nil
		}
		if info, err := entry.Info(); err == nil && info.Mode()&0o004 == 0 && unix.Access(path, unix.R_OK) == nil {
			h.base.rules[path] = hide
			if entry.IsDir() {
				return fs.SkipDir
			}
		}
		return nil
	})
}
