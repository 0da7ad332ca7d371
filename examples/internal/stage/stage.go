// Package stage runs the real hub in a temporary folder, with a scripted model.
package stage

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/fence/sandbox"
)

const hubPackage = "github.com/ratatoskr/ratatoskr/cmd/ratatoskr"

// Stage is a temporary folder, and the commands that run in it. After the first
// error it runs nothing more, so a caller looks at Err only where it matters.
type Stage struct {
	Dir string
	Env []string // of every command

	ctx    context.Context
	binary string
	stop   func() // ends the hub and the model
	err    error
}

// New makes the folder. With no binary, it compiles one.
func New(ctx context.Context, binary string) (*Stage, error) {
	dir, err := os.MkdirTemp("", "ratatoskr-example")
	if err != nil {
		return nil, err
	}
	s := &Stage{Dir: dir, Env: os.Environ(), ctx: ctx, stop: func() {}}
	if binary == "" {
		binary = filepath.Join(dir, "ratatoskr")
		fmt.Fprintln(os.Stderr, "Compiling the hub, which is slow only the first time.")
		s.run(io.Discard, exec.CommandContext(ctx, "go", "build", "-o", binary, hubPackage))
	}
	binary, err = exec.LookPath(binary)
	s.Fail(err)
	s.binary, err = filepath.Abs(binary)
	s.Fail(err)
	if s.err != nil {
		s.Close()
		return nil, s.err
	}
	return s, nil
}

// Close ends the hub, and removes the folder.
func (s *Stage) Close() {
	s.stop()
	if err := sandbox.RemoveAll(s.Dir); err != nil { // Go's module cache is read-only
		fmt.Fprintln(os.Stderr, "The temporary folder stays:", err)
	}
}

// Fail records an error, unless one came before.
func (s *Stage) Fail(err error) { s.err = cmp.Or(s.err, err) }

// Err returns the first error.
func (s *Stage) Err() error { return s.err }

// Home is the hub's home folder.
func (s *Stage) Home() string { return filepath.Join(s.Dir, ".ratatoskr") }

// Up starts a hub on the home that `ratatoskr init` has written. Its config.yml
// gets an address, the script as its only model, and then settings.
func (s *Stage) Up(script Script, settings string) {
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	s.Fail(err)
	if err != nil {
		return
	}
	s.Fail(socket.Close())
	model := httptest.NewServer(script)
	s.stop = model.Close
	s.Write(".ratatoskr/config.yml", fmt.Sprintf(
		"listen: %s\nproviders: [{name: scripted, kind: openai, base_url: %q}]\n%s", socket.Addr(), model.URL, settings))
	if s.err != nil {
		return
	}
	hub := s.command("ratatoskr", "up")
	hub.Stderr = os.Stderr
	hub.Cancel = func() error { return hub.Process.Signal(os.Interrupt) }
	s.Fail(hub.Start())
	if s.err != nil {
		return
	}
	s.stop = func() {
		_ = hub.Cancel() // it may have ended
		_ = hub.Wait()
		model.Close()
	}
	s.Fail(awaitHealth(s.ctx, "http://"+socket.Addr().String()+"/healthz"))
}

// awaitHealth returns once the hub listens. A hub ignores messages sent before its first start.
func awaitHealth(ctx context.Context, url string) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	for ctx.Err() == nil {
		if response, err := http.DefaultClient.Do(request); err == nil {
			response.Body.Close()
			if response.StatusCode == http.StatusOK {
				return nil
			}
		}
		time.Sleep(20 * time.Millisecond)
	}
	return fmt.Errorf("the hub did not become healthy: %w", ctx.Err())
}

// AwaitIdle returns when the hub has no open session.
func (s *Stage) AwaitIdle() {
	for s.err == nil {
		var status struct{ Sessions []struct{} }
		s.Fail(json.Unmarshal([]byte(s.Do("ratatoskr", "status", "--json")), &status))
		if len(status.Sessions) == 0 {
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// Write writes a file in the folder.
func (s *Stage) Write(name, content string) {
	path := filepath.Join(s.Dir, name)
	s.Fail(os.MkdirAll(filepath.Dir(path), 0o700))
	s.Fail(os.WriteFile(path, []byte(content), 0o600))
}

// Do runs a command in the folder, and returns its standard output. The name
// ratatoskr stands for the binary.
func (s *Stage) Do(name string, args ...string) string {
	return s.run(io.Discard, s.command(name, args...))
}

// Show is like Do, and also prints the command and its output.
func (s *Stage) Show(name string, args ...string) string {
	words := []string{name}
	for _, arg := range args {
		if strings.Contains(arg, " ") {
			arg = "'" + arg + "'"
		}
		words = append(words, arg)
	}
	if s.err == nil {
		fmt.Println("\n$", strings.Join(words, " "))
	}
	return s.run(os.Stdout, s.command(name, args...))
}

func (s *Stage) command(name string, args ...string) *exec.Cmd {
	if name == "ratatoskr" {
		name = s.binary
	}
	cmd := exec.CommandContext(s.ctx, name, args...)
	cmd.Dir, cmd.Env = s.Dir, append(slices.Clip(s.Env), "RATATOSKR_HOME="+s.Home())
	return cmd
}

func (s *Stage) run(screen io.Writer, cmd *exec.Cmd) string {
	if s.err != nil {
		return ""
	}
	var out, complaints strings.Builder
	cmd.Stdout, cmd.Stderr = io.MultiWriter(&out, screen), io.MultiWriter(&complaints, screen)
	if err := cmd.Run(); err != nil {
		s.Fail(fmt.Errorf("%s: %w\n%s%s", strings.Join(cmd.Args, " "), err, out.String(), complaints.String()))
	}
	return out.String()
}
