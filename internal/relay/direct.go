package relay

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/internal/relay/wire"
)

// DirectChannels returns the channels that hold only as and one other key, or that the
// relay marks as direct. Buzz carries direct messages in such channels.
func (c *Client) DirectChannels(ctx context.Context, as Identity) (ids []string, err error) {
	key := as.Key.Public()
	filter := nostr.Filter{Kinds: []int{nostr.KindSimpleGroupMembers}, Tags: nostr.TagMap{"p": {key}}}
	events, err := c.query(ctx, as, filter)
	for _, ev := range events {
		if filter.Matches(ev) && (len(Tags(ev, "p")) == 2 || Tag(ev, "t") == "dm") {
			ids = append(ids, Tag(ev, "d"))
		}
	}
	return ids, err
}

// Recent returns a channel's last few messages since a time, verified and newest first.
func (c *Client) Recent(ctx context.Context, as Identity, channel string, since time.Time) ([]*nostr.Event, error) {
	return c.verified(ctx, as, nostr.Filter{Kinds: Feed{}.kinds(), Tags: nostr.TagMap{"h": {channel}}}, since)
}

// Encrypted returns the last few encrypted messages to as since a time, of NIP-04 and
// NIP-17, verified and newest first.
func (c *Client) Encrypted(ctx context.Context, as Identity, since time.Time) ([]*nostr.Event, error) {
	return c.verified(ctx, as, nostr.Filter{
		Kinds: []int{nostr.KindEncryptedDirectMessage, wire.KindGiftWrap}, Tags: nostr.TagMap{"p": {as.Key.Public()}},
	}, since)
}

func (c *Client) verified(ctx context.Context, as Identity, filter nostr.Filter, since time.Time) (
	[]*nostr.Event, error,
) {
	filter.Since, filter.Limit = new(nostr.Timestamp(since.Unix())), 20
	events, err := c.query(ctx, as, filter)
	events = slices.DeleteFunc(events, func(ev *nostr.Event) bool { return !filter.Matches(ev) || Verify(ev) != nil })
	slices.SortStableFunc(events, func(a, b *nostr.Event) int { return cmp.Compare(b.CreatedAt, a.CreatedAt) })
	return events, err
}

// Notify posts a notice in answer to a message, in a channel that has no outbox.
func (c *Client) Notify(ctx context.Context, as Identity, to *nostr.Event, text string) error {
	return c.post(ctx, as, nostr.KindSimpleGroupChatMessage, text,
		nostr.Tag{"h", Tag(to, "h")}, nostr.Tag{"ratatoskr", "notice"}, nostr.Tag{"cause", to.ID})
}
