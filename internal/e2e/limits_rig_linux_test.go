//go:build !race

package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/internal/modeltest"
	"github.com/ratatoskr/ratatoskr/internal/relay/wire"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

const (
	kib = 1 << 10
	mib = 1 << 20

	memoryCap = 512 * mib
	nextWords = "Are you still there?"
)

// rig is a hub whose processes, and their children, run under the memory cap.
type rig struct {
	*hub
	script      atomic.Pointer[script]
	commandPeak int
}

// tryCapped runs one row. It ends by asking a hub that runs for one more answer,
// and logs the peaks.
func tryCapped(t *testing.T, try func(*rig)) {
	r := &rig{}
	r.plays(answers())
	r.hub = newHub(t, func(req request) reply {
		if strings.Contains(asked(req), nextWords) {
			return reply{Text: "Yes."}
		}
		return (*r.script.Load())(req)
	})
	try(r)
	hubPeak := 0
	if r.process != nil {
		equal(t, "the next answer", r.owner.ask(nextWords, "odin answer").last().Content, "Yes.")
		hubPeak = peakMemory(r.process.Process.Pid)
	}
	t.Logf("peak memory: hub %d MiB, commands %d MiB", hubPeak/mib, r.commandPeak/mib)
	if max(hubPeak, r.commandPeak) > memoryCap {
		t.Error("that is over the cap")
	}
}

func (r *rig) plays(s script) { r.script.Store(&s) }

// capped is why these files are not built with the race detector, which needs far more memory.
func capped(cmd *exec.Cmd) *exec.Cmd {
	script := fmt.Sprintf(`ulimit -d %d && exec "$0" "$@"`, memoryCap/kib)
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", script}, cmd.Args...)
	return cmd
}

// peakMemory is VmHWM in bytes, or 0 once the process has ended.
func peakMemory(pid int) (peak int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	_, _ = fmt.Sscan(rest, &peak)
	return peak * kib
}

func (r *rig) start() *user {
	r.process = capped(r.command(context.Background(), "up"))
	r.process.Stdout, r.process.Stderr = &r.output, &r.output
	must(r.t, r.process.Start())
	eventually(r.t, "/healthz", r.healthy)
	return r.owner
}

// feed runs a command on some input, and returns its output. It samples the peak,
// because the one that wait(2) reports includes this test's own.
func (r *rig) feed(status int, input io.Reader, args ...string) string {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var out syncBuffer
	cmd := capped(r.command(ctx, args...))
	cmd.Stdin, cmd.Stdout, cmd.Stderr = input, &out, &out
	must(r.t, cmd.Start())
	var ended atomic.Bool
	go func() {
		_ = cmd.Wait() // the status tells
		ended.Store(true)
	}()
	for ; !ended.Load(); time.Sleep(time.Millisecond) {
		r.commandPeak = max(r.commandPeak, peakMemory(cmd.Process.Pid))
	}
	if got := cmd.ProcessState.ExitCode(); got != status {
		r.t.Errorf("%.100s: exit %d, want %d:\n%.1000s", strings.Join(args, " "), got, status, out.String())
	}
	return out.String()
}

// says checks that text names a cause, and does not repeat the input.
func (r *rig) says(text string, parts ...string) {
	r.t.Helper()
	if len(text) > 60_000 {
		r.t.Fatalf("%d bytes came back: %.500s", len(text), text)
	}
	contains(r.t, text, parts...)
}

func xs(n int) string { return strings.Repeat("x", n) }

// endless repeats a block without end.
type endless struct {
	block string
	at    int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.block[e.at:])
	e.at = (e.at + n) % len(e.block)
	return n, nil
}

// stream is n bytes of a repeated unit, which this test never holds.
func stream(unit string, n int) io.Reader {
	return io.LimitReader(&endless{block: strings.Repeat(unit, 64*kib/len(unit)+1)}, int64(n))
}

