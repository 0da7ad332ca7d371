// Package giteatest runs a real Gitea for tests, on loopback and SQLite.
//
// Owner administers it and owns every repository. Hub, Ann and Bob may write to each.
package giteatest

import (
	"cmp"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	sdk "code.gitea.io/sdk/gitea"
)

// The accounts.
const (
	Owner = "acme"
	Hub   = "hub"
	Ann   = "ann"
	Bob   = "bob"
)

const password = "for-tests-only-1"

// Server is a running Gitea.
type Server struct {
	URL      string // over HTTP, with no slash at the end
	SSHPort  int
	HubToken string

	program, dir string
	process      *exec.Cmd
	stdin        io.Closer // closing it ends the server
	repos        atomic.Int32
}

var shared struct {
	once   sync.Once
	server *Server
	err    error
}

// Shared returns the one server of this test binary, since a start takes seconds. It skips the test where
// there is no Gitea. TestMain must call Stop.
func Shared(t testing.TB) *Server {
	t.Helper()
	program, err := exec.LookPath("gitea")
	if err != nil {
		t.Skip("needs gitea on the PATH; .ci/run installs it")
	}
	shared.once.Do(func() {
		shared.server = &Server{program: program}
		shared.err = shared.server.start()
	})
	if shared.err != nil {
		t.Fatalf("could not start Gitea: %v", shared.err)
	}
	return shared.server
}

// Stop ends the shared server, if it was started.
func Stop() {
	s := shared.server
	if s == nil {
		return
	}
	if s.process != nil {
		_ = errors.Join(s.stdin.Close(), s.process.Wait()) // the tests are over
	}
	_ = os.RemoveAll(s.dir) // it is a temporary folder
}

const settings = `I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %[2]d
ROOT_URL = http://127.0.0.1:%[2]d/
OFFLINE_MODE = true
START_SSH_SERVER = true
BUILTIN_SSH_SERVER_USER = git
SSH_LISTEN_HOST = 127.0.0.1
SSH_PORT = %[3]d
SSH_SERVER_HOST_KEYS = ssh/gitea.ed25519
[database]
DB_TYPE = sqlite3
PATH = %[1]s/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[repository]
ROOT = %[1]s/repos
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = error
`

func (s *Server) start() (err error) {
	if s.dir, err = os.MkdirTemp("", "giteatest"); err != nil {
		return err
	}
	port, err := freePort()
	if err != nil {
		return err
	}
	if s.SSHPort, err = freePort(); err != nil {
		return err
	}
	s.URL = fmt.Sprint("http://127.0.0.1:", port)
	ini := fmt.Appendf(nil, settings, s.dir, port, s.SSHPort)
	if err := os.WriteFile(filepath.Join(s.dir, "app.ini"), ini, 0o600); err != nil {
		return err
	}
	for _, args := range [][]string{
		{"migrate"},
		{"admin", "user", "create", "--admin", "--username", Owner, "--password", password,
			"--email", Owner + "@example.com"},
	} {
		if out, err := s.command(args...).CombinedOutput(); err != nil {
			return fmt.Errorf("gitea %s: %w\n%s", args[0], err, out)
		}
	}
	// The shell ends Gitea when the shell's input closes, which also happens when a test panics.
	web := s.command("web")
	web.Path, web.Args = "/bin/sh", append([]string{"sh", "-c", `"$@" & read -r _; kill -9 $!; wait`, "sh"}, web.Args...)
	if s.stdin, err = web.StdinPipe(); err != nil {
		return err
	}
	if err := web.Start(); err != nil {
		return err
	}
	s.process = web
	for deadline := time.Now().Add(3 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if _, _, err = s.As(Owner).GetMyUserInfo(); err == nil {
			return s.addUsers()
		}
		if time.Now().After(deadline) {
			return err
		}
	}
}

func (s *Server) command(args ...string) *exec.Cmd {
	cmd := exec.Command(s.program, append([]string{"-w", s.dir, "-c", filepath.Join(s.dir, "app.ini")}, args...)...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.dir, "USER=git"}
	return cmd
}

// CatchUp waits for the work that Gitea does in the background after a push.
func (s *Server) CatchUp(t testing.TB) {
	t.Helper()
	if out, err := s.command("manager", "flush-queues").CombinedOutput(); err != nil {
		t.Fatalf("gitea manager: %v\n%s", err, out)
	}
}

func (s *Server) addUsers() error {
	for _, name := range []string{Hub, Ann, Bob} {
		_, _, err := s.As(Owner).AdminCreateUser(sdk.CreateUserOption{
			Username: name, FullName: "The " + name, Email: name + "@example.com",
			Password: password, MustChangePassword: new(false),
		})
		if err != nil {
			return err
		}
	}
	token, _, err := s.As(Hub).CreateAccessToken(sdk.CreateAccessTokenOption{
		Name: "hub", Scopes: []sdk.AccessTokenScope{"write:repository", "write:issue", "read:user"},
	})
	if err == nil {
		s.HubToken = token.Token
	}
	return err
}

func freePort() (int, error) {
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	return socket.Addr().(*net.TCPAddr).Port, socket.Close()
}

// As returns a client that is signed in to an account.
func (s *Server) As(login string) *sdk.Client {
	client, _ := sdk.NewClient(s.URL, sdk.SetGiteaVersion(""), sdk.SetBasicAuth(login, password)) // neither can fail
	return client
}

// BehindTLS serves the same Gitea over HTTPS until the test ends. It returns that address, and a file
// with its certificate, which nothing else trusts.
func (s *Server) BehindTLS(t testing.TB) (address, certificate string) {
	t.Helper()
	target, err := url.Parse(s.URL)
	handler := httputil.NewSingleHostReverseProxy(target)
	handler.ErrorLog = log.New(io.Discard, "", 0) // a hub that is killed hangs up
	proxy := httptest.NewTLSServer(handler)
	t.Cleanup(proxy.Close)
	certificate = filepath.Join(t.TempDir(), "certificate.pem")
	if err := cmp.Or(err, os.WriteFile(certificate, encode(proxy.Certificate()), 0o600)); err != nil {
		t.Fatal(err)
	}
	return proxy.URL, certificate
}

func encode(c *x509.Certificate) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Raw})
}

func (s *Server) signedIn(login string) string {
	return strings.Replace(s.URL, "://", "://"+login+":"+password+"@", 1)
}
