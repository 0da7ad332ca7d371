package console

import (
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
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/relay"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

const sendTimeout = 20 * time.Second

// place is where a message goes.
type place struct {
	Channel string `json:"channel"` // its name
	Thread  string `json:"thread"`
}

// placeOf is where to speak about work: where it began, if that is open.
func placeOf(cfg *config.Config, o store.Origin) place {
	if channel, ok := cfg.ChannelByID(o.Channel); ok && !channel.Archived {
		return place{channel.Name, o.Thread}
	}
	return place{Channel: mainChannel(cfg)}
}

// mainChannel is the hub's own, or else the one that is always open.
func mainChannel(cfg *config.Config) string {
	for _, channel := range cfg.Channels {
		if !channel.Archived && channel.DefaultAgent != "" && channel.DefaultAgent == cfg.Hub() {
			return channel.Name
		}
	}
	return cfg.Escalation
}

// ownersKey reads the local key file anew each time, so that to remove it, or to
// revoke its key, takes effect at once.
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

// compose returns the unsigned message that a request asks for.
func compose(w http.ResponseWriter, r *http.Request, cfg *config.Config) (nostr.Event, error) {
	var m struct {
		place
		Text string `json:"text"`
	}
	limit := cfg.Limits.MessageBytes
	// JSON spells a byte in up to six.
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 6*int64(limit)+1024)).Decode(&m)
	_, tooLong := errors.AsType[*http.MaxBytesError](err)
	channel, known := cfg.Channel(m.Channel)
	switch {
	case tooLong || len(m.Text) > limit:
		return nostr.Event{}, refuse(http.StatusRequestEntityTooLarge, "The message is longer than limits.message_bytes, which is %d. Send it in parts.", limit)
	case err != nil:
		return nostr.Event{}, refuse(http.StatusBadRequest, "The request cannot be read (%v). Reload the page.", err)
	case !known || channel.Archived:
		return nostr.Event{}, refuse(http.StatusBadRequest, "There is no open channel %.100q. Write in another.", m.Channel)
	case m.Thread != "" && !nostr.IsValid32ByteHex(m.Thread):
		return nostr.Event{}, refuse(http.StatusBadRequest, "A thread is named by the whole id of its first message. Reload the page.")
	case strings.TrimSpace(m.Text) == "":
		return nostr.Event{}, refuse(http.StatusBadRequest, "The message is empty. Write something first.")
	}
	// Without the nonce, the same words twice in one second would be one event.
	tags := nostr.Tags{{"h", channel.ID}, {"nonce", rand.Text()}}
	if m.Thread != "" {
		tags = append(tags, nostr.Tag{"e", m.Thread, "", "reply"})
	}
	return nostr.Event{Kind: nostr.KindSimpleGroupChatMessage, CreatedAt: nostr.Now(), Tags: tags, Content: m.Text}, nil
}

// send signs a message with the local key, and publishes it as any client would.
func (c *console) send(w http.ResponseWriter, r *http.Request) error {
	cfg := c.Home.Refresh(r.Context()).Config
	key, err := ownersKey(cfg)
	if err != nil {
		return refuse(http.StatusForbidden, "The console is read-only: %v. Put the owner's key there, or use a NIP-07 extension that holds it.", err)
	}
	ev, err := compose(w, r, cfg)
	if err != nil {
		return err
	}
	if err := key.Sign(&ev); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(r.Context(), sendTimeout)
	defer cancel()
	client := relay.NewClient(c.Relay, relay.Options{})
	defer client.Close()
	if err := client.Publish(ctx, relay.Identity{Name: cfg.Owner, Key: key}, ev); err != nil {
		return refuse(http.StatusBadGateway, "The relay did not confirm the message (%v). If it does not appear, send it again.", err)
	}
	writeJSON(w, struct {
		ID string `json:"id"`
	}{ev.ID})
	return nil
}

// draft returns a message for an extension to sign and the page to publish.
func (c *console) draft(w http.ResponseWriter, r *http.Request) error {
	cfg := c.Home.Refresh(r.Context()).Config
	ev, err := compose(w, r, cfg)
	if err != nil {
		return err
	}
	owner, _ := cfg.Identity(cfg.Owner)
	writeJSON(w, struct {
		Event nostr.Event `json:"event"`
		Keys  []string    `json:"keys"`
		Relay string      `json:"relay"` // empty for the one at the page's own host
	}{ev, owner.Keys, cfg.Relay})
	return nil
}

func writeJSON[T any](w http.ResponseWriter, value T) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // fails only when the client has gone
}
