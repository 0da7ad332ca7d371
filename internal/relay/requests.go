package relay

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/internal/relay/wire"
)

// Publish sends a signed event and returns nil once the relay says that it has
// it. After any error but a *RejectedError the event may or may not have
// arrived, and the caller sends it again.
func (c *Client) Publish(ctx context.Context, as Identity, ev nostr.Event) error {
	return publishError(c.use(ctx, as, func(conn *conn) error { return conn.publish(ctx, &ev) }))
}

// Has reports whether the relay holds the event with that id in a channel.
func (c *Client) Has(ctx context.Context, as Identity, channel, id string) (bool, error) {
	events, err := c.query(ctx, as, nostr.Filter{IDs: []string{id}, Tags: nostr.TagMap{"h": {channel}}})
	return slices.ContainsFunc(events, func(ev *nostr.Event) bool { return ev.ID == id && Verify(ev) == nil }), err
}

// AddMember adds a public key, in hex, to a channel as a plain member.
func (c *Client) AddMember(ctx context.Context, as Identity, channel, pubkey string) error {
	return c.post(ctx, as, nostr.KindSimpleGroupAddUser, "",
		nostr.Tag{"h", channel}, nostr.Tag{"p", pubkey}, nostr.Tag{"role", "member"})
}

// RemoveMember takes a public key, in hex, out of a channel.
func (c *Client) RemoveMember(ctx context.Context, as Identity, channel, pubkey string) error {
	return c.post(ctx, as, nostr.KindSimpleGroupRemoveUser, "", nostr.Tag{"h", channel}, nostr.Tag{"p", pubkey})
}

// SetProfile publishes the name and description that clients show for a key,
// unless the key has a profile, which may be the owner's work.
func (c *Client) SetProfile(ctx context.Context, as Identity, name, about string) error {
	filter := nostr.Filter{Kinds: []int{nostr.KindProfileMetadata}, Authors: []string{as.Key.Public()}}
	existing, err := c.query(ctx, as, filter)
	if err != nil || len(existing) > 0 {
		return err
	}
	profile, err := json.Marshal(struct {
		Name        string `json:"name"`
		DisplayName string `json:"display_name"`
		About       string `json:"about"`
	}{name, name, about})
	if err != nil {
		return err
	}
	return c.post(ctx, as, nostr.KindProfileMetadata, string(profile))
}

// Typing shows the identity as typing for a few seconds. It is best effort: it
// does not wait for the relay's answer, and sends nothing when quota is short.
func (c *Client) Typing(ctx context.Context, as Identity, channel string) error {
	return c.use(ctx, as, func(conn *conn) error {
		if !conn.pace.spare() {
			return nil
		}
		ev, err := sign(as, wire.KindTyping, "", nostr.Tag{"h", channel})
		if err != nil {
			return err
		}
		return conn.send(wire.Encode(wire.Event, wire.EncodeEvent(&ev)))
	})
}

func (c *Client) post(ctx context.Context, as Identity, kind int, content string, tags ...nostr.Tag) error {
	ev, err := sign(as, kind, content, tags...)
	if err != nil {
		return err
	}
	return c.Publish(ctx, as, ev)
}

func (c *Client) query(ctx context.Context, as Identity, filter nostr.Filter) (events []*nostr.Event, err error) {
	err = c.use(ctx, as, func(conn *conn) error {
		events, err = conn.query(ctx, filter)
		return err
	})
	return events, queryError(err)
}

func sign(as Identity, kind int, content string, tags ...nostr.Tag) (nostr.Event, error) {
	ev := nostr.Event{CreatedAt: nostr.Now(), Kind: kind, Tags: tags, Content: content}
	err := as.Key.Sign(&ev)
	return ev, err
}
