package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// shop returns a small Go repository in a folder of that name.
func shop(t testing.TB) string {
	dir := filepath.Join(t.TempDir(), "shop")
	must(t, os.Rename(testenv.Repo(t, testenv.Files{
		"go.mod": "module shop\n", "main.go": "package main\n\nfunc main() {}\n",
		".gitignore": ".env\n", ".env": "TOKEN=hunter2\n",
	}), dir))
	return dir
}

func TestASessionIsDetachedAndItsResultIsInLaterHistory(t *testing.T) {
	working, busy := newGate(), newGate()
	h := newHub(t, func(r request) reply {
		if inSession(r) {
			working.hold(r)
			return reply{Text: "!route #bouw\n1. Oaks.\n2. Ashes.", InputTokens: 100_000}
		}
		return busy.holding(askedAbout("ponder"), answers("trees", "!sessie research Which trees?\n\nI'll report back."))(r)
	}).up()
	id := h.owner.say("general", "find out about trees")
	session := h.owner.first("general", id, "receipt").tag("session")
	working.awaitCall(h)
	contains(t, h.lastCall().Prompt, "Which trees?")
	lacks(t, h.lastCall().Prompt, "report back")

	h.owner.ask("are you free?", "odin answer")
	contains(t, h.lastCall().Prompt, session+" running (research: Which trees?)")
	ponder := h.owner.say("general", "ponder")
	busy.awaitCall(h)
	working.open()
	result := h.owner.expect(id, "odin answer, receipt, odin result").last() // while odin is busy
	equal(t, "session", result.tag("session"), session)
	equal(t, "outcome", result.tag("outcome"), "done")
	contains(t, result.Content, "2. Ashes.", "s, $0.")
	busy.open()
	h.owner.expect(ponder, "odin answer")

	h.owner.ask("Expand the second point", "odin answer")
	contains(t, h.lastCall().Prompt, "odin (result):", "> 2. Ashes.")
	equal(t, "model calls", h.calls(), 5)
	equal(t, "a result's marker", h.owner.sync("bouw").String(), "")
}

func TestSessionsQueueAndStop(t *testing.T) {
	working := newGate()
	h := newHub(t, working.holding(inSession, answers()))
	guest := h.enrol("guest", config.Person)
	h.write("sessions.yml", "max_concurrent: 1\ntypes:\n  look: {starters: [owner, guest], identity: architect}\n")
	h.up()
	start := func(u *user, task string) (id string, receipt post) {
		id = u.say("general", "!session look "+task)
		return id, u.first("general", id, "receipt")
	}
	first, running := start(h.owner, "one")
	working.awaitCall(h)
	second, queued := start(guest, "two")
	third, _ := start(h.owner, "three")
	contains(t, queued.Content, "queued")
	contains(t, h.run("status"), "3 sessions", running.tag("session")+" running", queued.tag("session")+" queued")

	contains(t, h.owner.ask("!stop", "refusal").text(), "several sessions")
	contains(t, guest.ask("!stop "+running.tag("session"), "refusal").text(), "only the owner")
	guest.ask("!stop all", "receipt")
	equal(t, "outcome", guest.expect(second, "receipt, architect result").last().tag("outcome"), "stopped")
	equal(t, "model calls", h.calls(), 1)

	h.owner.ask("!stop "+running.tag("session"), "receipt")
	equal(t, "outcome", h.owner.expect(first, "receipt, architect result").last().tag("outcome"), "stopped")
	<-h.model.Requests()[0].Done
	working.open()
	contains(t, h.owner.expect(third, "receipt, architect result").text(), "report on: three")
	contains(t, h.owner.ask("!stop "+running.tag("session"), "refusal").text(), "already ended")
	contains(t, h.owner.ask("!stop 0000", "refusal").text(), "no session 0000")
}

func TestALongSessionShowsProgressAndTimesOut(t *testing.T) {
	h := newHub(t, newGate().holding(inSession, answers()))
	h.write("sessions.yml", "types:\n  slow: {starters: [owner], max_seconds: 3}\n")
	h.up()
	got := h.owner.outcome("general", h.owner.say("general", "!sessie slow think"))
	if progress := got.ofKind("progress"); len(progress) < 1 || len(progress) > 2 {
		t.Errorf("got %s", got)
	}
	equal(t, "outcome", got.last().tag("outcome"), "failed")
	equal(t, "rings", got.last().tag("p"), h.owner.id.Key.Public())
	contains(t, got.last().Content, "timed out after 3s", "max_seconds")
}

