package server

import (
	"fmt"
	"maps"
	"slices"

	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/internal/relay/wire"
)

const (
	maxSubscriptionID = 64
	maxQueue          = 512     // live events waiting for one socket
	maxBacklog        = 8 << 20 // and their bytes
)

type subscription struct {
	id      string
	filters []filter
}

// filter is a NIP-01 filter in which #h means "in that channel". A reaction can be
// in a channel without having the tag.
type filter struct {
	nostr.Filter
	channels []string // nil for any
}

func newSubscription(id string, filters []nostr.Filter) (*subscription, error) {
	if id == "" || len(id) > maxSubscriptionID || len(filters) == 0 {
		return nil, refusal(fmt.Sprintf("invalid: a subscription needs an id of at most %d bytes and a filter",
			maxSubscriptionID))
	}
	sub := &subscription{id: id}
	for _, f := range filters {
		values := len(f.IDs) + len(f.Authors) + len(f.Kinds)
		for name, wanted := range f.Tags {
			if !indexed(name) {
				return nil, refusal("invalid: only tags with a one-letter name can be filtered on")
			}
			values += len(wanted)
		}
		switch {
		case values > maxFilterValues:
			return nil, refusal(fmt.Sprintf("invalid: a filter lists at most %d values", maxFilterValues))
		case f.Search != "":
			return nil, refusal("invalid: this relay has no search")
		}
		channels := f.Tags["h"]
		delete(f.Tags, "h")
		sub.filters = append(sub.filters, filter{f, channels})
	}
	return sub, nil
}

func (f *filter) covers(channel string) bool {
	return f.channels == nil || slices.Contains(f.channels, channel)
}

// within returns the filter with its channels and kinds spelled out: the channels
// that the client may read, and the kinds that the relay may hold.
func (f filter) within(readable []string) filter {
	kinds := slices.AppendSeq(slices.Clone(descriptions), maps.Keys(rules))
	f.Kinds = slices.DeleteFunc(kinds, func(kind int) bool { return f.Kinds != nil && !slices.Contains(f.Kinds, kind) })
	f.channels = slices.DeleteFunc(slices.Clone(readable), func(id string) bool { return !f.covers(id) })
	return f
}

func (s *subscription) covers(channels []string) bool {
	return slices.ContainsFunc(s.filters, func(f filter) bool { return slices.ContainsFunc(channels, f.covers) })
}

func (s *subscription) wants(r *record) bool {
	for i := range s.filters { // this runs for every subscription at every event, so it copies no filter
		if f := &s.filters[i]; f.covers(r.channel) && f.Matches(r.Event) {
			return true
		}
	}
	return false
}

// subscribe starts a subscription and sends its stored events.
func (c *session) subscribe(id string, filters []nostr.Filter) error {
	sub, err := newSubscription(id, filters)
	if err != nil {
		return err
	}
	c.sending.Lock()
	defer c.sending.Unlock()
	readable, head, err := c.register(sub)
	if err != nil {
		return err
	}
	var hits []hit
	for _, f := range sub.filters {
		found, err := c.store.find(f.within(readable), head)
		if err != nil {
			return err
		}
		hits = append(hits, found...)
	}
	slices.SortFunc(hits, newestFirst)

	// Bodies are read one at a time, so that a slow client holds neither memory nor the file.
	for _, hit := range slices.Compact(hits) {
		body, err := c.store.body(hit.seq)
		if err == nil {
			err = c.authorize()
		}
		if err != nil || c.ctx.Err() != nil {
			return err
		}
		if body != nil {
			c.send(wire.Event, id, body)
		}
	}
	c.send(wire.EOSE, id)
	return nil
}

// register makes a subscription live for all that is announced after head, and
// returns the channels that it may read up to there.
func (c *session) register(sub *subscription) (readable []string, head int64, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.subs[sub.id] == nil && len(c.subs) == maxSubscriptions {
		return nil, 0, refusal(fmt.Sprintf("restricted: a socket has at most %d subscriptions", maxSubscriptions))
	}
	readable = c.readable(c.pubkey)
	// Refuse, because silence would pass for an empty channel.
	if !sub.covers(readable) {
		return nil, 0, errOutsider
	}
	c.subs[sub.id] = sub
	return readable, c.head, nil
}

func (c *session) unsubscribe(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.subs, id)
}

// mayRead reports whether a key may read a channel. The caller holds mu.
func (s *Server) mayRead(pubkey, channel string) bool {
	return channel == noChannel || s.channels[channel].has(pubkey)
}

// readable lists the channels that a key may read. The caller holds mu.
func (s *Server) readable(pubkey string) []string {
	ids := []string{noChannel}
	for id, ch := range s.channels {
		if ch.has(pubkey) {
			ids = append(ids, id)
		}
	}
	return ids
}
