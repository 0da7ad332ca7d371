package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

func TestChooseRefusesWhatItCannotProve(t *testing.T) {
	fake := func(name string, run backend) candidate {
		return candidate{name, func() (backend, error) { return run, nil }}
	}
	_, err := choose(t.Context(), "auto", []candidate{
		{"absent", func() (backend, error) { return nil, errors.New("not installed") }},
		fake("leaky", unconfined),
		fake("idle", func(context.Context, job) (int, error) { return 0, nil }),
		fake("broken", func(ctx context.Context, j job) (int, error) {
			return j.wait(j.command(ctx, "/bin/sh", "-c", "echo no namespaces; exit 1"))
		}),
		fake("glass", func(ctx context.Context, j job) (int, error) {
			defer os.Remove(j.dir + "/../escaped")
			return unconfined(ctx, j)
		}),
	})
	for _, want := range []string{
		"absent: not installed", "leaky: it let a command write", "idle: an ordinary command failed",
		"no namespaces", "glass: it let a command read", "install bubblewrap", "`sandbox: none`",
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q in it", err, want)
		}
	}
	if _, err := Choose(t.Context(), "box"); err == nil {
		t.Error("an unknown setting is accepted")
	}
}

func TestAutoPrefersBubblewrapAndFallsBackToLandlock(t *testing.T) {
	for _, want := range []string{"bubblewrap", "landlock"} {
		t.Run(want, func(t *testing.T) {
			if len(candidates()) < 2 {
				t.Skip("needs Linux")
			}
			if want == "landlock" {
				open(t, byPort)
				t.Setenv("PATH", t.TempDir())
			} else {
				open(t, want)
			}
			if got := open(t, "auto").Name(); got != want {
				t.Errorf("got %s", got)
			}
		})
	}
}

func TestLandlockDoesWithoutNamespaces(t *testing.T) {
	if len(candidates()) < 2 {
		t.Skip("needs Linux")
	}
	open(t, "bubblewrap")
	f := newFixture(t, "auto", open(t, byPort))
	refusing := []string{
		"--unshare-user", "--disable-userns", "--cap-drop", "ALL", "--unshare-net", "--dev-bind", "/", "/",
	}
	if out, err := exec.Command("bwrap", append(refusing, "true")...).CombinedOutput(); err != nil {
		t.Skipf("needs bubblewrap 0.8 to refuse namespaces: %s", out)
	}
	hub := f.hub(f.dialer() + "tcp self && echo listens; " + f.dialer() + "tcp 127.0.0.1:1023")
	cmd := exec.CommandContext(t.Context(), "bwrap", append(refusing, hub.Args...)...)
	cmd.Env = hub.Env
	out, err := cmd.CombinedOutput()
	if err != nil || !strings.Contains(string(out), "listens") || !strings.Contains(string(out), "permission denied") {
		t.Errorf("got %v, %q", err, out)
	}
}

func TestWhatOtherUsersCannotReadIsHidden(t *testing.T) {
	etc := t.TempDir()
	testenv.Write(t, etc, testenv.Files{"hosts": "", "shadow": ""})
	must(t, errors.Join(os.Chmod(etc, 0o755), os.Chmod(etc+"/hosts", 0o644)))
	h := host{base: view{rules: map[string]access{etc: read}}}
	h.hidePrivate(etc)
	if got := h.base.paths(); len(got) != 2 || got[1] != etc+"/shadow" {
		t.Errorf("got rules for %q", got)
	}
}

func TestOutputKeepsBothEndsInBoundedMemory(t *testing.T) {
	const text = "0123456789abcdefghijklmnopqrstuvwxyz"
	for limit, want := range map[int]string{
		36: text, 20: "0123456789\n[16 bytes of output cut]\nqrstuvwxyz",
		5: "01\n[31 bytes of output cut]\nxyz", 1: "\n[35 bytes of output cut]\nz",
	} {
		for size := 1; size <= len(text); size++ {
			o := newOutput(limit)
			for piece := range slices.Chunk([]byte(text), size) {
				_, _ = o.Write(piece)
			}
			if got := o.String(); got != want {
				t.Errorf("limit %d, in pieces of %d: got %q, want %q", limit, size, got, want)
			}
		}
	}
	o, chunk := newOutput(0), make([]byte, 32<<10)
	for range 100_000 {
		_, _ = o.Write(chunk)
	}
	if held := cap(o.head) + cap(o.tail); held > 1<<20 {
		t.Errorf("holds %d bytes after 3 GB", held)
	}
}

func BenchmarkRun(b *testing.B) {
	b.Run("bare shell", func(b *testing.B) {
		for b.Loop() {
			must(b, exec.Command(shell(), "-c", "true").Run())
		}
	})
	for _, setting := range settings() {
		for _, network := range []bool{false, true} {
			b.Run(fmt.Sprintf("%s/network=%t", setting, network), func(b *testing.B) {
				box, home := open(b, setting), b.TempDir()
				c := Command{Script: "true", Dir: b.TempDir(), Cache: home + "/cache", Hidden: []string{home}, Network: network}
				for b.Loop() {
					if r, err := box.Run(b.Context(), c); err != nil || r.Exit != 0 {
						b.Fatal(r, err)
					}
				}
			})
		}
	}
}

func BenchmarkChoose(b *testing.B) {
	for _, setting := range settings() {
		b.Run(setting, func(b *testing.B) {
			open(b, setting)
			for b.Loop() {
				_, err := chooseExactly(b.Context(), setting)
				must(b, err)
			}
		})
	}
}
