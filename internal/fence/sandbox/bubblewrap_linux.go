package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"

	"github.com/ratatoskr/ratatoskr/internal/fence/sandbox/supervisor"
)

// candidates lists the backends, strongest first. The second Landlock is for systems that refuse namespaces.
func candidates() []candidate {
	return []candidate{{"bubblewrap", openBubblewrap}, {"landlock", openLandlock}, {"landlock", openLandlockByPort}}
}

func openBubblewrap() (backend, error) {
	program, err := exec.LookPath("bwrap")
	if err != nil {
		return nil, errors.New("bwrap is not on PATH")
	}
	return func(ctx context.Context, j job) (int, error) { return bubblewrap(ctx, program, j) }, nil
}

// bubblewrap runs j in namespaces of its own. A shell is process 1 there, and
// bwrap waits for it; the kernel lets that shell go only after every other
// process in the namespace, so none is left when this returns.
func bubblewrap(ctx context.Context, program string, j job) (int, error) {
	args := []string{
		program, "--cap-drop", "ALL", "--die-with-parent", "--new-session", "--unshare-pid", "--as-pid-1",
		"--unshare-ipc", "--unshare-uts", "--info-fd", "4", "--chdir", j.dir,
	}
	if !j.network {
		args = append(args, "--unshare-net")
	}
	if j.notRoot {
		args = append(args, "--unshare-user", "--uid", strconv.Itoa(nobody), "--gid", strconv.Itoa(nobody))
	}
	if j.userProcesses > 0 { // a user namespace is held to the limit of the process that made it
		args = append(withPrelude(limitProcesses(j.userProcesses)), args...)
	}
	layout, err := mounts(j.view, j.temp)
	if err != nil {
		return 0, err
	}
	args = append(args, layout...)
	cmd := j.command(ctx, append(args, "--", "/bin/sh", "-c", announce+`"$@"; exit`, "sh")...)

	info, tell, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer info.Close()
	cmd.ExtraFiles = []*os.File{tell}
	cmd.Cancel = func() error {
		var first struct {
			PID int `json:"child-pid"`
		}
		if json.NewDecoder(info).Decode(&first) == nil && supervisor.ParentOf(first.PID) == cmd.Process.Pid {
			if p, err := os.FindProcess(first.PID); err == nil {
				return p.Kill()
			}
		}
		return cmd.Process.Kill()
	}

	// The parent in --die-with-parent is a thread, so this thread has to live as long as the command.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	return j.wait(cmd)
}

// mounts builds v on an empty root. Many programs write in /tmp and /dev/shm
// whatever TMPDIR says, so both are backed by folders inside temp.
func mounts(v view, temp string) ([]string, error) {
	v.rules = maps.Clone(v.rules)
	private := map[string]string{}
	for _, path := range []string{"/tmp", "/dev/shm"} {
		if _, ruled := v.rules[path]; !ruled {
			v.rules[path], private[path] = write, filepath.Join(temp, "."+filepath.Base(path))
			if err := os.Mkdir(private[path], 0o700); err != nil {
				return nil, err
			}
		}
	}
	args := []string{"--dev", "/dev", "--proc", "/proc"}
	seal := []string{"--remount-ro", "/dev"} // read-only once the mount points inside them exist
	for _, path := range v.paths(slices.Collect(maps.Keys(private))...) {
		switch v.rules[path] {
		case write:
			args = append(args, "--bind", cmp.Or(private[path], path), path)
		case read:
			args = append(args, "--ro-bind", path, path)
		case hide:
			if info, err := os.Stat(path); err == nil && info.IsDir() {
				args = append(args, "--tmpfs", path)
				seal = append(seal, "--remount-ro", path)
			} else {
				args = append(args, "--ro-bind", os.DevNull, path)
			}
		}
	}
	for link, target := range v.links {
		if above := v.ruleAbove(link); v.rules[above] == hide || private[above] != "" {
			args = append(args, "--symlink", target, link)
		}
	}
	return append(append(args, seal...), "--remount-ro", "/"), nil
}
