package console

import (
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/notify"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

type notificationsView struct {
	Key        string // the public key with which a browser subscribes
	Subscribed bool   // this browser has subscribed
	Browsers   int
	Ntfy       string // the ntfy server's host
}

func (c *console) notifications(r *http.Request, state *home.State) (page, error) {
	v := &notificationsView{}
	if server, err := url.Parse(state.Notify.Ntfy); err == nil {
		v.Ntfy = server.Host
	}
	return page{Title: "Notifications", Section: "notifications", Template: "notifications", Data: v},
		c.Store.View(r.Context(), func(tx *store.Tx) error {
			browser, err := c.browser(r)
			if err != nil {
				return err
			}
			if v.Key, err = notify.PublicKey(state.Dir); err != nil {
				return err
			}
			all, err := tx.Subscriptions()
			v.Browsers = len(all)
			v.Subscribed = slices.ContainsFunc(all, func(s store.Subscription) bool { return s.Browser == browser })
			return err
		})
}

// subscribe stores a browser's PushSubscription. A body of null ends the browser's subscription.
func (c *console) subscribe(w http.ResponseWriter, r *http.Request) error {
	var given *struct {
		Endpoint string
		Keys     struct{ P256dh, Auth string }
	}
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 8<<10)).Decode(&given); err != nil {
		return refuse(http.StatusBadRequest, "The subscription cannot be read (%v). Reload the page.", err)
	}
	browser, err := c.browser(r)
	if err != nil {
		return err
	}
	return c.Store.Update(r.Context(), func(tx *store.Tx) error {
		tx.Unsubscribe(browser)
		if given == nil {
			return nil
		}
		s := store.Subscription{
			Endpoint: given.Endpoint, Browser: browser,
			PublicKey: strings.TrimRight(given.Keys.P256dh, "="), Auth: strings.TrimRight(given.Keys.Auth, "="),
		}
		if err := notify.Check(s); err != nil {
			return refuse(http.StatusBadRequest,
				"The hub cannot use this browser's subscription: %v. Use ntfy in its place.", err)
		}
		tx.Subscribe(s)
		return nil
	})
}

func (c *console) testNotifications(w http.ResponseWriter, r *http.Request) error {
	report, failed, err := c.Notifier.Test(r.Context())
	if err != nil {
		return err
	}
	if len(report) == 0 {
		return refuse(http.StatusConflict,
			"No device takes notifications. Turn them on here, or set notify.ntfy in config.yml.")
	}
	writeJSON(w, response{failed, c.scrub(strings.Join(report, " "))})
	return nil
}
