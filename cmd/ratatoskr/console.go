package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/skip2/go-qrcode"
	"golang.org/x/term"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/console"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

type consoleCommands struct {
	Console consoleCmd `cmd:"" help:"Print a link that lets one browser into the console." example:"console"`
}

type consoleCmd struct {
	URL    string `help:"Where the browser reaches the hub, if not at public_url: or listen:." placeholder:"URL" xor:"what"`
	Revoke bool   `help:"Sign every browser out and void unused links, instead." xor:"what"`
}

var linkTerms = fmt.Sprintf("It works once, within %.0f minutes", console.LinkLife.Minutes())

func (c *consoleCmd) Run(ctx context.Context, dir homeDir) error {
	cfg, err := dir.salvage()
	if err != nil {
		return err
	}
	base, err := url.Parse(cmp.Or(c.URL, cfg.WebURL()))
	isWeb := err == nil && (base.Scheme == "http" || base.Scheme == "https")
	if !isWeb || base.Hostname() == "" || strings.Trim(base.Path, "/") != "" {
		return fmt.Errorf("--url %q must be a scheme and a host with no path, such as https://hub.example.org", c.URL)
	}
	st, err := store.Open(ctx, cfg.Dir, cfg.Database)
	if err != nil {
		return err
	}
	defer st.Close()
	if c.Revoke {
		err := st.Update(ctx, func(tx *store.Tx) error {
			tx.RevokePasses()
			return nil
		})
		if err == nil {
			fmt.Println("Every browser is signed out, and every link is void.")
		}
		return err
	}
	link, err := console.Link(ctx, cfg.Dir, st, base)
	if err != nil {
		return err
	}
	fmt.Println(link)
	if term.IsTerminal(int(os.Stderr.Fd())) {
		if err := showCode(link, base); err != nil {
			return err
		}
	}
	fmt.Fprintf(os.Stderr, "%s, while `ratatoskr up` runs. Whoever opens it acts as the owner.\n", linkTerms)
	return nil
}

// webURL is where a program on this machine reaches a hub that listens at addr.
func webURL(addr string) *url.URL { return &url.URL{Scheme: "http", Host: config.LocalAddress(addr)} }

// showCode prints a link as a QR code, in white on black whatever the terminal's own colours are.
func showCode(link string, base *url.URL) error {
	code, err := qrcode.New(link, qrcode.Low)
	if err != nil {
		return err
	}
	for line := range strings.Lines(code.ToSmallString(false)) {
		fmt.Fprintf(os.Stderr, "\x1b[97;40m%s\x1b[0m\n", strings.TrimSuffix(line, "\n"))
	}
	if base.Hostname() == "localhost" || net.ParseIP(base.Hostname()).IsLoopback() {
		fmt.Fprintln(os.Stderr, "A phone cannot reach this address. "+
			"Put a proxy with TLS before the hub, and set public_url in config.yml.")
	}
	return nil
}

func (h *hub) console(relay string) http.Handler {
	return console.New(console.Parts{
		Home: h.home, Store: h.store, Table: h.table, Conductor: h.conductor, Mirrors: h.forges.Mirrors,
		Secrets: h.secrets, Relay: relay, Plans: h.plans, Notifier: h.notifier,
		Writing: h.listener.Writing, Offered: h.offered,
	})
}

// consoleNotice tells the owner how to open the console. It includes a sign-in link only
// on a terminal, because any other output may end up in a log.
func (h *hub) consoleNotice(ctx context.Context, addr string) (string, error) {
	if !term.IsTerminal(int(os.Stdout.Fd())) {
		return fmt.Sprintf("The console is at %s%s; `ratatoskr console` prints a link that lets you in.",
			webURL(addr), console.Path), nil
	}
	link, err := console.Link(ctx, h.home.State().Dir, h.store, webURL(addr))
	return fmt.Sprintf("\nOpen the console:  %s\n%s; `ratatoskr console` prints another.\n", link, linkTerms), err
}
