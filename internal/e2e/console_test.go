package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/relay"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// signedByOwner returns the message with exactly this text, as the relay has it.
func (h *hub) signedByOwner(text string) post {
	h.t.Helper()
	match := func(p post) bool { return p.Content == text && p.PubKey == h.owner.id.Key.Public() && p.Kind == 9 }
	return h.owner.await("general", text, match).where(match)[0]
}

// removeOwnersKey removes the temporary HOME, which holds nothing else.
func (h *hub) removeOwnersKey() {
	must(h.t, os.RemoveAll(strings.TrimPrefix(h.env[1], "HOME=")))
}

var findingID = regexp.MustCompile(`f-[0-9a-f]+`)

func TestTheConsoleChatsStopsASessionAndReviewsFindings(t *testing.T) {
	turn, session := newGate(), newGate()
	greeting := answers("hello", "Good **morning**.")
	h := newHub(t, session.holding(inSession, turn.holding(askedAbout("hello"), greeting))).up()
	b := h.browse().enter()

	b.say("hello")
	b.see(".typing", "odin is typing")
	b.press("a draft")
	turn.open()
	b.see(".answer strong", "morning")
	equal(t, "what was typed meanwhile", b.eval("document.activeElement.value"), "a draft")
	root := h.signedByOwner("hello").ID

	b.use("#m-" + root + " .tools a")
	b.see(".bar", "Thread")
	b.say("!nonsense")
	b.see(".message.refusal", "!help")
	equal(t, "the thread", h.signedByOwner("!nonsense").tag("e"), root)
	b.focus("#composer:not([aria-busy]) textarea")
	b.press("!ses")
	b.see("#hints", "!sessie <type> <task…>")
	b.see("#hints", "research")
	b.press("\tresearch tides\r")
	id := h.owner.first("general", h.signedByOwner("!sessie research tides").ID, "receipt").tag("session")
	b.see(".message.receipt", "Session "+id+" · running")
	session.awaitCall(h)

	b.visit("work")
	b.use("#stop-" + id + " button")
	b.see("#toast", "Stopping "+id)
	b.see("#ended #s-"+id, "stopped")
	h.signedByOwner("!stop " + id)
	session.open()
	b.use("#resume-" + id + " button")
	b.see("#ended", "done")
	b.visit("why/" + id)
	b.see(".chain", "!sessie research tides")
	b.visit("spending")
	b.see("#agents", "odin")

	m := startMission(h)
	testenv.Write(t, filepath.Dir(h.dir), testenv.Files{"auth.go": "package auth\n"})
	finding := func(worker, value string) string {
		return findingID.FindString(m.do("report", "--worker", worker, "--summary", attack,
			"--claim-key", "cause", "--claim-value", value, "--evidence", "file:auth.go"))
	}
	right := finding("api", "token")
	b.visit("findings")
	b.use("#mission-m a")
	b.see("#section-pending", right)
	wrong := finding("ui", "cookie") // by another process, and still live
	b.see("#conflicts", wrong)
	b.see("#"+right, "cannot be accepted: it is in an open conflict")
	b.use("#reject-" + wrong + " button")
	b.see("#section-rejected", wrong)
	b.use("#accept-" + right + " button")
	b.see("#section-accepted", "promoted")
	b.unharmed()

	h.run("console", "--revoke")
	b.see(".door", "ratatoskr console")
}

// attack is markup and script that would leave a mark, were it not text.
const attack = `<img src=x onerror=window.ran=1><script>window.ran=1</script>`

// unharmed looks for the markup itself, because the policy alone would stop the script.
func (b *browser) unharmed() {
	b.t.Helper()
	equal(b.t, "the script's mark", b.eval("window.ran"), "undefined")
	equal(b.t, "injected elements",
		b.eval(`[...document.querySelectorAll("main :is(img, script, [onerror], a[href^='javascript' i])")]`+
			`.map((e) => e.outerHTML)`), "")
	equal(b.t, "faults on the page", b.eval("faults.join()"), "")
	lacks(b.t, b.eval("document.documentElement.outerHTML"), modelKey)
}

