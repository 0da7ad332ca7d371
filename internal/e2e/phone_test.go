package e2e

import (
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/ratatoskr/ratatoskr/internal/pipeline/plan"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// behindCaddy puts a real proxy with TLS before the hub, as the manual has it.
func (h *hub) behindCaddy() {
	addr, folder := freeAddr(h.t), h.t.TempDir()
	testenv.Write(h.t, folder, testenv.Files{"Caddyfile": fmt.Sprintf(
		"{\nadmin off\nauto_https disable_redirects\nskip_install_trust\nstorage file_system %s\n}\n"+
			"https://%s {\nbind 127.0.0.1\ntls internal\nreverse_proxy %s\n}\n",
		folder, addr, h.addr)})
	h.server(func() bool {
		conn, err := tls.Dial("tcp", addr, &tls.Config{InsecureSkipVerify: true})
		return err == nil && conn.Close() == nil
	}, "caddy", "run", "--config", filepath.Join(folder, "Caddyfile"))
	h.add("config.yml", "public_url: https://"+addr+"\n")
}

const shopPage = `<!doctype html>
<body style="margin: 0; font: 28px sans-serif; text-align: center; background: #fff6ec">
<h1>Acorn shop</h1>
<button style="font: inherit; padding: 12px 40px; background: %s">%s</button>
`

func shopWith(colour, label string) string { return fmt.Sprintf(shopPage, colour, label) }

func TestFromAScreenshotOnAPhoneToAMerge(t *testing.T) {
	shot := picture(40)
	photograph := `chromium --headless --no-sandbox --disable-gpu --disable-background-networking --window-size=480,360 ` +
		`--screenshot="$RATATOSKR_EVIDENCE/shop.png" index.html`
	green := plan.Plan{Summary: "Make the button green.", QA: []string{photograph}, Todos: []plan.Todo{{
		ID: "button", Title: "Colour the button", Instructions: "Make it green.",
		Files: []string{"index.html"}, Checks: []string{"grep -q green index.html"},
	}}}
	brief := toolCall("SubmitBrief", map[string]any{
		"size": "trivial", "goal": "Make the shop's button green", "criteria": []string{"It is green"}, "plan": green,
	})
	h := newHub(t, crew{
		"chat": answers("grey", "!dispatch shop Make the button green\n\nIt is in index.html; I have asked for a build.",
			"", "It has merged."),
		"scout": askingOnce("In which language is the label?", making(brief)),
		"executor": when("On index.html:4", making(write("index.html", shopWith("lightgreen", "Koop nu")), handIn),
			making(write("index.html", shopWith("lightgreen", "Koop")), handIn)),
	}.script)
	h.extendPath(filepath.Dir(installed(t, "chromium")))
	// Chromium makes a socket in TMPDIR, and the test's own folder has too long a path for a socket.
	h.env = append(h.env, "TMPDIR="+os.TempDir())
	o := h.listGreeter("approve, dispatch: allow", testenv.Files{"index.html": shopWith("lightgrey", "Buy")})
	service := h.pushService()
	h.behindCaddy()
	b := h.up().browse().phone(390, 844).enter()
	contains(t, b.eval("location.protocol"), "https")

	// Chromium's own push service is out of reach, so the page gets the test's address. The worker is the real one.
	b.onEachPage("PushManager.prototype.subscribe = async () => (" + service.subscription() + ")")
	b.command("Browser.grantPermissions", `{"permissions": ["notifications"]}`)
	b.visit("notifications")
	b.tap("#subscribe")
	b.see("#device", "Notifications are on")
	contains(t, b.command("Page.getAppManifest", "{}"), `"errors":[]`, "standalone")
	b.picture("notifications")
	follow := func(title string) {
		t.Helper()
		notification := service.next()
		contains(t, notification.Title, title)
		b.command("ServiceWorker.enable", "{}")
		// Chromium forgets a notification if it is asked for the list while it puts that one up, so the push is repeated.
		eventually(t, "the notification", func() bool {
			b.command("ServiceWorker.deliverPushMessage",
				fmt.Sprintf(`{"origin": %q, "registrationId": "0", "data": %q}`, b.eval("location.origin"), notification.JSON))
			b.rest()
			return strings.Contains(b.command("Runtime.evaluate", `{"awaitPromise": true, "expression":
				"navigator.serviceWorker.ready.then((r) => r.getNotifications())`+
				`.then((all) => all.map((n) => n.data + ' ' + n.actions.length).join())"}`),
				notification.Path+" 0")
		})
		b.visit(strings.TrimPrefix(notification.Path, "/console/"))
	}

	b.visit("chat/general")
	b.eval(fmt.Sprintf(`(() => {
		const clipboardData = new DataTransfer();
		clipboardData.items.add(new File([Uint8Array.from(atob(%q), (c) => c.charCodeAt(0))], `+
		`"screenshot.png", {type: "image/png"}));
		document.getElementById("text").dispatchEvent(new ClipboardEvent("paste", {clipboardData, bubbles: true}));
	})()`, base64.StdEncoding.EncodeToString([]byte(shot))))
	b.focus("#text")
	b.press("This button is too grey")
	b.tap("#composer .primary")
	b.until("the picture", `document.querySelector(".message .picture img")?.naturalWidth === 40`)

	follow("Question")
	b.picture("question")
	b.tap(".options form:last-child button")
	follow("Approval needed")
	contains(t, h.runsOf("executor")[0].Prompt, "Answer: Dutch")
	equal(t, "the executor sees the screenshot", sees(h.runsOf("executor")[0], shot), true)
	b.see(".request > header > :first-child", "Proof: unproven")
	b.see(".diff summary", "1 untested hunk")
	b.see(".add.untested .keyword", "button")
	b.until("before and after", `new Set([...document.querySelectorAll(".views img")]`+
		`.filter((i) => i.naturalWidth === 480).map((i) => i.src)).size === 2`)
	o.untouched()

	b.tap(`.add[data-line="4"]`)
	b.focus("#comment textarea")
	b.press("Say when.")
	b.picture("comment")
	b.tap("#comment button")
	b.visit(strings.TrimPrefix(b.eval("location.pathname"), "/console/"))
	b.see(".reasoned button", "Send back with 1 comment")
	b.picture("request")
	b.tap(".reasoned button")
	follow("Approval needed")
	contains(t, h.runsOf("executor")[1].Prompt, "On index.html:4, which reads:", "Koop</button>", "Say when.")
	b.see(".diff", "Koop nu")
	b.picture("review")
	b.tap("[id^=yes] button")
	b.see(".request", "approved")
	h.owner.hear("general", "Merged into main")
	contains(t, o.git("show", "main:index.html"), "Koop nu")
	h.run("audit")

	b.tap(".request footer a:last-child")
	b.see("#plan", "Rework")
	b.picture("session")
	transcript := b.eval(`document.querySelector("a[href*='/transcript/']").pathname`)
	merged := h.owner.hear("general", "Merged into main")
	startMission(h, "--repo", "shop")
	for _, colour := range []string{"green", "red"} {
		h.run("coordinate", "report", "--mission", "m", "--worker", "api", "--summary", "The button is "+colour,
			"--claim-key", "button.colour", "--claim-value", colour)
	}
	b.phone(320, 568)
	for name, path := range map[string]string{
		"chat": "chat/general", "work": "work", "search": "search?q=green", "fleet": "fleet", "spending": "spending",
		"findings": "findings", "mission": "findings/m", "transcript": strings.TrimPrefix(transcript, "/console/"),
		"why": "why/" + merged.tag("session"), "raw": "message/" + merged.ID + "/raw",
	} {
		b.visit(path)
		b.picture(name)
		lacks(t, b.eval("document.body.innerText"), "This cannot be shown")
		equal(t, "what sticks out of "+path, b.eval(`[...document.querySelectorAll(
				"aside a, #leave, .content > header > *, .card, form button, main > *")]
			.filter((e) => e.checkVisibility() && e.getBoundingClientRect().right > 320).map((e) => e.outerHTML)`), "")
	}
	b.visit("chat/general")
	equal(t, "times under Reply", b.eval(`[...document.querySelectorAll(".content > header")].filter((header) => {
		const [a, b] = ["time", ".tools"].map((part) => header.querySelector(part).getBoundingClientRect());
		return a.right > b.left && a.bottom > b.top + 1;
	}).length`), "0")
	equal(t, "channels out of sight",
		b.eval(`(({scrollHeight, clientHeight}) => scrollHeight - clientHeight)(document.querySelector(".channels"))`), "0")
}

// said returns all that a channel holds by now, people's messages too.
func (h *hub) said(channel string) posts {
	id := h.owner.say(channel, "!help")
	return h.owner.await(channel, "help", func(p post) bool { return p.follows(id) })
}

func TestAPressCountsOnceAndOnlyOnAButtonThatStoodStill(t *testing.T) {
	t.Parallel()
	t.Run("phone", func(t *testing.T) { pressTwice(t, 390) })
	t.Run("desktop", func(t *testing.T) { pressTwice(t, 1200) })
}

func TestAButtonThatTheBrowserHasScrolledTakesNoPress(t *testing.T) {
	h := newHub(t, wordCrew().script)
	h.listGreeter("approve", nil)
	_, first := h.up().owner.request("!dispatch shop Say a")
	_, second := h.owner.request("!dispatch shop Say b")
	b := h.browse().phone(390, 844).enter()
	b.visit("work")
	b.eval(`document.getElementById("page").scrollTop = 1e6`)
	b.rest()
	// The page presses for the owner, at the moment when the last card goes and the browser scrolls back.
	b.eval(fmt.Sprintf(`new MutationObserver((_, observer) => {
		if (document.getElementById("yes-%s")) return;
		observer.disconnect();
		document.querySelector("#yes-%s button").dispatchEvent(`+
		`new MouseEvent("click", {detail: 1, bubbles: true, cancelable: true}));
	}).observe(document.body, {childList: true, subtree: true})`, second.tag("approval"), first.tag("approval")))
	h.owner.say("general", "!no "+second.tag("approval"))
	b.see("#toast", "did not count")
	lacks(t, h.said("general").text(), "Approved")
}

func pressTwice(t *testing.T, width int) {
	h := newHub(t, wordCrew().script)
	h.listGreeter("approve", nil)
	_, first := h.up().owner.request("!dispatch shop Say a")
	_, second := h.owner.request("!dispatch shop Say b")
	b := h.browse().phone(width, 844).enter()
	yes := func(request post) string { return "#yes-" + request.tag("approval") + " button" }
	said := func() string {
		return h.said("general").where(func(p post) bool { return strings.HasPrefix(p.Content, "!yes") }).text()
	}
	// move scrolls a button to a height.
	move := func(request post, y float64) {
		b.eval(fmt.Sprintf(`document.getElementById("log").scrollTop += `+
			`document.querySelector(%q).getBoundingClientRect().top + 20 - %f`, yes(request), y))
	}

	x, y := b.aim(yes(second))
	move(first, y)
	b.rest()
	b.click(x, y, 1)
	move(second, y) // as the chat's jump to its end did
	b.click(x, y, 2)
	b.click(x, y, 1) // a phone does not always count taps
	b.see(".request.approved", first.tag("approval"))
	lacks(t, b.eval(`document.getElementById("toast").innerText`), "did not count")
	h.result(first.tag("cause"), 1, "done")
	equal(t, "answers", strings.TrimSpace(said()), "!yes "+first.tag("approval"))

	x, y = b.aim(yes(second))
	b.eval(fmt.Sprintf(`document.querySelector(%q).closest("footer").style.translate = "0 -60px"`, yes(second)))
	b.click(x, y-60, 1)
	b.see("#toast", "did not count")
	equal(t, "answers", strings.TrimSpace(said()), "!yes "+first.tag("approval"))
	b.tap(yes(second))
	h.result(second.tag("cause"), 1, "done")
}

func TestAMessageWhoseReplyIsLostArrivesOnceAndNothingTypedIsLost(t *testing.T) {
	h := newHub(t, always("Heard.")).up()
	var dropsRequests, dropsReplies, offline atomic.Bool
	slow := make(chan struct{})
	proxy := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL = &url.URL{Scheme: "http", Host: h.addr, Path: r.In.URL.Path}
	}}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sends := r.URL.Path == "/console/send"
		if sends {
			<-slow
		}
		switch {
		case sends && dropsReplies.Load():
			proxy.ServeHTTP(httptest.NewRecorder(), r)
			offline.Store(true)
			fallthrough
		case sends && dropsRequests.Load(), r.Method == http.MethodPost && offline.Load():
			http.Error(w, "The line was cut.", http.StatusBadGateway)
		default:
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(front.Close)
	h.add("config.yml", "public_url: "+front.URL+"\n")
	b := h.browse().enter()
	copies := func(text string) int {
		return len(h.said("general").where(func(p post) bool { return p.Content == text }))
	}

	b.say("one")
	b.say("two")
	b.press("a draft")
	close(slow)
	h.signedByOwner("two")
	equal(t, "the box", b.eval(`document.getElementById("text").value`), "a draft")

	dropsReplies.Store(true)
	b.press("\r")
	b.see("#outbox", "The line was cut")
	b.use("#outbox button:last-child")
	b.see("#outbox", "It may have arrived")
	dropsReplies.Store(false)
	offline.Store(false)
	b.use("#outbox button")
	b.until("an empty outbox", `!document.getElementById("outbox").children.length`)

	dropsRequests.Store(true)
	b.say("lost")
	b.see("#outbox", "The line was cut")
	dropsRequests.Store(false)
	b.visit("chat/general")
	b.see("#outbox", "lost")
	equal(t, "copies before it is sent again", copies("lost"), 0)
	b.use("#outbox button")
	h.signedByOwner("lost")
	equal(t, "copies", fmt.Sprint(copies("one"), copies("two"), copies("a draft"), copies("lost")), "1 1 1 1")
	equal(t, "the box", b.eval(`document.getElementById("text").value`), "")
}

