package doctor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/fence/sandbox"
	"github.com/ratatoskr/ratatoskr/internal/fence/sandbox/registry"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/status"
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
	limits := box.Enforcement(sandbox.LimitsOf(e.state.Limits))
	defer e.note("limits", OK, "For each command:\n%s", strings.Join(limits, "\n"))
	if box.Name() == "none" {
		e.note(area, Warning, "There is no sandbox, so a repository's commands can read the hub's keys; "+
			"remove `sandbox: none` from config.yml")
		return
	}
	if err := hides(ctx, box, e.state.Dir); err != nil {
		e.note(area, Fault, "%s: %v; set another sandbox: in config.yml, and run no build until this passes", box.Name(), err)
		return
	}
	e.note(area, OK, "%s ran a command, and denied it a write outside its folder and a read in %s",
		box.Name(), e.state.Dir)
	if box.Name() == "landlock" {
		e.note(area, Warning, "%s", landlockLimits)
	}
}

// hides checks that the sandbox hides the real home. Choose has tried that only on a scratch folder.
func hides(ctx context.Context, box *sandbox.Sandbox, homeDir string) error {
	dir, err := os.MkdirTemp("", "ratatoskr-doctor-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	path := "'" + strings.ReplaceAll(filepath.Join(homeDir, home.IdentitiesFile), "'", `'\''`) + "'"
	result, err := box.Run(ctx, sandbox.Command{
		Script: fmt.Sprintf("if (: <%s) 2>/dev/null; then echo allowed; else echo denied; fi", path),
		Dir:    dir, Hidden: []string{homeDir}, Timeout: 2 * serverTimeout,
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
	disk, err := status.ReadDisk(e.state.Dir)
	switch free := float64(disk.Free) / (1 << 30); {
	case err != nil:
		e.note(area, Warning, "The free space is unknown (%v); look with `df`", err)
	case free < 0.1:
		e.note(area, Fault, "Only %.0f MiB are free; %s", free*1024, status.DiskAdvice)
	case free < 2:
		e.note(area, Warning, "Only %.1f GiB are free, which a build may use up; %s", free, status.DiskAdvice)
	default:
		e.note(area, OK, "%.0f GiB are free", free)
	}
}

// registries reads the user's settings for package tools as each repository's set-up would.
func (e *exam) registries(ctx context.Context) {
	const area = "set-up"
	settings, err := registry.Read(ctx, nil)
	if err != nil {
		e.note(area, Fault, "%v", err)
		return
	}
	if len(settings.Withheld) > 0 {
		e.note(area, OK, "The credentials in %s pass only where `setup_credentials` lists them",
			strings.Join(settings.Withheld, ", "))
	}
	for _, name := range slices.Sorted(maps.Keys(e.state.Repos)) {
		listed := e.state.Repos[name].SetupCredentials
		if len(listed) == 0 {
			continue
		}
		if _, err := registry.Read(ctx, listed); err != nil {
			e.note(area, Fault, "%s: %v", name, err)
		}
		for i, item := range listed {
			// A variable is not named, in case the owner has pasted the secret itself.
			if _, err := os.Stat(item); filepath.IsAbs(item) && err != nil || !filepath.IsAbs(item) && os.Getenv(item) == "" {
				e.note(area, Warning, "%s: item %d of `setup_credentials` is absent or empty here; give it to the hub", name, i+1)
			}
		}
	}
}
