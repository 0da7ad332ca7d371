package console

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/files"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/relay"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

const (
	sendTimeout = 20 * time.Second
	// attemptLife is how long a message that has not arrived keeps its date. Relays refuse a much older date.
	attemptLife = 10 * time.Minute
)

// place is where a message goes.
type place struct {
	Channel string `json:"channel"` // its name
	Thread  string `json:"thread"`
}

// placeOf is where to speak about work: where the work began if that channel is open, and otherwise the main channel.
func placeOf(cfg *config.Config, o store.Origin) place {
	if channel, ok := cfg.ChannelByID(o.Channel); ok && !channel.Archived {
		return place{channel.Name, o.Thread}
	}
	return place{Channel: mainChannel(cfg)}
}

// mainChannel is the hub's own channel, or else the escalation channel, which is always open.
func mainChannel(cfg *config.Config) string {
	for _, channel := range cfg.Channels {
		if !channel.Archived && channel.DefaultAgent != "" && channel.DefaultAgent == cfg.Hub() {
			return channel.Name
		}
	}
	return cfg.Escalation
}

// ownersKey reads the local key file anew each time, so that removing the
// file or revoking its key takes effect at once.
func ownersKey(cfg *config.Config) (relay.Key, error) {
	path, err := home.OwnerKeyPath()
	if err != nil {
		return relay.Key{}, err
	}
	key, err := home.ReadKey(path)
	if errors.Is(err, fs.ErrNotExist) {
		return relay.Key{}, fmt.Errorf("the hub has no owner's key at %s", path)
	}
	if err != nil {
		return relay.Key{}, err
	}
	if signer, _ := cfg.Author(key.Public()); signer.Handle != cfg.Owner || !signer.Active {
		return relay.Key{}, fmt.Errorf("the key in %s is not the owner's", path)
	}
	return key, nil
}

// outgoing is a message as the page asks for it.
type outgoing struct {
	place
	Text  string       `json:"text"`
	Reply string       `json:"reply"` // the post that it answers, if it must name one
	Files []store.File `json:"files"` // already uploaded
	// Attempt is what an earlier draft has returned. With it the message is the same event again.
	Attempt attempt `json:"attempt"`
}

// attempt tells two messages with the same words apart.
type attempt struct {
	Nonce     string          `json:"nonce"`
	CreatedAt nostr.Timestamp `json:"created_at"`
}

func readOutgoing(w http.ResponseWriter, r *http.Request, cfg *config.Config) (m outgoing, _ error) {
	limit := cfg.Limits.MessageBytes
	// JSON spells a byte in up to six bytes.
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 6*int64(limit)+16<<10)).Decode(&m)
	_, tooLong := errors.AsType[*http.MaxBytesError](err)
	channel, known := cfg.Channel(m.Channel)
	switch {
	case tooLong || len(m.Text) > limit:
		return m, refuse(http.StatusRequestEntityTooLarge,
			"The message is longer than limits.message_bytes, which is %d. Send it in parts.", limit)
	case err != nil:
		return m, refuse(http.StatusBadRequest, "The request cannot be read (%v). Reload the page.", err)
	case !known || channel.Archived:
		return m, refuse(http.StatusBadRequest, "There is no open channel %.100q. Write in another.", m.Channel)
	case m.Thread != "" && !nostr.IsValid32ByteHex(m.Thread), m.Reply != "" && !nostr.IsValid32ByteHex(m.Reply):
		return m, refuse(http.StatusBadRequest, "A thread is named by the whole id of its first message. Reload the page.")
	case len(m.Files) > store.MaxFiles:
		return m, refuse(http.StatusBadRequest, "A message has at most %d files. Send them in parts.", store.MaxFiles)
	case strings.TrimSpace(m.Text) == "" && len(m.Files) == 0:
		return m, refuse(http.StatusBadRequest, "The message is empty. Write something first.")
	}
	return m, nil
}

