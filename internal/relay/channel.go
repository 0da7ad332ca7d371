package relay

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/nbd-wtf/go-nostr"
)

// Privacy is what a relay says about who may be in a channel.
type Privacy int

// The states of a channel.
const (
	Unstated Privacy = iota
	Open             // others than its members may read it, or join it
	Private
)

// Channel is a channel as the relay describes it. The hub uses it to decide what to ask
// of the relay, and never to grant a right.
type Channel struct {
	Members []string // public keys, if the relay keeps such a list
	Privacy Privacy
}

// Describe returns what the relay says about a channel.
func (c *Client) Describe(ctx context.Context, as Identity, channel string) (found Channel, err error) {
	events, err := c.query(ctx, as, nostr.Filter{
		Kinds: []int{nostr.KindSimpleGroupMetadata, nostr.KindSimpleGroupMembers}, Tags: nostr.TagMap{"d": {channel}},
	})
	if members := newest(events, nostr.KindSimpleGroupMembers, channel); members != nil {
		found.Members = Tags(members, "p")
	}
	if metadata := newest(events, nostr.KindSimpleGroupMetadata, channel); metadata != nil {
		found.Privacy = Open
		if hasFlag(metadata, "private") && hasFlag(metadata, "closed") {
			found.Privacy = Private
		}
	}
	return found, err
}

// Members returns the public keys that the relay lists for a channel.
func (c *Client) Members(ctx context.Context, as Identity, channel string) ([]string, error) {
	found, err := c.Describe(ctx, as, channel)
	return found.Members, err
}

// newest returns a channel's current description of one kind, or nil.
func newest(events []*nostr.Event, kind int, channel string) (found *nostr.Event) {
	for _, ev := range events {
		newer := found == nil || ev.CreatedAt > found.CreatedAt
		if ev.Kind == kind && Tag(ev, "d") == channel && newer && Verify(ev) == nil {
			found = ev
		}
	}
	return found
}

func hasFlag(ev *nostr.Event, name string) bool {
	return slices.ContainsFunc(ev.Tags, func(tag nostr.Tag) bool { return len(tag) > 0 && tag[0] == name })
}

// MayRead returns a *RejectedError if the relay refuses to show a channel's messages.
func (c *Client) MayRead(ctx context.Context, as Identity, channel string) error {
	_, err := c.query(ctx, as, nostr.Filter{Kinds: Feed{}.kinds(), Tags: nostr.TagMap{"h": {channel}}, Limit: 1})
	return err
}

// privateTags returns a channel's tags for a kind 9007 or 9002. By NIP-29 an edit states all
// of a channel's metadata, and an edit that lacks these flags opens the channel.
func privateTags(channel string, more ...nostr.Tag) nostr.Tags {
	return append(nostr.Tags{{"h", channel}, {"private"}, {"closed"}, {"restricted"}}, more...)
}

// metadata returns the tags that describe a private channel. It adds the visibility tag, which Buzz reads.
func metadata(channel, name, about string) nostr.Tags {
	return privateTags(channel, nostr.Tag{"name", name}, nostr.Tag{"about", about}, nostr.Tag{"visibility", "private"})
}

// CreateChannel asks for a private channel, unless it exists. NIP-29 gives this request no
// metadata, and relay29 ignores any that is sent, so the channel may need Seclude.
func (c *Client) CreateChannel(ctx context.Context, as Identity, id, name, about string) error {
	err := c.post(ctx, as, nostr.KindSimpleGroupCreateGroup, "", metadata(id, name, about)...)
	if rejected, ok := errors.AsType[*RejectedError](err); ok && strings.Contains(rejected.Reason, "already exists") {
		return nil
	}
	return err
}

// Seclude names a channel that as has created, and makes it private. It leaves alone a channel
// that another key has created, or whose metadata has been set, since somebody wants it that way.
// A relay need not show who created a channel, so the caller vouches for that with justCreated.
func (c *Client) Seclude(ctx context.Context, as Identity, id, name, about string, justCreated bool) error {
	past, err := c.query(ctx, as, nostr.Filter{
		Kinds: []int{nostr.KindSimpleGroupCreateGroup, nostr.KindSimpleGroupEditMetadata}, Tags: nostr.TagMap{"h": {id}},
	})
	if _, refused := errors.AsType[*RejectedError](err); err != nil && !refused {
		return err
	}
	own := justCreated
	for _, ev := range past {
		if ev.Kind != nostr.KindSimpleGroupCreateGroup || ev.PubKey != as.Key.Public() {
			return nil
		}
		own = true
	}
	if !own {
		return nil
	}
	return c.post(ctx, as, nostr.KindSimpleGroupEditMetadata, "", metadata(id, name, about)...)
}

// ArchiveChannel closes a channel to new messages. Its history stays, for its members.
func (c *Client) ArchiveChannel(ctx context.Context, as Identity, channel string) error {
	return c.post(ctx, as, nostr.KindSimpleGroupEditMetadata, "", privateTags(channel, nostr.Tag{"archived", "true"})...)
}
