package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const test = "for t in tests/*.sh; do sh $t && echo ok $t || exit 1; done"

var shop = map[string]string{
	"greet.sh":            "echo Hello\n",
	"tests/greet.sh":      "[ \"$(sh greet.sh)\" = Hello ]\n",
	"openspec/project.md": "# Shop\n",
}

// stage is the tour's folder. After the first error it does nothing more.
type stage struct {
	ctx         context.Context
	dir, binary string
	err         error
}

func (s *stage) fail(err error) { s.err = cmp.Or(s.err, err) }

// setUp starts a hub on a new home, beside a new repository.
func (s *stage) setUp(modelURL string) (down func()) {
	for name, content := range shop {
		s.write("shop/"+name, content)
	}
	s.do("git", "-C", "shop", "init", "-b", "main")
	s.do("git", "-C", "shop", "add", ".")
	s.do("git", "-C", "shop", "-c", "user.name=owner", "-c", "user.email=owner@localhost", "commit", "-m", "Greet visitors")
	s.do("ratatoskr", "init")

	socket, err := net.Listen("tcp", "127.0.0.1:0")
	if s.fail(err); s.err != nil {
		return func() {}
	}
	s.fail(socket.Close())
	s.write(".ratatoskr/config.yml", fmt.Sprintf("listen: %s\nproviders: [{name: scripted, kind: openai, base_url: %q}]\nrepos: {shop: {url: ../shop, test: %q}}\n",
		socket.Addr(), modelURL, test))
	hub := s.command("ratatoskr", "up")
	hub.Stderr = os.Stderr
	if s.fail(hub.Start()); hub.Process == nil {
		return func() {}
	}
	return func() {
		_ = hub.Process.Signal(os.Interrupt) // it may have ended
		_ = hub.Wait()
	}
}

func (s *stage) write(name, content string) {
	path := filepath.Join(s.dir, name)
	s.fail(os.MkdirAll(filepath.Dir(path), 0o700))
	s.fail(os.WriteFile(path, []byte(content), 0o600))
}

// command sees none of the user's own settings or keys.
func (s *stage) command(name string, args ...string) *exec.Cmd {
	if name == "ratatoskr" {
		name = s.binary
	}
	cmd := exec.CommandContext(s.ctx, name, args...)
	cmd.Dir, cmd.Env = s.dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.dir}
	return cmd
}

func (s *stage) run(screen io.Writer, name string, args ...string) string {
	if s.err != nil {
		return ""
	}
	var out strings.Builder
	cmd := s.command(name, args...)
	cmd.Stdout = io.MultiWriter(&out, screen)
	cmd.Stderr = cmd.Stdout
	if err := cmd.Run(); err != nil {
		s.fail(fmt.Errorf("%s %s: %w\n%s", name, strings.Join(args, " "), err, out.String()))
	}
	return out.String()
}

// do runs a command out of sight, and returns its output.
func (s *stage) do(name string, args ...string) string { return s.run(io.Discard, name, args...) }

// show is do, on the screen.
func (s *stage) show(name string, args ...string) string {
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
	return s.run(os.Stdout, name, args...)
}

func (s *stage) explain(text string) {
	if s.err == nil {
		fmt.Println("\n== " + strings.ReplaceAll(text, "\n", "\n== "))
	}
}
