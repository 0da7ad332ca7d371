package e2e

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/nbd-wtf/go-nostr"

	_ "github.com/ratatoskr/ratatoskr/internal/console" // for the test cache
	"github.com/ratatoskr/ratatoskr/internal/relay"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// browser is a headless Chromium that can reach nothing but this machine.
type browser struct {
	*hub
	ctx context.Context
}

func (h *hub) browse() *browser {
	testenv.Long(h.t)
	h.t.Helper()
	path := installed(h.t, "chromium")
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1200, 800),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("ignore-certificate-errors", true), // a test's proxy makes its own
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),   // as root it does not start with one
		chromedp.StartTimeout(patience))
	ctx, cancel := context.WithTimeout(context.Background(), 3*patience)
	h.t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	h.t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	h.t.Cleanup(cancel)
	b := &browser{h, ctx}
	// An empty list also shows that the pages keep to their own policy.
	b.onEachPage(`window.faults = [];
		addEventListener("securitypolicyviolation", (e) => faults.push(e.violatedDirective + " " + e.blockedURI));
		addEventListener("error", (e) => faults.push(e.message));`)
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	must(b.t, chromedp.Do(b.ctx, steps...))
}

func (b *browser) onEachPage(script string) {
	_, err := chromedp.Call(b.ctx, page.AddScriptToEvaluateOnNewDocument,
		page.AddScriptToEvaluateOnNewDocumentParams{Source: script})
	must(b.t, err)
}

// extend gives each page a NIP-07 signer, which holds the key that it is told to.
func (b *browser) extend(key func() relay.Key) {
	b.do(chromedp.ExposeFunc("sign", func(_ context.Context, text string) (string, error) {
		var ev nostr.Event
		err := ev.UnmarshalJSON([]byte(text))
		if err == nil {
			err = key().Sign(&ev)
		}
		return ev.String(), err
	}))
	b.onEachPage(`window.nostr = {signEvent: async (event) => JSON.parse(await sign(JSON.stringify(event)))}`)
}

func (h *hub) consoleLink(flags ...string) string {
	h.t.Helper()
	return regexp.MustCompile(`http\S+`).FindString(h.run(append([]string{"console"}, flags...)...))
}

// enter opens a new link, by keyboard.
func (b *browser) enter() *browser {
	b.t.Helper()
	b.do(chromedp.Navigate(b.consoleLink()))
	b.see("#enter", "Open the console")
	b.press("\r")
	b.see(".channels [aria-current]", "general")
	return b
}

func (b *browser) visit(path string) {
	b.t.Helper()
	equal(b.t, "faults on the page", b.eval("faults.join()"), "")
	b.do(chromedp.Navigate(b.config().WebURL() + "/console/" + path))
}

func (b *browser) eval(expression string) string {
	b.t.Helper()
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	must(b.t, err)
	return result
}

// see waits until what a selector shows, on a page that has loaded, holds text.
func (b *browser) see(selector, text string) {
	b.t.Helper()
	shown := chromedp.Evaluate[string](fmt.Sprintf(`document.readyState !== "complete" ? "" :
		[...document.querySelectorAll(%q)].filter((e) => e.checkVisibility()).map((e) => e.innerText).join("\n")`, selector))
	seen := false
	defer func() {
		if !seen {
			b.t.Logf("the page shows:\n%s", b.eval("document.body.innerText"))
		}
	}()
	eventually(b.t, fmt.Sprintf("%q in %s", text, selector), func() bool {
		got, err := chromedp.Run(b.ctx, shown) // the call fails while one page gives way to the next
		return err == nil && strings.Contains(got, text)
	})
	seen = true
}

// press sends a key's character with its keydown, as a keyboard does, so that a
// page can prevent it. chromedp.KeyEvent sends the two apart.
func (b *browser) press(keys string) {
	b.t.Helper()
	for _, r := range keys {
		key := kb.Keys[r]
		event := input.DispatchKeyEventParams{Type: input.DispatchKeyEventTypeKeyDown, Key: key.Key, Text: key.Text}
		_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, event)
		must(b.t, err)
	}
}

