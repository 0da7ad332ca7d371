package console

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// A link is exchanged for two secrets. The cookie lets a browser read. A browser also sends the cookie to every
// other port of this host, so an action needs the second secret: the proof, which the page keeps in its origin's
// own storage. The cookie is the proof's digest, and the store has only a sealed digest of the cookie.
const (
	// LinkLife is how long an unused link is good.
	LinkLife    = 10 * time.Minute
	cookieLife  = 30 * 24 * time.Hour
	proofHeader = "Console-Proof"
)

func digest(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// sealed returns the digest under which the store of the home dir knows a secret.
// The digest needs a key that is only on the hub's machine, so whoever can write the store, as a worker
// can, still cannot forge a sign-in.
func sealed(dir, secret string) (string, error) {
	key, err := home.ConsoleKey(dir)
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(secret))
	return hex.EncodeToString(mac.Sum(nil)), err
}

// Link returns a link that lets one browser into the console at base. Its secret
// is the fragment, which a browser sends to no server, proxy or log.
func Link(ctx context.Context, dir string, st *store.Store, base *url.URL) (string, error) {
	secret := rand.Text()
	known, err := sealed(dir, secret)
	if err != nil {
		return "", err
	}
	link := url.URL{Scheme: base.Scheme, Host: base.Host, Path: Path + "enter", Fragment: secret}
	return link.String(), st.Update(ctx, func(tx *store.Tx) error {
		tx.AddPass(store.Pass{Digest: known, Kind: store.LinkPass, Host: hostname(base.Host), Expires: tx.Now.Add(LinkLife)})
		return nil
	})
}

// signInPage is the page that a link opens. Signing in takes a click, so that a preview does not use the link up.
func (c *console) signInPage(w http.ResponseWriter, _ *http.Request) error {
	return c.render(w, http.StatusOK, "door", nil)
}

func (c *console) enter(w http.ResponseWriter, r *http.Request) error {
	dir, proof := c.Home.State().Dir, rand.Text()
	link, err := sealed(dir, r.Header.Get(proofHeader))
	browser, browserErr := sealed(dir, digest(proof))
	earlier, earlierErr := c.browser(r)
	if err := errors.Join(err, browserErr, earlierErr); err != nil {
		return err
	}
	spent := refuse(http.StatusForbidden,
		"This link was used before or has expired. Run `ratatoskr console` for a new one.")
	// A stranger's guess must not queue for the store's one writer.
	good, err := store.Get(r.Context(), c.Store, func(tx *store.Tx) (bool, error) {
		return tx.HasPass(store.LinkPass, link)
	})
	if err != nil {
		return err
	}
	if !good {
		in, err := store.Get(r.Context(), c.Store, func(tx *store.Tx) (bool, error) { return c.signedIn(tx, r) })
		if err != nil || !in {
			return cmp.Or(err, spent)
		}
		w.WriteHeader(http.StatusNoContent) // a signed-in browser needs no link, and gets no new proof
		return nil
	}
	err = c.Store.Update(r.Context(), func(tx *store.Tx) error {
		if !tx.TakePass(store.LinkPass, link) {
			return spent
		}
		tx.TakePass(store.CookiePass, earlier) // no later sign-out would remove the earlier pass
		tx.MoveSubscription(earlier, browser)
		tx.AddPass(store.Pass{
			Digest: browser, Kind: store.CookiePass, Host: hostname(r.Host), Expires: tx.Now.Add(cookieLife),
		})
		return nil
	})
	if err != nil {
		return err
	}
	setCookie(w, r, digest(proof), int(cookieLife.Seconds()))
	_, _ = io.WriteString(w, proof) // fails only when the client has gone
	return nil
}

// leave needs no proof: a browser that has lost its storage must be able to sign out.
func (c *console) leave(w http.ResponseWriter, r *http.Request) error {
	browser, err := c.browser(r)
	if err != nil {
		return err
	}
	in, err := store.Get(r.Context(), c.Store, func(tx *store.Tx) (bool, error) { return c.signedIn(tx, r) })
	if in { // a stranger must not queue for the store's one writer
		err = c.Store.Update(r.Context(), func(tx *store.Tx) error {
			tx.TakePass(store.CookiePass, browser)
			tx.Unsubscribe(browser)
			return nil
		})
	}
	if err == nil {
		setCookie(w, r, "", -1)
	}
	return err
}

// browser returns the digest under which the store knows a request's cookie.
func (c *console) browser(r *http.Request) (string, error) {
	return sealed(c.Home.State().Dir, cookie(r))
}

// cookieName holds the port, so that two hubs on one machine keep separate cookies.
func cookieName(r *http.Request) string { return "ratatoskr" + (&url.URL{Host: r.Host}).Port() }

func setCookie(w http.ResponseWriter, r *http.Request, value string, maxAge int) {
	http.SetCookie(w, &http.Cookie{
		Name: cookieName(r), Value: value, Path: Path, MaxAge: maxAge,
		HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: strings.HasPrefix(r.Header.Get("Origin"), "https:"),
	})
}

func cookie(r *http.Request) string {
	if c, err := r.Cookie(cookieName(r)); err == nil {
		return c.Value
	}
	return ""
}

func (c *console) signedIn(tx *store.Tx, r *http.Request) (bool, error) {
	browser, err := c.browser(r)
	if err != nil {
		return false, err
	}
	return tx.HasPass(store.CookiePass, browser)
}

// admitted lets through only a browser that has signed in.
func (c *console) admitted(next handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		in, err := store.Get(r.Context(), c.Store, func(tx *store.Tx) (bool, error) { return c.signedIn(tx, r) })
		if err != nil {
			return err
		}
		acts := r.Method == http.MethodPost
		proven := subtle.ConstantTimeCompare([]byte(digest(r.Header.Get(proofHeader))), []byte(cookie(r))) == 1
		switch {
		case in && (proven || !acts):
			return next(w, r)
		case acts:
			return refuse(http.StatusUnauthorized, "This browser is not signed in to act. "+
				"Run `ratatoskr console` and open the link that it prints; in an installed app, sign out and paste it.")
		}
		return c.render(w, http.StatusUnauthorized, "door", nil)
	}
}
