package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// machine is a network namespace, held by one thread. What that thread opens or starts is inside it.
type machine struct {
	t      *testing.T
	thread int
	calls  chan func()
}

func newMachine(t *testing.T) *machine {
	m, made := &machine{t: t, calls: make(chan func())}, make(chan error)
	go func() {
		runtime.LockOSThread() // for good, so the thread ends with the goroutine
		m.thread = syscall.Gettid()
		made <- syscall.Unshare(syscall.CLONE_NEWNET)
		for call := range m.calls {
			call()
		}
	}()
	t.Cleanup(func() { close(m.calls) })
	if err := <-made; err != nil {
		t.Skipf("needs root, to make network namespaces: %v", err)
	}
	m.ip("link set lo up")
	return m
}

func (m *machine) do(fn func() error) {
	m.t.Helper()
	done := make(chan error)
	m.calls <- func() { done <- fn() }
	must(m.t, <-done)
}

func (m *machine) run(cmd *exec.Cmd) {
	m.t.Helper()
	m.do(func() error {
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w: %s", cmd, err, out)
		}
		return nil
	})
}

func (m *machine) ip(format string, args ...any) {
	m.t.Helper()
	m.run(exec.Command(installed(m.t, "ip"), strings.Fields(fmt.Sprintf(format, args...))...))
}

// network is a server with PostgreSQL and the way to the model, and a bridge that leads nowhere else.
type network struct {
	*machine
	postgres string // the folder of its data and its socket
	programs string
	model    string // as the other machines reach it
}

const serverAddress, databasePassword = "10.77.0.1", "acorns-in-winter"

func newNetwork(h *hub, t *testing.T) *network {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin")
	if len(found) == 0 {
		t.Skip("needs Debian's postgresql; .ci/run installs it")
	}
	n := &network{machine: newMachine(t), programs: found[len(found)-1]}
	n.ip("link add name bridge0 type bridge")
	n.ip("address add %s/24 dev bridge0", serverAddress)
	n.ip("link set bridge0 up")

	var socket net.Listener
	n.do(func() (err error) {
		socket, err = net.Listen("tcp", serverAddress+":0")
		return err
	})
	model, err := url.Parse(h.model.URL)
	must(t, err)
	proxy := &http.Server{Handler: httputil.NewSingleHostReverseProxy(model)}
	go proxy.Serve(socket) //nolint:errcheck // Serve reports the Close
	t.Cleanup(func() { proxy.Close() })
	n.model = "http://" + socket.Addr().String()

	n.postgres, err = os.MkdirTemp("", "postgres") // a socket's path must be short
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(n.postgres) })
	must(t, os.Chown(n.postgres, nobody, nobody))
	must(t, os.WriteFile(filepath.Join(n.postgres, "password"), []byte(databasePassword), 0o644))
	n.asPostgres("initdb", "-U", "hub", "--pwfile", "password", "-A", "scram-sha-256",
		"-E", "UTF8", "--locale", "C", "--no-sync")
	rules := "local all all scram-sha-256\nhost all all samenet scram-sha-256\n"
	must(t, os.WriteFile(filepath.Join(n.postgres, "data/pg_hba.conf"), []byte(rules), 0o600))
	n.asPostgres("pg_ctl", "start", "-l", "log", "-o", "-k "+n.postgres+" -h "+serverAddress)
	t.Cleanup(func() { n.asPostgres("pg_ctl", "stop", "-m", "immediate") })
	return n
}

const nobody = 65534 // PostgreSQL refuses to run as root

