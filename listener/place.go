package listener

import (
	"cmp"
	"errors"
	"slices"

	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/relay"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// place returns the thread that an event is in, and the message it replies to.
func place(tx *store.Tx, channel string, ev *nostr.Event) (thread, parent string, err error) {
	for _, tag := range ev.Tags {
		if len(tag) < 4 || tag[0] != "e" || !nostr.IsValid32ByteHex(tag[1]) {
			continue
		}
		switch tag[3] {
		case "root":
			thread = tag[1]
		case "reply":
			parent = tag[1]
		}
	}
	quoted := relay.Tag(ev, "q")
	if !nostr.IsValid32ByteHex(quoted) {
		quoted = ""
	}
	if parent == "" {
		// Clients show a lone root, and a quote, at the top level.
		return "", cmp.Or(quoted, thread), nil
	}
	if thread == "" {
		m, err := tx.Message(parent)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return "", "", err
		}
		if m.Channel == channel {
			thread = m.Thread
		}
	}
	thread = cmp.Or(thread, parent)
	if quoted != "" && marker.OpensWithQuote(ev.Content) { // a reply by NIP-C7, inside a thread
		parent = quoted
	}
	return thread, parent, nil
}

// quotes returns the messages that m points to, other than the root of its thread. Only the
// owner may quote a message from another channel, since others may not be members there.
func quotes(tx *store.Tx, m store.Message, ev *nostr.Event, byOwner bool) (ids []string, err error) {
	for _, id := range append([]string{m.Parent}, relay.Tags(ev, "q")...) {
		if !nostr.IsValid32ByteHex(id) || id == m.Thread || slices.Contains(ids, id) || len(ids) == store.MaxQuotes {
			continue
		}
		quoted, err := tx.Message(id)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
		if quoted.Channel != m.Channel && !byOwner {
			id = store.Withheld
		}
		ids = append(ids, id)
	}
	return ids, nil
}