func TestTheChatShowsAnAnswerAsItIsWrittenAndLosesNoCharacter(t *testing.T) {
	const typed = "2*3*4 in __init__.py, src/*.go and lib/*.go, C:\\Users\\me\\.ssh, 5~10 or 20~30\n" +
		"\tif x:\n        y\n7. seven\n3. three &amp; https://a.example/b_c_."
	written := make(chan struct{})
	h := newHub(t, func(r request) reply {
		if strings.Contains(asked(r), "slowly") {
			return reply{Text: "!route #bouw\n\nSo 2*3*4 far " + modelKey + " " + modelKey[:12], Unfinished: written}
		}
		return reply{Text: "ok"}
	}).up()
	b := h.browse().enter()
	id := h.owner.say("general", typed+" slowly")
	b.see(".writing", "far [redacted]")
	lacks(t, b.eval(`document.querySelector(".writing").innerText`), "!route", modelKey[:12])
	equal(t, "what was typed", b.eval(`document.querySelector("#m-`+id+` .typed").textContent`), typed+" slowly")
	close(written)
	answer := h.owner.first("general", id, "answer")
	b.until("the draft to give way", `!document.querySelector(".writing") && document.querySelector(".answer") !== null`)

	b.see(`.channels a[href$=bouw] .unread`, "1")
	b.use(".receipt .chips a")
	b.see(".route:target", "2*3*4 in __init__.py")
	equal(t, "unread marks", b.eval(`document.querySelectorAll(".unread").length`), "0")
	b.use(".route .chips a")
	b.see(":target", "slowly")
	b.use("#m-" + answer.ID + " a[href$=raw]")
	b.see("pre", "So 2*3*4 far")

	b.visit("search")
	b.focus("#search input")
	b.press("seven slow\r")
	b.use("#found-messages li:last-child a")
	b.see("#m-"+id+":target", "slowly")
}

