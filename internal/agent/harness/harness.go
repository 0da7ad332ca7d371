// Package harness is what the providers that run a vendor's program have in common.
//
// Each run is one process, in an empty folder, with its own tools switched off and the
// hub's served to it over MCP. No tool runs until the provider has confirmed that the
// program has no others. It sees none of the hub's secrets, and neither it nor its
// children outlive the run or the hub, even one that is killed.
package harness

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/agent/model"
)

// Program describes a vendor's program.
type Program struct {
	Name    string // for people
	Command string // on the PATH, unless the settings name another
	Package string // on npm
}

// Run is one run of a program.
type Run struct {
	*Bridge
	Dir string // private, and removed afterwards; the program works in an empty folder within it

	program Program
	path    string
	process *Process
}

// Find returns the program's absolute path.
func (p Program) Find(command string) (string, error) {
	path, err := exec.LookPath(cmp.Or(command, p.Command))
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return "", p.unusable(err)
	}
	return path, nil
}

func (p Program) unusable(err error) error {
	return &model.UnavailableError{Trouble: model.Setup, Reason: fmt.Sprintf(
		"cannot start %s: %v; install it (npm install -g %s), or set command in config.yml", p.Name, err, p.Package)}
}

// Run prepares a run, and calls drive to start the program and follow it. When ctx ends, or the
// model is stuck in a loop, Run stops the program and returns that cause as the error.
func (p Program) Run(
	ctx context.Context, command string, req model.Request, drive func(context.Context, *Run) (string, error),
) (string, error) {
	path, err := p.Find(command)
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp("", "ratatoskr-"+p.Command+"-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	if err := os.Mkdir(filepath.Join(dir, "work"), 0o700); err != nil {
		return "", err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	bridge, err := serve(ctx, req.Tools, stop)
	if err != nil {
		return "", err
	}
	defer bridge.close()

	run := &Run{Bridge: bridge, Dir: dir, program: p, path: path}
	defer func() {
		if run.process != nil {
			run.process.stop()
		}
	}()
	text, err := drive(ctx, run)
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	return text, err
}

// Command prepares the program. Other users can read its arguments, so never put a prompt or a token in args.
func (r *Run) Command(env []string, args ...string) *exec.Cmd {
	cmd := exec.Command(r.path, args...)
	cmd.Dir, cmd.Env = filepath.Join(r.Dir, "work"), env
	return cmd
}

// Start runs cmd until it exits, the run ends or ctx does.
func (r *Run) Start(ctx context.Context, cmd *exec.Cmd) (*Process, error) {
	process, err := start(cmd, r.Dir)
	if err != nil {
		return nil, r.program.unusable(err)
	}
	process.name, r.process = r.program.Name, process
	context.AfterFunc(ctx, process.stop)
	return process, nil
}

// inherited is what any program needs to run and to get out of the network.
var inherited = []string{
	"PATH", "USER", "LOGNAME", "TMPDIR", "TZ", "LANG", "LANGUAGE",
	"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy",
	"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS",
}

// Environment returns the hub's variables that any program needs, and the variables that also accepts.
func Environment(also func(name string) bool) []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.Contains(inherited, name) && !strings.HasPrefix(name, "LC_") && !also(name)
	})
	// Tool calls and their token must not pass through a proxy.
	direct := cmp.Or(os.Getenv("no_proxy"), os.Getenv("NO_PROXY"), "localhost")
	if direct != "*" {
		direct += "," + loopback
	}
	return append(env, "NO_PROXY="+direct, "no_proxy="+direct)
}
