package fence

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

func TestGitEndsWhenTheHubIsKilled(t *testing.T) {
	const variable = "RATATOSKR_TEST_FIFO"
	if fifo := os.Getenv(variable); fifo != "" { // this process is the hub
		must(git(t.Context(), nil, "-C", filepath.Dir(fifo), "hash-object", fifo))
		return
	}
	fifo := filepath.Join(t.TempDir(), "fifo")
	hub := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	hub.Env = append(os.Environ(), variable+"="+fifo)
	if err := errors.Join(syscall.Mkfifo(fifo, 0o600), hub.Start()); err != nil {
		t.Fatal(err)
	}
	input := must(os.OpenFile(fifo, os.O_WRONLY, 0)) // waits for git to read it
	defer input.Close()
	_ = hub.Process.Kill()
	_ = hub.Wait()
	for deadline := time.Now().Add(10 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if _, err := input.WriteString("x"); errors.Is(err, syscall.EPIPE) {
			return
		}
	}
	t.Error("git still reads")
}