// focus puts the keyboard on an element, once that is shown.
func (b *browser) focus(selector string) {
	b.t.Helper()
	b.until(selector+" to take the focus", fmt.Sprintf(`document.readyState === "complete" &&
		(document.querySelector(%q)?.focus(), document.activeElement.matches(%[1]q))`, selector))
}

// use works a button or a link by keyboard.
func (b *browser) use(selector string) {
	b.t.Helper()
	b.focus(selector)
	b.press("\r")
}

func (b *browser) say(text string) {
	b.t.Helper()
	b.focus("#composer:not([aria-busy]) textarea")
	b.press(text + "\r")
}

// command sends one of the browser's protocol, and returns the result. Both are JSON.
func (b *browser) command(method, params string) string {
	b.t.Helper()
	command := cdp.Command[json.RawMessage, json.RawMessage]{Method: method}
	result, err := chromedp.Call(b.ctx, command, json.RawMessage(params))
	must(b.t, err)
	return string(result)
}

func (b *browser) phone(width, height int) *browser {
	b.command("Emulation.setDeviceMetricsOverride",
		fmt.Sprintf(`{"width": %d, "height": %d, "deviceScaleFactor": 1, "mobile": true}`, width, height))
	b.command("Emulation.setTouchEmulationEnabled", `{"enabled": true}`)
	return b
}

// until waits for an expression to be true.
func (b *browser) until(what, expression string) {
	b.t.Helper()
	eventually(b.t, what, func() bool {
		// The evaluation fails between two pages.
		holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+expression+")"))
		return err == nil && holds
	})
}

// rest lets the page stand for as long as a person needs to see it.
func (*browser) rest() { time.Sleep(time.Second) }

// aim scrolls to an element, and returns its middle once that has come to rest.
func (b *browser) aim(selector string) (x, y float64) {
	b.t.Helper()
	b.until(selector, fmt.Sprintf(`document.querySelector(%q)?.checkVisibility()`, selector))
	middle := fmt.Sprintf(`((r) => (r.x + r.width / 2) + " " + (r.y + r.height / 2))`+
		`(document.querySelector(%q).getBoundingClientRect())`, selector)
	for {
		b.eval(fmt.Sprintf(`document.querySelector(%q).scrollIntoView({block: "center"})`, selector))
		before := b.eval(middle)
		b.rest()
		if b.eval(middle) == before {
			_, err := fmt.Sscan(before, &x, &y)
			must(b.t, err)
			return x, y
		}
	}
}

// click is the nth of a series.
func (b *browser) click(x, y float64, n int) {
	b.t.Helper()
	for _, kind := range []string{"mousePressed", "mouseReleased"} {
		b.command("Input.dispatchMouseEvent",
			fmt.Sprintf(`{"type": %q, "x": %f, "y": %f, "button": "left", "clickCount": %d}`, kind, x, y, n))
	}
}

// tap presses again if the page says that a press has not counted, as a person would.
func (b *browser) tap(selector string) {
	b.t.Helper()
	for range 5 {
		b.eval(`document.getElementById("toast")?.click()`) // a click dismisses the toast
		x, y := b.aim(selector)
		b.click(x, y, 1)
		text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](`document.getElementById("toast").innerText`))
		if err != nil || !strings.Contains(text, "did not count") {
			return
		}
	}
	b.t.Fatalf("no press on %s has counted", selector)
}

var pictures = flag.String("pictures", "", "has the browser tests save what they see in this `folder`, light and dark")

func (b *browser) picture(name string) {
	b.t.Helper()
	if *pictures == "" {
		return
	}
	for _, scheme := range []string{"dark", "light"} {
		b.command("Emulation.setEmulatedMedia", `{"features": [{"name": "prefers-color-scheme", "value": "`+scheme+`"}]}`)
		var shot struct{ Data []byte }
		must(b.t, json.Unmarshal([]byte(b.command("Page.captureScreenshot", "{}")), &shot))
		must(b.t, os.WriteFile(filepath.Join(*pictures, name+"-"+scheme+".png"), shot.Data, 0o600))
	}
}
