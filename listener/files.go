package listener

import (
	"context"
	"errors"
	"fmt"

	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/internal/agent"
	"github.com/ratatoskr/ratatoskr/internal/files"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/relay"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// collectFiles returns the files of each event that is new and from an active identity. Collecting may
// take a download, so it comes before the transaction that stores the events.
func (l *Listener) collectFiles(
	ctx context.Context, state *home.State, f *feed, events []nostr.Event,
) ([][]store.File, error) {
	all := make([][]store.File, len(events))
	for i := range events {
		ev := &events[i]
		if ev.Kind != nostr.KindSimpleGroupChatMessage || relay.Tags(ev, "imeta") == nil || int64(ev.CreatedAt) < f.since {
			continue
		}
		if author, _ := state.Author(ev.PubKey); !author.Active {
			continue
		}
		_, err := store.Get(ctx, l.parts.Store, func(tx *store.Tx) (store.Message, error) { return tx.Message(ev.ID) })
		if errors.Is(err, store.ErrNotFound) {
			all[i], err = files.Collect(ctx, l.parts.Store, state, ev)
		}
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// tellUnreadable says which of a message's files no agent will see.
func tellUnreadable(tx *store.Tx, c marker.Caller, m store.Message) error {
	for _, f := range m.Files {
		why, err := agent.Unreadable(tx, f)
		if err != nil {
			return err
		}
		if why != "" {
			tx.Post(c.Say(store.Notice, fmt.Sprintf("No agent can read %q: %s. The rest of the message counts.", f.Name, why)))
		}
	}
	return nil
}
