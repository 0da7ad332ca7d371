package fence

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// gitTimeout leaves room for the first fetch of a large repository.
const gitTimeout = 15 * time.Minute

// maxOutputBytes bounds what one run of git gives, which can be a whole file or diff.
const maxOutputBytes = 32 << 20

var errTooLarge = fmt.Errorf(
	"a file or a diff is over %d MiB, which is more than the hub reads; leave large files out", maxOutputBytes>>20)

// output collects what git writes. It refuses more than maxOutputBytes, and that refusal ends git.
type output struct {
	text strings.Builder
	full bool
}

func (o *output) Write(p []byte) (int, error) {
	o.full = o.text.Len()+len(p) > maxOutputBytes
	if o.full {
		return 0, errTooLarge
	}
	return o.text.Write(p)
}

var gitSettings = []string{
	"-c", "core.hooksPath=" + os.DevNull,
	"-c", "core.fsmonitor=false",
	"-c", "commit.gpgSign=false",
	"-c", "push.gpgSign=false",
	// Housekeeping must end before the mirror's lock is released.
	"-c", "gc.autoDetach=false",
	"-c", "maintenance.autoDetach=false",
	// A transfer that stalls fails long before the deadline.
	"-c", "http.lowSpeedLimit=1",
	"-c", "http.lowSpeedTime=60",
}

// A commit is made under this name. Only Sign gives it another author.
const ownName, ownEmail = "Ratatoskr", "ratatoskr@localhost"

var gitEnv = []string{
	"GIT_TERMINAL_PROMPT=0",
	"GIT_ASKPASS=",
	"SSH_ASKPASS_REQUIRE=never",
	"GCM_INTERACTIVE=never",
	"GIT_ALLOW_PROTOCOL=file:git:http:https:ssh",
	"GIT_OPTIONAL_LOCKS=0",
	"GIT_AUTHOR_NAME=" + ownName, "GIT_AUTHOR_EMAIL=" + ownEmail,
	"GIT_COMMITTER_NAME=" + ownName, "GIT_COMMITTER_EMAIL=" + ownEmail,
	"LC_ALL=C",
}

// isolatedEnv hides the user's and the system's settings, attributes and ignore files.
var isolatedEnv = []string{
	"HOME=" + os.DevNull, "XDG_CONFIG_HOME=" + os.DevNull, "GIT_CONFIG_GLOBAL=" + os.DevNull,
	"GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "GIT_CONFIG_COUNT=0", "GIT_CONFIG_PARAMETERS=",
	noRemotes, "GIT_LFS_SKIP_SMUDGE=1",
}

const noRemotes = "GIT_ALLOW_PROTOCOL=none"

// gitError is a run of git that ended with a status other than 0.
type gitError struct {
	status int
	stderr string
}

func (e *gitError) Error() string {
	if e.stderr == "" {
		return fmt.Sprintf("git ended with status %d", e.status)
	}
	return e.stderr
}

// Is matches ENOSPC when this machine's disk is full, and not when a full disk at the remote refuses a push.
func (e *gitError) Is(target error) bool {
	return target == syscall.ENOSPC && strings.Contains(e.stderr, "No space left on device") &&
		!strings.Contains(e.stderr, "remote:")
}

// saidNo reports whether err is git's way to answer a question with no.
func saidNo(err error) bool {
	e, ok := errors.AsType[*gitError](err)
	return ok && e.status == 1
}

// git runs the git program in one of the hub's own repositories, with env added to
// its environment, and returns its output without the last newline. The user's
// configuration does not apply, and no remote can be reached.
func git(ctx context.Context, env []string, args ...string) (string, error) {
	return gitWithInput(ctx, env, "", args...)
}

func gitWithInput(ctx context.Context, env []string, input string, args ...string) (string, error) {
	return runUntilHubEnds(ctx, slices.Concat(isolatedEnv, env), input, args)
}

// usersGit is git with the user's configuration, for a remote or a person's repository.
func usersGit(ctx context.Context, env []string, args ...string) (string, error) {
	return runUntilHubEnds(ctx, env, "", args)
}

// runUntilHubEnds runs a git that, on Linux, ends with a hub that is killed: the
// mirror's lock is free then, and the next holder clears up after git.
func runUntilHubEnds(ctx context.Context, env []string, input string, args []string) (string, error) {
	runtime.LockOSThread() // to the kernel, a process's parent is a thread
	defer runtime.UnlockOSThread()
	return runGit(ctx, endWithHub(), env, input, args)
}

// gitToTheEnd runs a git that outlives the hub, so as not to leave a person's checkout half changed.
func gitToTheEnd(ctx context.Context, args ...string) (string, error) {
	return runGit(ctx, syscall.SysProcAttr{}, nil, "", args)
}

func runGit(ctx context.Context, attr syscall.SysProcAttr, env []string, input string, args []string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	var stdout output
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, "git", slices.Concat(gitSettings, args)...)
	cmd.Env = slices.Concat(slices.DeleteFunc(os.Environ(), withheld), []string{absolutePath()}, gitEnv, env)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if input != "" {
		cmd.Stdin = strings.NewReader(input)
	}
	// In a session of its own, ssh finds no terminal to prompt on, and one
	// signal ends git with all that it started.
	attr.Setsid, cmd.SysProcAttr = true, &attr
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	// A shared ssh connection may outlive git and keep its pipes open.
	cmd.WaitDelay = time.Second

	err := cmd.Run()
	if stdout.full {
		return "", errTooLarge
	}
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return strings.TrimSuffix(stdout.text.String(), "\n"), nil
	}
	if ctx.Err() != nil {
		return "", fmt.Errorf("git was stopped: %w", ctx.Err())
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return "", &gitError{exit.ExitCode(), strings.Join(strings.Fields(stderr.String()), " ")}
	}
	return "", err
}

// absolutePath is the hub's PATH without its relative and empty entries. Git runs in
// worktrees, where such entries would lead it to an agent's programs.
func absolutePath() string {
	dirs := filepath.SplitList(os.Getenv("PATH"))
	dirs = slices.DeleteFunc(dirs, func(dir string) bool { return !filepath.IsAbs(dir) })
	return "PATH=" + strings.Join(dirs, ":")
}

// passedOn lists, by prefix, the other variables that git gets from the hub's environment: how
// to find its settings and reach a server. A repository's hook may see them, so they include
// none of the hub's secrets, and nothing that aims git at another repository.
var passedOn = []string{
	"HOME=", "USER=", "LOGNAME=", "TMPDIR=", "TZ=", "XDG_", "DBUS_SESSION_", "SSH_AUTH_SOCK=", "KRB5",
	"HTTP_PROXY=", "HTTPS_PROXY=", "ALL_PROXY=", "NO_PROXY=", "SSL_CERT_", "CURL_CA_BUNDLE=",
	"GNUPGHOME=", "GIT_SSH", "GIT_SSL_", "GIT_PROXY_", "GIT_CONFIG_", "GIT_EXEC_PATH=",
}

func withheld(variable string) bool {
	name := strings.ToUpper(variable)
	return !slices.ContainsFunc(passedOn, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}
