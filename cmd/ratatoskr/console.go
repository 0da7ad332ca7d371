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

	"golang.org/x/term"

	"github.com/ratatoskr/ratatoskr/internal/console"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

type consoleCommands struct {
	Console consoleCmd `cmd:"" help:"Print a link that lets one browser into the console." example:"console"`
}

type consoleCmd struct {
	URL    string `help:"Where the browser reaches the hub, if not at listen:." placeholder:"URL" xor:"what"`
	Revoke bool   `help:"Sign every browser out and void unused links, instead." xor:"what"`
}

var linkTerms = fmt.Sprintf("It works once, within %.0f minutes", console.LinkLife.Minutes())

func (c *consoleCmd) Run(ctx context.Context, dir homeDir) error {
	cfg, err := dir.salvage()
	if err != nil {
		return err
	}
	base, err := url.Parse(cmp.Or(c.URL, webURL(cfg.Listen).String()))
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Hostname() == "" || strings.Trim(base.Path, "/") != "" {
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
	fmt.Fprintf(os.Stderr, "%s, while `ratatoskr up` runs. Whoever opens it acts as the owner.\n", linkTerms)
	return nil
}

// webURL is where a program on this machine reaches a hub that listens at addr.
func webURL(addr string) *url.URL {
	if host, port, err := net.SplitHostPort(addr); err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		addr = net.JoinHostPort("127.0.0.1", port)
	}
	return &url.URL{Scheme: "http", Host: addr}
}

func (h *hub) console(relay string) http.Handler {
	return console.New(console.Parts{
		Home: h.home, Store: h.store, Table: h.table, Conductor: h.conductor, Mirrors: h.forges.Mirrors, Secrets: h.secrets, Relay: relay,
	})
}

// invitation holds a link only for a terminal: any other output may be a log.
func (h *hub) invitation(ctx context.Context, addr string) (string, error) {
	if !term.IsTerminal(int(os.Stdout.Fd())) {
		return fmt.Sprintf("The console is at %s%s; `ratatoskr console` prints a link that lets you in.", webURL(addr), console.Path), nil
	}
	link, err := console.Link(ctx, h.home.State().Dir, h.store, webURL(addr))
	return fmt.Sprintf("\nOpen the console:  %s\n%s; `ratatoskr console` prints another.\n", link, linkTerms), err
}
