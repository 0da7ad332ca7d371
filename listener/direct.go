package listener

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/relay"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

const (
	directEvery = 30 * time.Second
	// directAge covers the two days by which NIP-17 backdates a message.
	directAge = 3 * 24 * time.Hour
)

// turnAwayDirectMessages tells people who write to an agent directly that nobody reads such messages.
// Rights, history and the log all go by channel, so an agent answers only in a channel. The search is best effort,
// since many relays have no direct messages and refuse the queries.
func (l *Listener) turnAwayDirectMessages(ctx context.Context) {
	for tick := time.Tick(directEvery); ; {
		state := l.parts.Home.State()
		for _, agent := range state.Fleet() {
			signer, _ := state.Signer(agent.Handle)
			err := errors.Join(l.answerDirect(ctx, state, signer), l.reportEncrypted(ctx, state, signer))
			if err != nil {
				l.parts.Log.Debug("cannot look for direct messages", "agent", agent.Handle, "err", err)
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}

// answerDirect posts a notice in each direct channel in which a person has the last word.
func (l *Listener) answerDirect(ctx context.Context, state *home.State, agent relay.Identity) error {
	channels, err := l.parts.Relay.DirectChannels(ctx, agent)
	errs := []error{err}
	for _, id := range channels {
		if _, listed := state.ChannelByID(id); listed {
			continue
		}
		events, err := l.parts.Relay.Recent(ctx, agent, id, time.Now().Add(-directAge))
		if last := unansweredIn(state, events, agent.Key.Public()); last != nil {
			err = l.parts.Relay.Notify(ctx, agent, last, "I read no direct messages, and nothing here is acted on. "+
				"Write in one of the hub's channels, and mention @"+agent.Name+".")
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// unansweredIn returns a person's last message among events, which are newest first,
// unless the agent has written since.
func unansweredIn(state *home.State, events []*nostr.Event, agentKey string) *nostr.Event {
	i := slices.IndexFunc(events, func(ev *nostr.Event) bool {
		author, _ := state.Author(ev.PubKey)
		return author.Role == config.Person && author.Active
	})
	if i < 0 || slices.ContainsFunc(events, func(ev *nostr.Event) bool {
		return ev.PubKey == agentKey && (ev.CreatedAt > events[i].CreatedAt || relay.Tag(ev, "cause") == events[i].ID)
	}) {
		return nil
	}
	return events[i]
}

// reportEncrypted tells the owner of encrypted messages, whose sender may be hidden. Anyone
// on the relay can send one, so the owner is told at most once a day for each agent.
func (l *Listener) reportEncrypted(ctx context.Context, state *home.State, agent relay.Identity) error {
	events, err := l.parts.Relay.Encrypted(ctx, agent, time.Now().Add(-directAge))
	if len(events) == 0 {
		return err
	}
	escalation, _ := state.Channel(state.Escalation)
	return l.update(ctx, func(tx *store.Tx) error {
		topic, anyNew := "encrypted/"+agent.Name, false
		seen := []string{tx.Now.Format(time.DateOnly)}
		for _, ev := range events {
			anyNew = tx.Once(topic, ev.ID) || anyNew
			seen = append(seen, ev.ID)
		}
		if anyNew && tx.Once(topic, seen[0]) {
			text := fmt.Sprintf("Someone has sent %s an encrypted direct message. "+
				"Agents read no direct messages; write in a channel, and mention @%[1]s.", agent.Name)
			tx.Post(store.Post{Type: store.Notice, Ring: true, Text: text}.In(escalation.ID))
		}
		tx.Forget(topic, seen...)
		return nil
	})
}
