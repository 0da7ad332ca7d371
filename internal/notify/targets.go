package notify

import (
	"bytes"
	"context"
	"crypto/ecdh"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"time"

	webpush "github.com/SherClockHolmes/webpush-go"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// contact is whom a push service may ask about these messages. Apple refuses a local address.
const contact = "https://github.com/ratatoskr/ratatoskr"

// client follows no redirect, which could leak a token to another host.
var client = &http.Client{Timeout: 10 * time.Second, CheckRedirect: func(*http.Request, []*http.Request) error {
	return http.ErrUseLastResponse
}}

// target is a browser, or else the ntfy server.
type target struct {
	address string // a secret: whoever knows an ntfy topic can read it
	browser *store.Subscription
}

func targetsOf(tx *store.Tx, cfg *config.Config) (targets []target, err error) {
	subscriptions, err := tx.Subscriptions()
	for _, s := range subscriptions {
		targets = append(targets, target{s.Endpoint, &s})
	}
	if cfg.Notify.Ntfy != "" {
		targets = append(targets, target{address: cfg.Notify.Ntfy})
	}
	return targets, err
}

// id stays the same when the owner corrects the ntfy server's address, so queued notifications go to the new address.
func (t target) id() string {
	if t.browser == nil {
		return "ntfy"
	}
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(t.address)))
}

func (t target) String() string {
	address, _ := url.Parse(t.address) // the address was checked when it was set
	if t.browser == nil {
		return "ntfy at " + address.Host
	}
	return "a browser, through " + address.Host
}

// refusal is a failure that another try would not change.
type refusal struct {
	error
	gone bool // the address no longer exists
}

func (t target) deliver(ctx context.Context, cfg *config.Config, m message) error {
	send := t.publish
	if t.browser != nil {
		send = t.push
	}
	resp, err := send(ctx, cfg, m)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err // without the address
	}
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	status := resp.StatusCode
	if status/100 == 2 {
		return nil
	}
	words, _ := io.ReadAll(io.LimitReader(resp.Body, 1000)) // the status says enough if the body cannot be read
	err = fmt.Errorf("it answered %d %s", status, prose.Line(string(words), 200))
	if status >= http.StatusInternalServerError ||
		status == http.StatusTooManyRequests || status == http.StatusRequestTimeout {
		return err
	}
	return &refusal{err, status == http.StatusNotFound || status == http.StatusGone}
}

func (t target) push(ctx context.Context, cfg *config.Config, m message) (*http.Response, error) {
	key, err := pushKey(cfg.Dir)
	if err != nil {
		return nil, err
	}
	payload, _ := json.Marshal(m) // it holds only strings
	to := &webpush.Subscription{Endpoint: t.address, Keys: webpush.Keys{Auth: t.browser.Auth, P256dh: t.browser.PublicKey}}
	return webpush.SendNotificationWithContext(ctx, payload, to, &webpush.Options{
		HTTPClient: client, Subscriber: contact, TTL: int(giveUpAfter.Seconds()), Urgency: webpush.UrgencyHigh,
		VAPIDPublicKey: encode(key.PublicKey().Bytes()), VAPIDPrivateKey: encode(key.Bytes()),
	})
}

// publish uses ntfy's JSON form, so that no text goes in a header.
func (t target) publish(ctx context.Context, cfg *config.Config, m message) (*http.Response, error) {
	server, err := url.Parse(t.address)
	if err != nil {
		return nil, err
	}
	root, topic := path.Split(server.Path)
	body, _ := json.Marshal(struct { // it holds only strings
		Topic   string `json:"topic"`
		Title   string `json:"title"`
		Message string `json:"message"`
		Click   string `json:"click"`
	}{topic, m.Title, m.Body, cfg.WebURL() + m.Path})
	server.Path = root
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, server.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if token := os.Getenv(cfg.Notify.TokenEnv); token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	return client.Do(req)
}

var encode = base64.RawURLEncoding.EncodeToString

// pushKey is what the hub signs Web Push with. It is derived from the
// console's key, and so lasts as long as sign-ins do.
func pushKey(dir string) (*ecdh.PrivateKey, error) {
	secret, err := home.ConsoleKey(dir)
	if err != nil {
		return nil, err
	}
	scalar, err := hkdf.Key(sha256.New, secret, nil, "web push", 32)
	if err != nil {
		return nil, err
	}
	scalar[0] &= 0x7f // below the curve's order
	return ecdh.P256().NewPrivateKey(scalar)
}

// PublicKey returns the key with which a browser subscribes to the hub of the home dir.
func PublicKey(dir string) (string, error) {
	key, err := pushKey(dir)
	if err != nil {
		return "", err
	}
	return encode(key.PublicKey().Bytes()), nil
}

// Check returns an error if nothing could be sent to a subscription.
func Check(s store.Subscription) error {
	if address, err := url.Parse(s.Endpoint); err != nil || address.Scheme != "https" || address.Host == "" {
		return errors.New("its endpoint is no https address")
	}
	point, err := base64.RawURLEncoding.DecodeString(s.PublicKey)
	if err == nil {
		_, err = ecdh.P256().NewPublicKey(point)
	}
	if auth, authErr := base64.RawURLEncoding.DecodeString(s.Auth); err != nil || authErr != nil || len(auth) != 16 {
		return errors.New("its keys are not those of Web Push")
	}
	return nil
}
