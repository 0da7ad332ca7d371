package sandbox

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

// TestMain lets this program stand in for a hub, and for a network client.
func TestMain(m *testing.M) {
	var err error
	switch {
	case len(os.Args) == 4 && os.Args[1] == "hub":
		err = playHub(os.Args[2], os.Args[3])
	case len(os.Args) == 4 && os.Args[1] == "sleepers":
		err = playSleepers(os.Args[2], os.Args[3])
	case len(os.Args) == 4 && os.Args[1] == "dial":
		err = dial(os.Args[2], os.Args[3])
	default:
		os.Exit(m.Run())
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func playHub(setting, command string) error {
	var c Command
	if err := json.Unmarshal([]byte(command), &c); err != nil {
		return err
	}
	s, err := chooseExactly(context.Background(), setting)
	if err != nil {
		return err
	}
	c.Script = fmt.Sprintf("hub=%d; %s", os.Getpid(), c.Script)
	result, err := s.Run(context.Background(), c)
	fmt.Print(result.Output)
	return err
}

// dial connects to address, or for "self" to a listener of its own.
func dial(network, address string) error {
	if address == "self" {
		l, err := net.Listen(network, "127.0.0.1:0")
		if err != nil {
			return err
		}
		defer l.Close()
		address = l.Addr().String()
	}
	conn, err := net.Dial(network, address)
	if err != nil {
		return err
	}
	return conn.Close()
}

func settings() []string {
	if runtime.GOOS == "darwin" {
		return []string{"auto", "none"}
	}
	return []string{"bubblewrap", "landlock", byPort, "none"}
}

// byPort stands for Landlock on a system that refuses namespaces.
const byPort = "landlock by port"

// only returns the one candidate that a setting stands for, so that no test
// passes on a fall-back.
func only(setting string) []candidate {
	if i := slices.Index(settings(), setting); i >= 0 && i < len(candidates()) {
		return candidates()[i : i+1]
	}
	return candidates()
}

func chooseExactly(ctx context.Context, setting string) (*Sandbox, error) {
	return choose(ctx, strings.Replace(setting, byPort, "landlock", 1), only(setting))
}

// open skips only when the machine lacks the backend: a failed probe is a failure.
func open(t testing.TB, setting string) *Sandbox {
	t.Helper()
	if from := only(setting); len(from) == 1 {
		if _, err := from[0].open(); err != nil {
			t.Skipf("needs %s: %v", setting, err)
		}
	}
	if setting == "landlock" {
		if out, err := exec.Command("unshare", "--map-root-user", "--net", "true").CombinedOutput(); err != nil {
			t.Skipf("needs user namespaces: %v: %s", err, out)
		}
	}
	if setting == "bubblewrap" {
		cmd := exec.Command("bwrap", "--unshare-pid", "--unshare-net", "--ro-bind", "/", "/", "--proc", "/proc", "true")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Skipf("needs user namespaces for bubblewrap: %s", out)
		}
	}
	s, err := chooseExactly(t.Context(), setting)
	must(t, err)
	return s
}

// A fixture is a command laid out as the hub does it: inside a hidden home.
type fixture struct {
	*testing.T
	Command
	box           *Sandbox
	setting, home string
}

func newFixture(t *testing.T, setting string, box *Sandbox) *fixture {
	home := resolved(t.TempDir())
	f := &fixture{T: t, box: box, setting: setting, home: home, Command: Command{
		Dir: home + "/work tree", Cache: home + "/cache", Hidden: []string{home, home + "/absent"}, Timeout: 5 * time.Minute,
	}}
	must(t, os.Mkdir(f.Dir, 0o700))
	return f
}

func (f *fixture) run(script string) Result {
	f.Helper()
	f.Script = script
	result, err := f.box.Run(f.Context(), f.Command)
	must(f, err)
	return result
}

func (f *fixture) allows(script, want string) {
	f.Helper()
	if r := f.run(script); r.Exit != 0 || !strings.Contains(r.Output, want) {
		f.Errorf("%s: got %+v, want success and %q", script, r, want)
	}
}

func (f *fixture) denies(script string) {
	f.Helper()
	if r := f.run(script); r.Exit == 0 {
		f.Errorf("%s: succeeded with %q", script, r.Output)
	}
}

// hub prepares a separate process that runs script, with its own id in $hub.
func (f *fixture) hub(script string) *exec.Cmd {
	f.Script = script
	command, err := json.Marshal(f.Command)
	must(f, err)
	cmd := exec.CommandContext(f.Context(), self(f), "hub", f.setting, string(command))
	cmd.Env = append(os.Environ(), "TMPDIR="+f.TempDir(), "MODEL_KEY=sesame")
	return cmd
}

// dialer returns the start of a script that connects to an address.
func (f *fixture) dialer() string {
	f.ReadOnly = append(f.ReadOnly, self(f))
	return fmt.Sprintf("%q dial ", self(f))
}

func (f *fixture) needs(programs ...string) {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			f.Skipf("needs %s on PATH", program)
		}
	}
}

func self(t testing.TB) string {
	path, err := os.Executable()
	must(t, err)
	return filepath.Clean(path)
}

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Errorf("gave up waiting until %s", what)
			return
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
