package e2e

import (
	"context"
	"crypto/ecdh"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// pushService stands for a browser's: it takes what the hub posts, which only the browser's key opens.
type pushService struct {
	*httptest.Server
	t      testing.TB
	key    *ecdh.PrivateKey
	auth   []byte
	status atomic.Int32
	tries  atomic.Int32
	taken  chan []byte
	signer atomic.Value // the public key in the last VAPID header
}

var base64URL = base64.RawURLEncoding.EncodeToString

func (h *hub) pushService() *pushService {
	testenv.NodeModules(h.t)
	key, err := ecdh.P256().GenerateKey(nil)
	must(h.t, err)
	s := &pushService{t: h.t, key: key, auth: []byte(rand.Text()[:16]), taken: make(chan []byte, 100)}
	s.status.Store(http.StatusCreated)
	s.Server = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a part would not decrypt
		_, signer, _ := strings.Cut(r.Header.Get("Authorization"), ", k=")
		s.signer.Store(signer)
		status := int(s.status.Load())
		s.tries.Add(1)
		if status == http.StatusCreated {
			s.taken <- body
		}
		w.WriteHeader(status)
	}))
	h.t.Cleanup(s.Close)
	certificate := filepath.Join(h.t.TempDir(), "push.pem")
	encoded := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})
	must(h.t, os.WriteFile(certificate, encoded, 0o600))
	h.env = append(h.env, "SSL_CERT_FILE="+certificate)
	return s
}

func (s *pushService) subscription() string {
	return fmt.Sprintf(`{"endpoint": %q, "keys": {"p256dh": %q, "auth": %q}}`,
		s.URL+"/one", base64URL(s.key.PublicKey().Bytes()), base64URL(s.auth))
}

type pushed struct{ Title, Body, Path, JSON string }

// next opens the next message with another implementation than the hub's.
func (s *pushService) next() (p pushed) {
	s.t.Helper()
	select {
	case body := <-s.taken:
		out, err := node(s.t.Context(), s.t, "testdata/decrypt.cjs",
			base64URL(s.key.Bytes()), base64URL(s.auth), base64URL(body)).Output()
		must(s.t, err)
		must(s.t, json.Unmarshal(out, &p))
		p.JSON = string(out)
	case <-time.After(patience):
		s.t.Fatal("no notification came")
	}
	return p
}

func TestWebPushOutlastsAnOutageAndAKillAndTellsWhenItFails(t *testing.T) {
	h := newHub(t, func(r request) reply {
		if strings.Contains(r.Prompt, "doomed") {
			return reply{Status: 400, Error: "No, " + modelKey}
		}
		return reply{Text: "Fine."}
	})
	service := h.pushService()
	owner := h.up().visitor()
	owner.reads(409, "POST /console/notifications/test", "No device")
	owner.reads(400, "POST /console/notifications "+strings.Replace(service.subscription(), "https", "http", 1),
		"no https address")
	owner.expect(200, "POST /console/notifications "+service.subscription())
	owner.reads(200, "POST /console/notifications/test", "Sent to a browser")
	contains(t, service.next().Title, "A test")
	owner.reads(200, "GET /console/notifications", "Notifications are on")

	service.status.Store(http.StatusServiceUnavailable)
	_, answered := h.owner.request("!close channel bouw")
	_, request := h.owner.request("!close channel review")
	contains(t, h.owner.hear("escalatie", "was not delivered").Content, "503", "keeps trying")
	h.owner.ask("!no "+answered.tag("approval"), "receipt")
	h.kill()
	service.status.Store(http.StatusCreated)
	_, err := h.database("state.db").Exec(`UPDATE notifications SET due_at = id`)
	must(t, err)
	h.up()
	first, second := service.next(), service.next() // the other is the notice of the outage
	contains(t, first.JSON+second.JSON, "/console/approval/"+request.tag("approval"), "Approval needed")
	lacks(t, first.JSON+second.JSON, "/console/approval/"+answered.tag("approval"))

	h.build("!sessie research doomed", "failed")
	failure := service.next()
	contains(t, failure.Title, "Failed: ")
	lacks(t, failure.JSON, modelKey)
	h.owner.outcome("general", h.owner.say("general", "!plan Look\n1. !sessie research tides"))
	contains(t, service.next().Title, "Done: plan of 1 step")

	service.status.Store(http.StatusGone)
	h.build("!sessie research doomed again", "failed")
	h.owner.hear("escalatie", "That browser gets no more")
	owner.reads(200, "GET /console/notifications", "Notifications are off",
		fmt.Sprintf("data-key=%q", service.signer.Load()))

	owner.expect(200, "POST /console/notifications "+service.subscription())
	owner.expect(200, "POST /console/leave")
	h.visitor().reads(200, "GET /console/notifications", "0 browsers")

	h.visitor().expect(200, "POST /console/notifications "+service.subscription())
	_, err = h.database("state.db").Exec(`UPDATE console_passes SET expires_at = 1`)
	must(t, err)
	h.build("!sessie research doomed at last", "failed")
	h.owner.hear("escalatie", "The sign-in of 1 browser has expired")
}

