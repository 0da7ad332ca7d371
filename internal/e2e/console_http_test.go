package e2e

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/ratatoskr/ratatoskr/internal/store"
)

// visitor speaks plain HTTP to the console, as its page would unless a field says otherwise.
type visitor struct {
	*hub
	host, origin, accept string
	cookie               *http.Cookie
	proof                string
}

func (v visitor) open(method, path, body string) *http.Response {
	v.t.Helper()
	req, err := http.NewRequestWithContext(v.t.Context(), method, "http://"+v.addr+path, strings.NewReader(body))
	must(v.t, err)
	req.Host = cmp.Or(v.host, v.addr)
	req.Header.Set("Accept", v.accept)
	req.Header.Set("Console-Proof", v.proof)
	if v.origin != "" {
		req.Header.Set("Origin", v.origin)
	}
	if v.cookie != nil {
		req.AddCookie(v.cookie)
	}
	resp, err := http.DefaultTransport.RoundTrip(req)
	must(v.t, err)
	return resp
}

// expect makes a request, given as "METHOD path body", and returns the answer.
func (v visitor) expect(status int, request string) (string, http.Header) {
	v.t.Helper()
	parts := strings.SplitN(request+" ", " ", 3)
	resp := v.open(parts[0], parts[1], parts[2])
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	must(v.t, err)
	if resp.StatusCode != status {
		v.t.Fatalf("%.100s: status %d, want %d:\n%s", request, resp.StatusCode, status, body)
	}
	return string(body), resp.Header
}

func (v visitor) reads(status int, request string, parts ...string) {
	v.t.Helper()
	body, _ := v.expect(status, request)
	contains(v.t, body, parts...)
}

func (v visitor) holding(link string) visitor {
	_, v.proof, _ = strings.Cut(link, "#")
	v.origin = cmp.Or(v.origin, "http://"+v.addr)
	return v
}

func (v visitor) entered() visitor {
	v.t.Helper()
	proof, header := v.expect(200, "POST /console/enter")
	cookie, err := http.ParseSetCookie(header.Get("Set-Cookie"))
	must(v.t, err)
	v.proof, v.cookie = proof, cookie
	return v
}

func (h *hub) visitor() visitor { return visitor{hub: h}.holding(h.consoleLink()).entered() }

const sendStatus = `POST /console/send {"channel": "general", "text": "!status"}`

func TestAConsoleLinkWorksOnce(t *testing.T) {
	h := newHub(t, nil).up()
	contains(t, h.output.String(), "http://"+h.addr+"/console/;", "`ratatoskr console`")
	lacks(t, h.output.String(), "enter#")

	stranger := visitor{hub: h}.holding("#guess")
	for _, path := range []string{
		"", "chat/general", "work", "fleet", "spending", "findings", "live", "why/12345678", "response/1",
	} {
		body, _ := stranger.expect(401, "GET /console/"+path)
		lacks(t, body, "general")
	}
	stranger.reads(401, sendStatus, "ratatoskr console")
	stranger.reads(403, "POST /console/enter", "ratatoskr console")

	// Whoever can write only the store, as a worker can, cannot make a link.
	_, err := h.database("state.db").Exec(`INSERT INTO console_passes VALUES ($1, 'link', '127.0.0.1', $2)`,
		fmt.Sprintf("%x", sha256.Sum256([]byte("guess"))), time.Now().Add(time.Hour).UnixMilli())
	must(t, err)
	stranger.reads(403, "POST /console/enter", "ratatoskr console")

	invited := visitor{hub: h}.holding(h.consoleLink())
	invited.expect(200, "GET /console/enter") // as a preview would
	owner := invited.entered()
	invited.reads(403, "POST /console/enter", "used before")
	equal(t, "HttpOnly and Strict", owner.cookie.HttpOnly && owner.cookie.SameSite == http.SameSiteStrictMode, true)
	_, header := owner.expect(200, "GET /console/chat/general")
	contains(t, header.Get("Content-Security-Policy"),
		"default-src 'none'; script-src 'self'; style-src 'self';", "frame-ancestors 'none'")

	kept := h.output.String() + h.read("state.db") + h.read("state.db-wal")
	for _, secret := range []string{invited.proof, owner.proof, owner.cookie.Value} {
		equal(t, "a secret is kept", strings.Contains(kept, secret), false)
	}

	// A server on another port of this host is sent the cookie, but not the proof.
	neighbour := owner
	neighbour.proof = owner.cookie.Value
	neighbour.expect(401, sendStatus)
	proof, _ := neighbour.expect(204, "POST /console/enter")
	equal(t, "the proof that a cookie gets", proof, "")

	live := owner.open("GET", "/console/live", "")
	defer live.Body.Close()
	events := bufio.NewReader(live.Body)
	_, err = events.ReadString('\n')
	must(t, err)
	owner.expect(200, "POST /console/leave")
	_, err = io.ReadAll(events)
	must(t, err)
	owner.expect(401, "GET /console/work")
}

