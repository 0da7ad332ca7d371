package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// playSleepers is a hub with two commands. One forks 300 sleepers, and the other
// forks a little, again and again, until the first has ended.
func playSleepers(setting, dir string) error {
	ctx := context.Background()
	s, err := chooseExactly(ctx, setting)
	if err != nil {
		return err
	}
	run := func(script string) error {
		r, err := s.Run(ctx, Command{Script: script, Dir: dir, Limits: Limits{Processes: 2048}, Timeout: time.Minute})
		fmt.Printf("exit %d: %s%s\n", r.Exit, r.Stopped, r.Output)
		return err
	}
	neighbour := make(chan error)
	go func() {
		neighbour <- run(`touch begun; until [ -e ended ]; do sleep 0.01 | cat; done; echo untroubled`)
	}()
	err = run(`until [ -e begun ]; do sleep 0.01; done; for i in $(seq 300); do sleep 100 & done 2>/dev/null; wait`)
	return errors.Join(err, os.WriteFile(filepath.Join(dir, "ended"), nil, 0o600), <-neighbour)
}

func TestOnlyTheCommandThatForksSuffersUnderALowUlimit(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("needs root, to run as a user who has no other process")
	}
	for _, setting := range []string{"bubblewrap", "landlock"} {
		t.Run(setting, func(t *testing.T) {
			open(t, setting)
			dir, user := t.TempDir(), 200_000+os.Getpid()
			program, err := os.ReadFile(self(t))
			must(t, errors.Join(err, os.WriteFile(dir+"/hub", program, 0o755)))
			must(t, errors.Join(os.Chmod(filepath.Dir(dir), 0o755), os.Chown(dir, user, user)))
			hub := exec.CommandContext(t.Context(), "/bin/sh", "-c",
				limitProcesses(200)+`exec ./hub sleepers "$0" "$PWD"`, setting)
			hub.Dir, hub.Env = dir, []string{"PATH=/usr/bin:/bin", "TMPDIR=" + dir}
			hub.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(user), Gid: uint32(user)}}
			out, err := hub.CombinedOutput()
			if err != nil || !strings.Contains(string(out), "`ulimit -u`") ||
				!strings.Contains(string(out), "exit 0: untroubled") {
				t.Errorf("got %v, %s", err, out)
			}
			t.Log(string(out))
		})
	}
}