func TestASessionsFoldersAndTools(t *testing.T) {
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/search" {
			fmt.Fprintf(w, `{"results": [{"title": "All about %s", "url": "https://example.com/", "content": "Tall."}]}`,
				r.FormValue("q"))
			return
		}
		fmt.Fprint(w, "<html><body><h1>Oaks</h1><script>hidden()</script></body></html>")
	}))
	defer web.Close()
	var calls []string
	h := newHub(t, func(r request) reply { return calling(calls...)(r) })
	extra := t.TempDir()
	testenv.Write(t, extra, testenv.Files{"more.txt": "more notes"})
	h.write("../notes.txt", "my notes")
	h.write("config.yml", "listen: "+h.addr+"\nsearch_url: "+web.URL+"\nfetch_allow: ["+web.Listener.Addr().String()+"]\n"+
		"providers:\n"+provider("local", "openai", h.model.URL+"/v1"))
	h.write("sessions.yml", "types:\n"+
		"  notes: {starters: [owner], workdir: .., also_reads: ["+extra+"], "+
		"tools: [Read, WebFetch, WebSearch, Write, Bash]}\n"+
		"  keys: {starters: [owner], workdir: keys}\n  gone: {starters: [owner], workdir: ../gone}\n")
	h.run("repo", "add", shop(t))
	h.up()

	calls = []string{"Read", `{"file_path": "notes.txt"}`, "Read", `{"file_path": "` + extra + `/more.txt"}`,
		"Read", `{"file_path": "home/keys/odin"}`, "Read", `{"file_path": "home/state.db"}`,
		"WebFetch", `{"url": "` + web.URL + `"}`, "WebSearch", `{"query": "oaks"}`}
	text := h.owner.ask("!sessie notes look", "receipt, odin result").text()
	contains(t, text, "my notes", "more notes", "Oaks", "All about oaks", "tokens at an unknown price")
	lacks(t, text, "redacted", "SQLite", "<h1>", "hidden()")
	equal(t, "tools", strings.Join(h.lastCall().Tools, " "), "Read WebFetch WebSearch ReportFinding")

	calls = []string{"Read", `{"file_path": "odin"}`, "Grep", `{"pattern": "."}`}
	lacks(t, h.owner.ask("!sessie keys look", "receipt, odin result").text(), "redacted")

	calls = []string{"Grep", `{"pattern": "func main|hunter2"}`}
	text = h.owner.ask("!sessie shop look", "receipt, odin result").text()
	contains(t, text, "main.go")
	lacks(t, text, "hunter2")
	left, err := os.ReadDir(filepath.Join(h.dir, "work"))
	must(t, err)
	equal(t, "checkouts left", len(left), 0)

	contains(t, h.owner.ask("!sessie gone look", "refusal").text(), "workdir of gone is missing")
	contains(t, h.owner.ask("!sessie nope look", "refusal").text(), `no session type "nope"`, "notes, shop")
}

func TestRepoAddAndTheReadShell(t *testing.T) {
	h := newHub(t, nil).up()
	repo := shop(t)
	contains(t, h.owner.ask("!read log shop", "refusal").text(), "repo add")
	contains(t, h.owner.ask("!repo add "+repo, "result, result").text(), "Listed shop", "go test ./...")
	testenv.Commit(t, repo, "Add a cart", testenv.Files{"openspec/changes/add-cart/proposal.md": "# Cart\n"})

	contains(t, h.owner.ask("!read log shop", "result").text(), "Add a cart")
	contains(t, h.owner.ask("!read changes shop", "result").text(), "add-cart")
	contains(t, h.owner.ask("!read log acme/shop", "refusal").text(), "acme/shop")
	contains(t, h.run("read", "branches", "shop", "--json"), `"main`)
	equal(t, "outcome", h.owner.ask("!repo add "+filepath.Join(repo, "nowhere"), "result").last().tag("outcome"), "failed")

	must(t, os.RemoveAll(repo))
	equal(t, "outcome", h.owner.ask("!read log shop", "result").last().tag("outcome"), "failed")
}