func (n *network) asPostgres(program string, args ...string) {
	n.t.Helper()
	cmd := exec.Command(filepath.Join(n.programs, program), append(args, "-D", "data")...)
	cmd.Dir, cmd.Env = n.postgres, []string{"LC_ALL=C"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	n.run(cmd)
}

// join starts worker number i on a machine of its own. Its model key and its cable are both named "cable<i>".
func (n *network) join(h *hub, i int) {
	m, cable := newMachine(n.t), fmt.Sprint("cable", i)
	n.ip("link add name %s type veth peer name eth0 netns %d", cable, m.thread)
	n.ip("link set %s master bridge0 up", cable)
	m.ip("address add 10.77.0.%d/24 dev eth0", 10+i)
	m.ip("link set eth0 up")

	w := h.workersHome(cable)
	w.replace("config.yml", h.model.URL, n.model)
	w.replace("config.yml", h.config().Database, "postgres://hub@"+serverAddress+"/postgres")
	guess := w.command(n.t.Context(), "status")
	guess.Env = append(guess.Environ(), "PGPASSWORD=a guess")
	m.do(func() error {
		out, _ := guess.CombinedOutput()
		contains(n.t, string(out), "password authentication failed")
		return nil
	})
	w.process = w.command(n.t.Context(), "worker")
	w.process.Stdout, w.process.Stderr = &w.output, &w.output
	m.do(w.process.Start)
	eventually(n.t, "the worker's lease", func() bool { return h.liveWorkers() > i })
}

func TestWorkersOutlastACutCableAndARestartOfPostgreSQL(t *testing.T) {
	testenv.Long(t)
	reading, first, second := newGate(), newGate(), newGate()
	var cut atomic.Value // the cable of the worker that has the build at first
	slow := func(r request) bool { return strings.Contains(r.Prompt, "# Your todo\n> Add slow") }
	builders := crew{
		"planner": planning(planOf(saying("bye"), saying("slow", "bye"))),
		"executor": first.holding(func(r request) bool { return slow(r) && cut.CompareAndSwap(nil, r.Key) },
			second.holding(func(r request) bool { return slow(r) && r.Key != cut.Load() }, honest)),
	}
	h := newHub(t, func(r request) reply {
		if !strings.Contains(r.Prompt, "Task from the chat") {
			return builders.script(r)
		}
		reading.hold(r)
		return reply{Text: "Found."}
	})
	n := newNetwork(h, t)
	t.Cleanup(h.stop) // before its database goes
	h.env = append(h.env, "PGPASSWORD="+databasePassword)
	h.add("config.yml", "database: postgres://hub@/postgres?host="+n.postgres+"\n")
	h.replace("sessions.yml", "max_concurrent: 2", "max_concurrent: 8")
	o := h.listGreeter("auto", nil)
	h.up()
	var asked []string
	for i := range 4 {
		n.join(h, i)
		asked = append(asked, h.owner.say("general", "!sessie research squirrels"))
		reading.awaitCall(h)
	}
	equal(t, "who reads", keysOf(h.model.Requests()), "cable0 cable1 cable2 cable3")
	asked = append(asked, h.owner.say("general", dispatch))
	first.awaitCall(h)

	n.ip("link set %s nomaster", cut.Load()) // the worker's packets vanish, and nothing tells it so
	second.awaitCall(h)
	reading.awaitCall(h)
	n.ip("link set %s master bridge0", cut.Load())
	first.open() // the worker returns, believing that the build is its own
	eventually(t, "the worker's return", func() bool { return h.liveWorkers() == 4 })

	n.asPostgres("pg_ctl", "stop", "-m", "immediate")
	reading.open() // these answers come while nothing can be stored
	n.asPostgres("pg_ctl", "start", "-l", "log", "-o", "-k "+n.postgres+" -h "+serverAddress)
	second.open()
	for _, id := range asked {
		h.result(id, 1, "done")
	}
	h.build("!sessie research acorns", "done")
	contains(t, h.lastCall().Key, "cable")
	equal(t, "results", len(h.owner.sync("general").ofKind("result")), len(asked)+1)
	equal(t, "merged", o.changed(), "bye.sh slow.sh")
	equal(t, "runs of the auditor", len(h.runsOf("auditor")), 1)
	equal(t, "workers", h.liveWorkers(), 4)
	h.run("audit")
}
