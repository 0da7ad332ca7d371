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

// survey looks at the machine once, so that a command does not pay for it.
func survey() host {
	h := host{shell: shell(), base: view{map[string]access{}, map[string]string{}}}
	homes := []string{os.Getenv("HOME")}
	if u, err := user.Current(); err == nil {
		homes = append(homes, u.HomeDir)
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
	h.env = []string{"PATH=" + strings.Join(dirs, ":"), "SHELL=" + h.shell}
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

// environment is all that a command inherits.
func (h host) environment(cache, temp string) []string {
	env := append(slices.Clone(h.env),
		"HOME="+temp, "TMPDIR="+temp, "LANG=C.UTF-8", "TERM=dumb", "NO_COLOR=1",
		"GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0",
		"GOFLAGS=-modcacherw", // so that the cache can be deleted
	)
	for _, c := range [][2]string{
		{"XDG_CACHE_HOME", "xdg"}, {"GOCACHE", "go-build"}, {"GOPATH", "go"},
		{"npm_config_cache", "npm"}, {"PIP_CACHE_DIR", "pip"}, {"CARGO_HOME", "cargo"},
	} {
		env = append(env, c[0]+"="+filepath.Join(cache, c[1]))
	}
	return env
}