func TestFilesArePickedOrDroppedAndAPhotoIsScaledDown(t *testing.T) {
	h := newHub(t, always("Seen.")).up()
	b := h.browse().enter()
	path := filepath.Join(t.TempDir(), "wide.png")
	must(t, os.WriteFile(path, []byte(picture(9000)), 0o600))
	b.do(chromedp.SetUploadFiles("#pick", []string{path}))
	b.eval(`(() => {
		const dataTransfer = new DataTransfer();
		dataTransfer.items.add(new File(["a log line"], "log.txt"));
		dataTransfer.items.add(new File([new Uint8Array(11 << 20)], "large.bin"));
		dispatchEvent(new DragEvent("drop", {dataTransfer}));
	})()`)
	b.see("#toast", "at most 10 MiB")
	b.until("two files", `document.querySelectorAll("#attached button").length === 2`)
	b.visit("chat/general")
	b.see("#attached", "log.txt")
	b.say("")
	b.see(".answer", "Seen.")
	contains(t, h.lastCall().Prompt, `"wide.png", from owner, is picture 1`, "> a log line")
}

func TestAPlanIsAGraphAndItsRequestsAreApprovedTogether(t *testing.T) {
	h := newHub(t, wordCrew().script)
	o := h.listGreeter("approve", nil)
	id := h.up().owner.say("general", "!plan Words\n1. !dispatch shop Say a\n2. !dispatch shop Say b\n"+
		"3. after 1, 2: !dispatch shop Say c with a b")
	codes := codesOf(h.gathered(1, 3))
	b := h.browse().phone(390, 844).enter()
	b.visit("work/" + h.nth(id, "receipt", 1).tag("session"))
	b.see("#step-3", "after 1, 2")
	equal(t, "arcs", b.eval(`document.querySelectorAll("#graph path").length`), "2")
	for _, code := range codes {
		b.see("#together", code)
	}
	b.picture("plan")
	b.tap("#together button")
	h.owner.hear("general", "Words is done")
	contains(t, o.git("ls-tree", "--name-only", "main"), "a.sh", "b.sh", "c.sh")

	b.visit("search?q=" + o.git("rev-parse", "--short", "main"))
	b.use("#found-commits a")
	b.see(".chain", "!plan Words")
	b.visit("search?q=goodbye")
	b.see("#found-commits", "Say goodbye")
	b.visit("search?q=WORDS")
	b.see("#found-sessions", "plan of 3 steps")
}

func TestALinkFromElsewhereLetsASignedInBrowserIn(t *testing.T) {
	h := newHub(t, nil).up()
	link := h.consoleLink()
	b := h.browse()
	for range 2 { // the second time it is used up
		b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(link))
		b.use("#enter button")
		b.see(".bar", "general")
	}
	b.do(chromedp.Navigate("data:text/html,<a href='http://" + h.addr + "/console/work'>A notification</a>"))
	b.use("a")
	b.see("h1", "Work")

	b.eval("localStorage.clear()")
	b.use("#leave")
	b.see(".door", "ratatoskr console")
	b.focus("#pasted")
	b.command("Input.insertText", fmt.Sprintf(`{"text": %q}`, h.consoleLink()))
	b.use("#enter button")
	b.see("h1", "Work")
}