func TestTheConsoleApprovesADiffAndRunsNoScript(t *testing.T) {
	long := "echo bye\n# " + attack + "\n" +
		strings.Repeat("# a line that makes the diff longer than a post shows\n", 200) + "# the last line\n"
	small := byeAnd()
	small.Todos[0].Title += " " + attack
	c := crew{
		"chat":     always(attack + "\n\n[click](javascript:window.ran=1) ![pixel](http://127.0.0.1/x.png)"),
		"scout":    briefing("trivial", &small),
		"executor": making(bash("echo "+modelKey+" '"+attack+"'"), write("bye.sh", long), handIn),
	}
	h := newHub(t, c.script)
	o := h.listGreeter("approve", nil)
	testenv.Write(t, h.dir, testenv.Files{
		"handbook/docs/agents/<img src=x onerror=window.ran=1>.md": h.read("handbook/docs/agents/bouwer.md"),
	})
	b := h.up().browse().enter()

	h.owner.ask(attack, "odin answer")
	b.see(".answer", attack)
	h.owner.ask("!role\n"+strings.Replace(scribeSpec, "name: scribe", "name: <img src=x onerror=window.ran=1>", 1),
		"refusal")
	b.see(".message.refusal", "<img src=x")
	spec := strings.Replace(scribeSpec, "Keeps the minutes.", "Keeps "+attack, 1)
	h.owner.outcome("general", h.owner.say("general", "!role\n"+spec))
	id, request := h.owner.request(dispatch)
	code, session := request.tag("approval"), request.tag("session")
	lacks(t, request.Content, "the last line")
	b.see(".request .diff", "+# the last line")
	b.see(".request .diff", attack)
	b.see(".request .action", "will be merged into main of shop.")
	action := b.eval(`document.querySelector(".action").innerText`)
	b.unharmed()

	o.untouched()
	b.use("#yes-" + code + " button")
	h.result(id, 1, "done")
	h.signedByOwner("!yes " + code)
	contains(t, action, o.git("rev-parse", "main"))
	b.see(".message.result.done", "Merged into main")
	b.see(".request", "approved")
	h.run("audit")

	b.visit("work/" + session)
	b.see(".waves .done", attack)
	b.see("#gates", "regression")
	b.see("#changes", attack)
	b.unharmed()
	b.use("#transcripts a[href*=todo]")
	b.see(".transcript", "[redacted] "+attack)
	b.unharmed()
	b.visit("fleet")
	b.see("#agent-scribe", attack)
	b.see("#refused", "<img src=x")
	b.unharmed()
}

func TestTheConsoleSignsWithAnExtension(t *testing.T) {
	for _, where := range []string{"embedded", "outside"} {
		t.Run(where, func(t *testing.T) {
			h := newHub(t, always("Heard."))
			if where == "outside" {
				settings := h.read("config.yml")
				h.useOutsideRelay()
				h.write("config.yml", settings+"relay: "+h.url+"\n") // the link before it is for the hub alone
			}
			h.removeOwnersKey()
			b := h.up().browse().enter()
			_, request := h.owner.request("!close channel review")
			b.see(".request", "Your approval is needed")
			b.see(".banner", "Read-only")
			equal(t, "forms on show", b.eval(`[...document.forms].some((form) => form.checkVisibility())`), "false")

			var key atomic.Value
			key.Store(relay.NewKey())
			b.extend(func() relay.Key { return key.Load().(relay.Key) })
			b.visit("chat/general")
			b.say("hello")
			b.see("#outbox", "not the owner's")
			key.Store(h.owner.id.Key)
			b.use("#outbox button")
			b.see(".answer", "Heard.")
			h.signedByOwner("hello")

			b.focus(".request input")
			b.press("we need it\r")
			b.see(".request", "denied")
			h.signedByOwner("!no " + request.tag("approval") + " we need it")
			b.unharmed()
		})
	}
}
