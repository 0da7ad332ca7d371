package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/ratatoskr/ratatoskr/internal/fence/sandbox"
	"github.com/ratatoskr/ratatoskr/internal/home"
)

const landlockLimits = `Landlock is weaker than bubblewrap. A command can:
- reach Unix sockets by path, such as Docker's, on all but the newest kernels;
- stat any file, and chmod those of this user;
- see other processes' command lines, and before Linux 6.12 signal them;
- where user namespaces are refused, use UDP and any TCP port from 1024 up.
Install bubblewrap, allow it user namespaces, and leave sandbox: at auto.`

func (e *exam) sandbox(ctx context.Context) {
	const area = "sandbox"
	box, err := sandbox.Choose(ctx, e.state.Sandbox)
	if err != nil {
		e.note(area, Fault, "%v", err)
		return
	}
	if box.Name() == "none" {
		e.note(area, Warning, "There is none, so a repository's commands can read the hub's keys; remove `sandbox: none` from config.yml")
		return
	}
	if err := hides(ctx, box, e.state.Dir); err != nil {
		e.note(area, Fault, "%s: %v; set another sandbox: in config.yml, and run no build until this passes", box.Name(), err)
		return
	}
	e.note(area, OK, "%s ran a command, and denied it a write outside its folder and a read in %s", box.Name(), e.state.Dir)
	if box.Name() == "landlock" {
		e.note(area, Warning, "%s", landlockLimits)
	}
}

// hides proves on the real home what Choose has proved on a scratch folder.
func hides(ctx context.Context, box *sandbox.Sandbox, homeDir string) error {
	dir, err := os.MkdirTemp("", "ratatoskr-doctor-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	path := "'" + strings.ReplaceAll(filepath.Join(homeDir, home.IdentitiesFile), "'", `'\''`) + "'"
	result, err := box.Run(ctx, sandbox.Command{
		Script: fmt.Sprintf("if (: <%s) 2>/dev/null; then echo allowed; else echo denied; fi", path),
		Dir:    dir, Hidden: []string{homeDir}, Timeout: 2 * patience,
	})
	if err == nil && !strings.HasSuffix(result.Output, "denied\n") {
		err = errors.New("a command was not denied the hub's home")
	}
	return err
}

func (e *exam) machine() {
	if _, err := exec.LookPath("git"); err != nil {
		e.note("git", Fault, "%v; install git", err)
	}

	const area = "disk"
	const fix = "free some: cache/ in the home can go while no session runs, and retention: in config.yml can be shorter"
	var disk unix.Statfs_t
	err := unix.Statfs(e.state.Dir, &disk)
	switch free := float64(disk.Bavail) * float64(disk.Bsize) / (1 << 30); {
	case err != nil:
		e.note(area, Warning, "The free space is unknown (%v); look with `df`", err)
	case free < 0.1:
		e.note(area, Fault, "Only %.0f MiB are free; %s", free*1024, fix)
	case free < 2:
		e.note(area, Warning, "Only %.1f GiB are free, which a build may use up; %s", free, fix)
	default:
		e.note(area, OK, "%.0f GiB are free", free)
	}
}