// server runs a program that .ci/run installs until the test ends, and waits for it to listen.
func (h *hub) server(ready func() bool, name string, args ...string) {
	h.t.Helper()
	cmd := exec.CommandContext(h.t.Context(), installed(h.t, name), args...)
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr = h.env, h.t.TempDir(), &h.output, &h.output
	must(h.t, cmd.Start())
	h.t.Cleanup(func() { _ = cmd.Wait() }) // Wait reports the kill
	eventually(h.t, name+" to listen", ready)
}

func installed(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		t.Skipf("needs %s on PATH; .ci/run installs it", name)
	}
	return path
}

func TestNtfyGetsNotificationsWithItsToken(t *testing.T) {
	const token = "tk_aaaaaaaaaabbbbbbbbbbccccccccc"
	h, addr := newHub(t, nil), freeAddr(t)
	poll := func() string {
		resp, err := http.Get("http://" + addr + "/night/json?poll=1")
		if err != nil {
			return err.Error()
		}
		defer resp.Body.Close()
		body, _ := io.ReadAll(resp.Body) // a part is looked at again
		return resp.Status + string(body)
	}
	h.write("ntfy.yml", fmt.Sprintf("listen-http: %s\nauth-file: users.db\nauth-default-access: read-only\n"+
		"auth-users: ['hub:$2a$10$%s:admin']\nauth-tokens: ['hub:%s']\n", addr, strings.Repeat("a", 53), token))
	h.server(func() bool { return strings.HasPrefix(poll(), "200") },
		"ntfy", "serve", "--config", filepath.Join(h.dir, "ntfy.yml"))
	h.env = append(h.env, "NTFY_TOKEN="+token)
	h.add("config.yml", "public_url: https://hub.example/\nnotify: {ntfy: 'http://"+addr+"/night'}\n")
	owner := h.up().visitor()
	owner.reads(200, "POST /console/notifications/test", `"refused":true`, "403")
	h.owner.request("!close channel bouw")
	refusal := h.owner.hear("escalatie", "was not delivered")
	contains(t, refusal.Content, "ntfy at "+addr, "403", "not sent again")
	lacks(t, refusal.Content, "night")

	h.replace("config.yml", "/night'", "/night', token_env: NTFY_TOKEN")
	_, request := h.owner.request("!close channel review")
	click := "https://hub.example/console/approval/" + request.tag("approval")
	eventually(t, "the notification", func() bool { return strings.Contains(poll(), click) })
	owner.reads(200, "POST /console/notifications/test", "Sent to ntfy")
	equal(t, "notifications of a request that is posted in two channels", strings.Count(poll(), click), 1)
	lacks(t, poll(), "actions")
}

func TestTheConsolesLinkIsAQRCodeOnATerminal(t *testing.T) {
	testenv.NodeModules(t)
	h := newHub(t, nil)
	h.add("config.yml", "public_url: https://hub.example\n")
	cmd := h.command(context.Background(), "console")
	terminal, err := pty.Start(cmd)
	must(t, err)
	defer terminal.Close()
	out, _ := io.ReadAll(terminal) // the read ends with an error when the command ends
	must(t, cmd.Wait())
	var lines []string
	for _, match := range regexp.MustCompile("40m([ █▀▄]+)").FindAllStringSubmatch(string(out), -1) {
		lines = append(lines, match[1])
	}
	scanned, err := node(t.Context(), t, "testdata/scan.cjs", strings.Join(lines, "\n")).Output()
	must(t, err)
	equal(t, "the code", strings.TrimSpace(string(scanned)),
		regexp.MustCompile(`https://hub.example/console/enter#\w+`).FindString(string(out)))
}
