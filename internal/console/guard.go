package console

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// handler writes nothing if it returns an error.
type handler func(http.ResponseWriter, *http.Request) error

// refusal is an error that the request itself has caused, with its HTTP status.
type refusal struct {
	status int
	text   string
}

func (r *refusal) Error() string { return r.text }

func refuse(status int, format string, args ...any) error {
	return &refusal{status, fmt.Sprintf(format, args...)}
}

func statusOf(err error) int {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.status
	}
	return http.StatusInternalServerError
}

func (c *console) handle(h handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := h(w, r); err != nil {
			http.Error(w, c.scrub(err.Error()), statusOf(err))
		}
	})
}

func (c *console) scrub(text string) string { return prose.Scrub(text, c.Secrets(c.Home.State())) }

// guarded keeps out the pages of other sites, and confines our own.
func (c *console) guarded(next http.Handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		if err := c.checkHost(r); err != nil {
			return err
		}
		if err := checkOrigin(r); err != nil {
			return err
		}
		header := w.Header()
		header.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "+
			"manifest-src 'self'; worker-src 'self'; "+
			"connect-src "+c.connectSources()+"; base-uri 'none'; form-action 'none'; frame-ancestors 'none'")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
		return nil
	}
}

// connectSources lets the page reach the relay, as it must to send what an
// extension has signed. The embedded relay is 'self'.
func (c *console) connectSources() string {
	if relay, err := url.Parse(c.Home.State().Relay); err == nil && relay.Host != "" {
		return "'self' " + relay.Scheme + "://" + relay.Host
	}
	return "'self'"
}

func hostname(address string) string { return strings.ToLower((&url.URL{Host: address}).Hostname()) }

// checkHost refuses a name that the owner has not chosen, because whoever owns a
// name can point it at this machine. Nobody can do that with an IP address.
func (c *console) checkHost(r *http.Request) error {
	host := hostname(r.Host)
	if host == "localhost" || net.ParseIP(host) != nil || host != "" && host == hostname(c.Home.State().Listen) {
		return nil
	}
	if public, err := url.Parse(c.Home.State().PublicURL); err == nil && host != "" && host == hostname(public.Host) {
		return nil
	}
	known, err := store.Get(r.Context(), c.Store, func(tx *store.Tx) (bool, error) { return tx.HasPassFor(host) })
	if err != nil || known {
		return err
	}
	return refuse(http.StatusForbidden, "The console does not answer to the name %.100q. "+
		"If that name is yours, set it as public_url in config.yml, "+
		"or get a link for it with `ratatoskr console --url <address>`.", host)
}

// checkOrigin compares ports too, which SameSite does not.
func checkOrigin(r *http.Request) error {
	origin := r.Header.Get("Origin")
	reads := r.Method == http.MethodGet || r.Method == http.MethodHead
	if origin == "" && reads || origin == "http://"+r.Host || origin == "https://"+r.Host {
		return nil
	}
	return refuse(http.StatusForbidden, "This request comes from the origin %.100q, not from the console's own page. "+
		"Behind a proxy, have it pass the Host header on unchanged.", origin)
}