func after(start string, rest io.Reader) io.Reader {
	return io.MultiReader(strings.NewReader(start), rest)
}

// flooding answers with a start and then n bytes of a repeated unit.
func flooding(start, unit string, n int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.Copy(w, after(start, stream(unit, n))) // the hub hangs up
	}
}

func answering(body string) http.HandlerFunc { return flooding(body, " ", 0) }

func (r *rig) serve(handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	r.t.Cleanup(server.Close)
	return server.URL
}

// sparse makes a file of n bytes that takes no room.
func (r *rig) sparse(path string, n int) string {
	must(r.t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(r.t, os.WriteFile(path, nil, 0o600))
	must(r.t, os.Truncate(path, int64(n)))
	return path
}

// architectOn gives one agent a provider of its own, and returns what it answers.
func (r *rig) architectOn(provider string) string {
	r.add("config.yml", provider)
	r.replace("handbook/docs/agents/architect.md", "agent:\n", "agent:\n  provider: other\n")
	return r.start().ask("@architect hello", "notice").text()
}

// session has a session make one call, and returns what that gave.
func (r *rig) session(kind string, call modeltest.Call) string {
	r.plays(calling(call.Name, call.Input))
	r.start().ask("!sessie "+kind+" Look", "receipt, odin result")
	return r.lastCall().Results[0].Text
}

func (r *rig) inRepo(files testenv.Files, call modeltest.Call) string {
	r.listShop("true", files)
	return r.session("shop", call)
}

func (r *rig) fetch(page http.HandlerFunc, offset int) string {
	url := r.serve(page)
	r.add("config.yml", "fetch_allow: ["+strings.TrimPrefix(url, "http://")+"]\n")
	return r.session("research", toolCall("WebFetch", map[string]any{"url": url, "offset": offset}))
}

// builds starts a hub on which a build may write bye.sh and data, and makes calls to do so.
func (r *rig) builds(merge string, calls ...modeltest.Call) *user {
	small := byeAnd("data/**")
	r.plays(crew{"scout": briefing("trivial", &small), "executor": func(req request) reply {
		if len(req.Results) == 0 {
			return reply{Calls: calls}
		}
		return reply{Calls: []modeltest.Call{writeBye, handIn}}
	}}.script)
	r.need("yes", "head", "mkdir", "truncate", "seq")
	r.listGreeter(merge, nil)
	return r.start()
}

// firstResult is what the first tool call of the hub's runs gave.
func (r *rig) firstResult() string {
	all := r.model.Requests()
	return all[slices.IndexFunc(all, func(req request) bool { return len(req.Results) > 0 })].Results[0].Text
}

// socket is a bare client of the embedded relay.
type socket struct {
	*rig
	ws *websocket.Conn
}

func (r *rig) dial() socket {
	ws, _, err := websocket.Dial(r.t.Context(), r.url, nil) //nolint:bodyclose // Dial owns it
	must(r.t, err)
	r.t.Cleanup(func() { _ = ws.CloseNow() })
	ws.SetReadLimit(mib)
	return socket{r, ws}
}

func (s socket) signIn(frame string) {
	challenge, err := wire.ParseRelay([]byte(frame))
	must(s.t, err)
	ev := nostr.Event{
		Kind: nostr.KindClientAuthentication, CreatedAt: nostr.Now(),
		Tags: nostr.Tags{{"relay", s.url}, {"challenge", challenge.Text}},
	}
	must(s.t, s.owner.id.Key.Sign(&ev))
	contains(s.t, s.exchange(wire.Auth, wire.EncodeEvent(&ev)), "true")
}

// next returns a frame, or why there is none.
func (s socket) next() string {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	_, frame, err := s.ws.Read(ctx)
	if err != nil {
		return err.Error()
	}
	return string(frame)
}

func (s socket) exchange(label wire.Label, elements ...any) string {
	must(s.t, s.ws.Write(s.t.Context(), websocket.MessageText, wire.Encode(label, elements...)))
	return s.next()
}
