package listener

import (
	"iter"

	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/relay"
	"github.com/ratatoskr/ratatoskr/internal/relay/wire"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// deletionsFirst yields the indexes of events, with the deletions first: a command
// that was taken back while the hub was down must not run before its deletion is read.
func deletionsFirst(events []nostr.Event) iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, deletions := range []bool{true, false} {
			for i := range events {
				isDeletion := events[i].Kind == nostr.KindDeletion || events[i].Kind == nostr.KindSimpleGroupDeleteEvent
				if isDeletion == deletions && !yield(i) {
					return
				}
			}
		}
	}
}

// amend applies a deletion or an edit, and reports whether it changed anything. It starts
// nothing. Authorship is checked here, since NIP-09 does not leave that to the relay.
func amend(tx *store.Tx, state *home.State, f *feed, ev *nostr.Event) (changed bool, err error) {
	author, _ := state.Author(ev.PubKey)
	if !author.Active {
		return false, nil
	}
	a := store.Amendment{Message: relay.Tag(ev, "e"), Channel: f.channel, By: author.Handle}
	if ev.Kind == wire.KindEdit {
		return tx.EditMessage(a, readable(state, ev), int64(ev.CreatedAt)), nil
	}
	moderator := ev.Kind == nostr.KindSimpleGroupDeleteEvent && (a.By == state.Owner || a.By == state.Orchestrator())
	for _, a.Message = range relay.Tags(ev, "e") {
		if !nostr.IsValid32ByteHex(a.Message) {
			continue
		}
		deleted, err := tx.DeleteMessage(a, moderator)
		if err != nil {
			return false, err
		}
		changed = changed || deleted
	}
	return changed, nil
}