func (m outgoing) event(cfg *config.Config) nostr.Event {
	channel, _ := cfg.Channel(m.Channel)
	tags := nostr.Tags{{"h", channel.ID}, {"nonce", m.Attempt.Nonce}}
	switch {
	case m.Thread != "" && m.Reply != "":
		tags = append(tags, nostr.Tag{"e", m.Thread, "", "root"}, nostr.Tag{"e", m.Reply, "", "reply"})
	case m.Thread != "":
		tags = append(tags, nostr.Tag{"e", m.Thread, "", "reply"})
	case m.Reply != "":
		tags = append(tags, nostr.Tag{"q", m.Reply})
	}
	for _, f := range m.Files {
		tags = append(tags, files.Tag(cfg.WebURL(), f))
	}
	return nostr.Event{Kind: nostr.KindSimpleGroupChatMessage, CreatedAt: m.Attempt.CreatedAt, Tags: tags, Content: m.Text}
}

// drafted is a message that is ready to be signed.
type drafted struct {
	Event   nostr.Event `json:"event"`
	Attempt attempt     `json:"attempt"`
	Arrived string      `json:"arrived,omitempty"` // the message's id, if an earlier attempt has reached the hub
	Keys    []string    `json:"keys"`
	Relay   string      `json:"relay"` // empty for the relay at the page's own host
}

// compose returns the unsigned message that a request asks for.
func (c *console) compose(w http.ResponseWriter, r *http.Request, cfg *config.Config) (drafted, error) {
	m, err := readOutgoing(w, r, cfg)
	if err != nil {
		return drafted{}, err
	}
	owner, _ := cfg.Identity(cfg.Owner)
	d := drafted{Event: m.event(cfg), Keys: owner.Keys, Relay: cfg.Relay}
	for _, d.Event.PubKey = range owner.Keys {
		stored, err := store.Get(r.Context(), c.Store, func(tx *store.Tx) (store.Message, error) {
			return tx.Message(d.Event.GetID())
		})
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return d, err
		}
		d.Arrived = cmp.Or(d.Arrived, stored.ID)
	}
	if d.Arrived == "" && time.Since(m.Attempt.CreatedAt.Time()).Abs() > attemptLife {
		m.Attempt = attempt{rand.Text(), nostr.Now()}
	}
	d.Event, d.Attempt = m.event(cfg), m.Attempt
	return d, nil
}

// send signs a message with the local key, and publishes it as any client would.
func (c *console) send(w http.ResponseWriter, r *http.Request) error {
	cfg := c.Home.Refresh(r.Context()).Config
	key, err := ownersKey(cfg)
	if err != nil {
		return refuse(http.StatusForbidden,
			"The console is read-only: %v. Put the owner's key there, or use a NIP-07 extension that holds it.", err)
	}
	d, err := c.compose(w, r, cfg)
	if err == nil && d.Arrived == "" {
		err = c.publish(r.Context(), relay.Identity{Name: cfg.Owner, Key: key}, &d.Event)
	}
	if err != nil {
		return err
	}
	writeJSON(w, struct {
		ID string `json:"id"`
	}{cmp.Or(d.Arrived, d.Event.ID)})
	return nil
}

func (c *console) publish(ctx context.Context, owner relay.Identity, ev *nostr.Event) error {
	if err := owner.Key.Sign(ev); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	client := relay.NewClient(c.Relay, relay.Options{})
	defer client.Close()
	if err := client.Publish(ctx, owner, *ev); err != nil {
		return refuse(http.StatusBadGateway,
			"The relay did not confirm the message (%v). Send it again; it cannot arrive twice.", err)
	}
	return nil
}

// draft returns a message for the page to have signed, by the hub or by an extension.
func (c *console) draft(w http.ResponseWriter, r *http.Request) error {
	d, err := c.compose(w, r, c.Home.Refresh(r.Context()).Config)
	if err == nil {
		writeJSON(w, d)
	}
	return err
}

func writeJSON[T any](w http.ResponseWriter, value T) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // fails only when the client has gone
}