func TestUpPrintsAConsoleLinkOnATerminal(t *testing.T) {
	h := newHub(t, nil)
	h.process = h.command(context.Background(), "up")
	terminal, err := pty.Start(h.process)
	must(t, err)
	defer terminal.Close()
	defer h.stop()
	go io.Copy(&h.output, terminal) //nolint:errcheck // the copy ends with the terminal
	link := regexp.MustCompile(`http\S+/console/enter#\w+\s`)
	eventually(t, "a link", func() bool { return link.MatchString(h.output.String()) })
	address := strings.TrimSpace(link.FindString(h.output.String()))
	visitor{hub: h}.holding(address).entered().expect(200, "GET /console/work")
}

func TestTheConsoleChecksHostAndOrigin(t *testing.T) {
	h := newHub(t, nil).up()
	owner := h.visitor()
	for _, origin := range []string{"", "null", "https://other.example", "http://127.0.0.1:1"} {
		other := owner
		other.origin = origin
		other.reads(403, sendStatus, "origin")
	}
	named := visitor{hub: h, host: "hub.example", origin: "https://hub.example", cookie: owner.cookie, proof: owner.proof}
	named.reads(403, "GET /console/work", "--url")
	named.reads(403, sendStatus, "--url")
	equal(t, "posts", h.owner.sync("general").String(), "")

	named = named.holding(h.consoleLink("--url", "https://hub.example")).entered()
	equal(t, "Secure", named.cookie.Secure, true)
	named.expect(200, sendStatus)
	h.signedByOwner("!status")
	out, status := h.try("console", "--url", "hub.example/hub")
	equal(t, "exit status", status, 1)
	contains(t, out, "a scheme and a host")

	visitor{hub: h, accept: "application/nostr+json"}.reads(200, "GET /", "supported_nips")
	_, header := visitor{hub: h, accept: "text/html,*/*"}.expect(303, "GET /")
	equal(t, "where a browser goes", header.Get("Location"), "/console/")
}

func TestTheConsoleRefusesWhatItCannotSendOrShow(t *testing.T) {
	h := newHub(t, nil).up()
	owner := h.visitor()
	owner.reads(400, `POST /console/send {"channel": "nowhere", "text": "hi"}`, "no open channel")
	owner.reads(400, `POST /console/send {"channel": "general", "text": " "}`, "empty")
	owner.reads(400, `POST /console/send {"channel": "general", "thread": "x", "text": "hi"}`, "thread")
	owner.reads(413, `POST /console/send {"channel": "general", "text": "`+strings.Repeat("x", 70000)+`"}`,
		"message_bytes")
	for _, path := range []string{"chat/nowhere", "chat/general/abc", "work/abc", "approval/abc", "findings/abc", "abc"} {
		owner.reads(404, "GET /console/"+path, "This cannot be shown")
	}

	h.removeOwnersKey()
	owner.reads(403, sendStatus, "read-only", "NIP-07")
	owner.reads(200, "GET /console/chat/general", `data-signer=""`)
	equal(t, "posts", h.owner.sync("general").String(), "")
}

