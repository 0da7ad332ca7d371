package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/modeltest"
	"github.com/ratatoskr/ratatoskr/internal/relay"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

const modelKey = "sk-scripted-model-key"

// hub is a home folder and the `ratatoskr up` that runs on it.
type hub struct {
	t     testing.TB
	dir   string
	env   []string
	addr  string
	url   string // of the relay that people use
	model *modeltest.Server
	owner *user

	lastGood *config.Config
	process  *exec.Cmd
	output   syncBuffer
}

type (
	request = modeltest.Request
	reply   = modeltest.Reply
	script  = func(request) reply
)

// newHub returns an initialised home that does not run yet. With a script, its
// provider is that script behind Anthropic's API.
func newHub(t testing.TB, s script) *hub {
	t.Helper()
	if t, ok := t.(*testing.T); ok {
		t.Parallel()
	}
	h := &hub{t: t, dir: filepath.Join(t.TempDir(), "home"), env: testenv.Env(t), addr: freeAddr(t)}
	h.url = "ws://" + h.addr
	h.env = append(h.env, "RATATOSKR_HOME="+h.dir, "MODEL_KEY="+modelKey,
		"GORACE=halt_on_error=1 atexit_sleep_ms=0", "TMPDIR="+t.TempDir())
	keyFile := regexp.MustCompile(`key is in (\S+)\. `).FindStringSubmatch(h.run("init"))[1]
	key, err := home.ReadKey(keyFile)
	must(t, err)
	h.owner = &user{hub: h, id: relay.Identity{Name: "owner", Key: key}}
	h.write("config.yml", "listen: "+h.addr+"\n")
	if strings.HasPrefix(t.Name(), "TestOnPostgreSQL/") {
		h.add("config.yml", "database: "+testenv.Database(t)+"\n")
	}
	if s != nil {
		h.model = modeltest.Start(t, s)
		h.add("config.yml", "providers:\n"+provider("main", "anthropic", h.model.URL))
	}
	t.Cleanup(func() {
		h.stop()
		lacks(t, h.output.String(), "DATA RACE", "panic:")
		if t.Failed() {
			t.Logf("the hub printed:\n%s", h.output.String())
		}
	})
	return h
}

// allow puts more of this machine's programs on the hub's PATH.
func (h *hub) allow(programs ...string) {
	h.extendPath(strings.TrimPrefix(testenv.Env(h.t, programs...)[0], "PATH="))
}

func (h *hub) extendPath(dir string) { h.env[0] += ":" + dir }

func provider(name, kind, url string) string {
	return fmt.Sprintf("  - {name: %s, kind: %s, base_url: %q, api_key_env: MODEL_KEY}\n", name, kind, url)
}

// ports are below those that the system hands out, so one stays free across a restart.
var lastPort atomic.Int32

func freeAddr(t testing.TB) string {
	lastPort.CompareAndSwap(0, 10000+rand.Int32N(20000))
	for range 100 {
		if socket, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", lastPort.Add(1))); err == nil {
			must(t, socket.Close())
			return socket.Addr().String()
		}
	}
	t.Fatal("no free port")
	return ""
}

func (h *hub) command(ctx context.Context, args ...string) *exec.Cmd {
	must(h.t, dependOnSources())
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Env, cmd.Dir = h.env, filepath.Dir(h.dir)
	return cmd
}

// try runs a command and returns its output and exit status.
func (h *hub) try(args ...string) (string, int) {
	h.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	cmd := h.command(ctx, args...)
	out, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		must(h.t, err)
	}
	return string(out), cmd.ProcessState.ExitCode()
}

func (h *hub) run(args ...string) string {
	h.t.Helper()
	out, status := h.try(args...)
	if status != 0 {
		h.t.Fatalf("ratatoskr %s: exit %d\n%s", strings.Join(args, " "), status, out)
	}
	return out
}

// launch starts the hub without waiting for it.
func (h *hub) launch() { h.start("up") }

func (h *hub) start(command string) {
	h.t.Helper()
	h.process = h.command(context.Background(), command)
	h.process.Stdout, h.process.Stderr = &h.output, &h.output
	must(h.t, h.process.Start())
}

func (h *hub) up() *hub {
	h.t.Helper()
	h.launch()
	eventually(h.t, "/healthz", h.healthy)
	return h
}

func (h *hub) healthy() bool {
	resp, err := http.Get("http://" + h.addr + "/healthz")
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	return resp.StatusCode == http.StatusOK
}

// stop ends the hub as a service manager would, and expects a clean exit.
func (h *hub) stop() {
	h.t.Helper()
	if h.process != nil {
		if err := h.end(syscall.SIGTERM); err != nil {
			h.t.Errorf("the hub did not stop cleanly: %v", err)
		}
	}
}

// kill is kill -9.
func (h *hub) kill() { _ = h.end(syscall.SIGKILL) }

func (h *hub) end(signal os.Signal) error {
	process := h.process
	h.process = nil
	return errors.Join(process.Process.Signal(signal), process.Wait())
}

func (h *hub) read(name string) string {
	h.t.Helper()
	data, err := os.ReadFile(filepath.Join(h.dir, name))
	must(h.t, err)
	return string(data)
}

func (h *hub) write(name, content string) { testenv.Write(h.t, h.dir, testenv.Files{name: content}) }

func (h *hub) add(name, content string) { h.write(name, h.read(name)+content) }

func (h *hub) replace(name, old, replacement string) {
	h.t.Helper()
	content := h.read(name)
	if !strings.Contains(content, old) {
		h.t.Fatalf("%s does not hold %q:\n%s", name, old, content)
	}
	h.write(name, strings.Replace(content, old, replacement, 1))
}

// config returns the home's settings or, after a broken edit, the last good ones.
func (h *hub) config() *config.Config {
	h.t.Helper()
	if cfg, err := config.Load(h.dir); err == nil {
		h.lastGood = cfg
	} else if h.lastGood == nil {
		h.t.Fatal(err)
	}
	return h.lastGood
}

// enrol lists a new key in identities.yml.
func (h *hub) enrol(handle string, role config.Role) *user {
	h.t.Helper()
	u := &user{hub: h, id: relay.Identity{Name: handle, Key: relay.NewKey()}}
	if !strings.Contains(h.read("config.yml"), "owner: owner") {
		h.add("config.yml", "owner: owner\n")
	}
	identity := config.Identity{Handle: handle, Role: role, Active: true, Keys: []string{u.id.Key.Public()}}
	must(h.t, config.AddIdentity(h.dir, identity))
	return u
}

// as returns a user who holds an agent's key.
func (h *hub) as(handle string) *user {
	h.t.Helper()
	key, err := home.ReadKey(filepath.Join(h.dir, "keys", handle))
	must(h.t, err)
	return &user{hub: h, id: relay.Identity{Name: handle, Key: key}}
}

// setStatus changes an identity's status in identities.yml.
func (h *hub) setStatus(handle, status string) {
	entry := regexp.MustCompile(`(?s)(\n +` + handle + `:.*?status: )\w+`)
	h.write("identities.yml", entry.ReplaceAllString(h.read("identities.yml"), "${1}"+status))
}

func (h *hub) calls() int { return len(h.model.Requests()) }

func (h *hub) lastCall() request { return h.model.Requests()[h.calls()-1] }

type syncBuffer struct {
	mu sync.Mutex
	b  bytes.Buffer
}

func (s *syncBuffer) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.b.Write(p)
}

func (s *syncBuffer) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.b.String()
}
