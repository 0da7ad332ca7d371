package claudecode

import (
	"context"
	"errors"
	"flag"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/modeltest"
)

// tracked returns a program that starts a child and then becomes command. All
// of its processes hold one pipe open, so reading that pipe waits for the last.
func tracked(t *testing.T, command string) (cfg config.Provider, started func() *os.File) {
	path := filepath.Join(t.TempDir(), "alive")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	return standIn(t, "exec 9>"+path+"\nsleep 600 &\necho >&9\nexec "+command), func() *os.File {
		alive, err := os.Open(path)
		if err == nil {
			t.Cleanup(func() { alive.Close() })
			_, err = alive.Read(make([]byte, 1))
		}
		if err != nil {
			t.Fatal(err)
		}
		return alive
	}
}

func TestNoProcessOutlivesCancel(t *testing.T) {
	cfg, started := tracked(t, modeltest.ClaudeCode(t)+` "$@"`)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	running := make(chan struct{})
	cfg.BaseURL = modeltest.Start(t, func(req modeltest.Request) modeltest.Reply {
		<-running
		cancel()
		<-req.Done
		return modeltest.Reply{}
	}).URL
	ended := make(chan error)
	go func() {
		req, _ := request("hello")
		_, err := New(cfg, "dummy").Run(ctx, req)
		ended <- err
	}()
	alive := started()
	close(running)
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("Run = %v", err)
	}
	if _, err := io.ReadAll(alive); err != nil {
		t.Error(err)
	}
}

var hubOf = flag.String("hub-of", "", "be the hub that is killed while it runs this program")

func TestNoProcessOutlivesAKilledHub(t *testing.T) {
	if *hubOf != "" {
		req, _ := request("hello")
		_, err := New(config.Provider{Command: *hubOf}, "dummy").Run(t.Context(), req)
		t.Fatal(err)
	}
	cfg, started := tracked(t, "sleep 600")
	temp := t.TempDir()
	hub := exec.Command(os.Args[0], "-test.run", t.Name(), "-hub-of", cfg.Command)
	hub.Env = []string{"TMPDIR=" + temp}
	if err := hub.Start(); err != nil {
		t.Fatal(err)
	}
	alive := started()
	if err := hub.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_ = hub.Wait() // reports that signal
	if _, err := io.ReadAll(alive); err != nil {
		t.Error(err)
	}
	if left, err := filepath.Glob(filepath.Join(temp, "ratatoskr-*")); len(left) > 0 || err != nil {
		t.Errorf("left %q, %v", left, err)
	}
}