func TestACardOffersNoYesWithoutItsDiff(t *testing.T) {
	h := newHub(t, nil).up()
	owner := h.visitor()
	_, request := h.owner.request("!role update bouwer\nprompt: Be terse.")
	page := "GET /console/approval/" + request.tag("approval")
	owner.reads(200, page, "Be terse.", `data-command="!yes`)

	h.stop()
	must(t, os.RemoveAll(filepath.Join(h.dir, "mirrors")))
	must(t, os.RemoveAll(filepath.Join(h.dir, "handbook", ".git")))
	h.up()
	body, _ := owner.expect(200, page)
	contains(t, body, "The diff cannot be shown")
	lacks(t, body, `data-command="!yes`)
}

func TestAWaiverAndAPushShowTheirDiff(t *testing.T) {
	const workflow = ".github/workflows/ci.yml"
	small := byeAnd(workflow)
	c := crew{
		"scout":    briefing("trivial", &small),
		"executor": making(writeBye, write(workflow, "on: push\n"), handIn),
		"auditor":  making(rejection("It is curt.")),
	}
	h := newHub(t, c.script)
	h.listGreeter("auto", nil)
	owner := h.up().visitor()
	id := h.owner.say("general", dispatch)
	waiver := h.nth(id, "approval", 1)
	owner.reads(200, "GET /console/work", `data-command="!yes`)
	contains(t, owner.words("work", "waiting"),
		"will be waived for the commit", "+echo bye", "What failed:", "It is curt.")
	h.yes(waiver)
	// The post quotes only the guarded file.
	lacks(t, h.nth(id, "approval", 2).Content, "+echo bye")
	owner.reads(200, "GET /console/work", `data-command="!yes`)
	contains(t, owner.words("work", "waiting"), "will be pushed to shop", "+echo bye", "+on: push")
}

func TestTheConsolePagesThroughALongChannel(t *testing.T) {
	h := newHub(t, nil).up()
	for i := range 61 {
		h.owner.say("escalatie", fmt.Sprintf("note %d.", i))
	}
	h.owner.sync("escalatie")
	owner := h.visitor()
	latest, _ := owner.expect(200, "GET /console/chat/escalatie")
	earlier, _ := owner.expect(200, "GET /console/chat/escalatie"+regexp.MustCompile(`\?before=\d+`).FindString(latest))
	for i := range 61 {
		equal(t, fmt.Sprint("copies of note ", i), strings.Count(latest+earlier, fmt.Sprintf("note %d.", i)), 1)
	}
}

func TestTheConsoleSpellsOutWhatReordersAMessage(t *testing.T) {
	const text = "raw\u202e entity&#x2066; joined\u200d"
	h := newHub(t, always(text))
	h.up().owner.ask(text, "odin answer")
	h.visitor().reads(200, "GET /console/chat/general", "raw‹U+202E› entity‹U+2066› joined\u200d",
		"raw‹U+202E› entity&amp;#x2066; joined\u200d")
}

func TestSpendingAtUnknownPricesIsInTokens(t *testing.T) {
	h := newHub(t, nil)
	v := h.up().visitor()
	st, err := store.Open(t.Context(), h.dir, "")
	must(t, err)
	defer st.Close()
	spend := func(agent string, cost store.Cost) {
		must(t, st.Update(t.Context(), func(tx *store.Tx) error {
			tx.AddSpend(store.Entry{Stream: store.HubStream, Actor: agent}, "", cost)
			return nil
		}))
	}
	spend("odin", store.Cost{UnpricedTokens: 1000})
	spend("bouwer", store.Cost{UnpricedTokens: 3000})
	v.reads(200, "GET /console/spending", `value="4000.000000" max="5000000.000000"`, "5000000 tokens",
		`value="1000.000000" max="3000.000000"`, "<span>1000 tokens</span>")
	spend("odin", store.Cost{USD: 2})
	v.reads(200, "GET /console/spending", "of the daily cap of $25", `value="2.000000" max="2.000000"`,
		"3000 tokens at an unknown price")
}
