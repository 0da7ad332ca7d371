package listener

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/relay"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// staleCommand is the age past which a command may no longer be what its author wants.
const staleCommand = 24 * time.Hour

// justBefore is how many seconds before the hub first listened a message may still have its
// author waiting for an answer.
const justBefore = 600

// receive takes a channel's verified events, oldest first. Each is stored in
// one transaction with all that it starts, so it is handled exactly once.
func (l *Listener) receive(ctx context.Context, f *feed, events []nostr.Event) error {
	state := l.parts.Home.Refresh(ctx) // a key revoked a moment ago has no rights
	cursor, stored, anyNew := f.cursor.Load(), f.stored, false
	attached, err := l.collectFiles(ctx, state, f, events)
	if err != nil {
		return err
	}
	err = l.update(ctx, func(tx *store.Tx) (err error) {
		for i := range deletionsFirst(events) {
			var isNew bool
			if events[i].Kind == nostr.KindSimpleGroupChatMessage {
				isNew, err = l.take(tx, state, f, &events[i], attached[i])
			} else {
				isNew, err = amend(tx, state, f, &events[i])
			}
			if err != nil {
				return err
			}
			anyNew = anyNew || isNew
			cursor = max(cursor, min(int64(events[i].CreatedAt), tx.Now.Unix()))
		}
		// The echo of our own post is seldom worth a write.
		if anyNew || cursor > stored+overlap {
			tx.MoveCursor(f.channel, cursor)
			stored = cursor
		}
		return nil
	})
	if err != nil {
		l.parts.Log.Error("cannot store messages; they will be fetched again", "channel", f.channel, "err", err)
		return err
	}
	f.cursor.Store(cursor)
	f.stored = stored
	if anyNew {
		l.turns.kick(f.channel)
	}
	return nil
}

// take stores one message and, if it is new and counts, acts on it.
func (l *Listener) take(
	tx *store.Tx, state *home.State, f *feed, ev *nostr.Event, attached []store.File,
) (isNew bool, err error) {
	author, known := state.Author(ev.PubKey)
	m := store.Message{
		ID: ev.ID, Channel: f.channel, Author: author.Handle,
		CreatedAt: int64(ev.CreatedAt), Content: readable(state, ev),
	}
	if m.Thread, m.Parent, err = place(tx, f.channel, ev); err != nil {
		return false, err
	}
	parent, err := tx.Message(m.Parent)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return false, err
	}
	deleted, err := tx.WasDeleted(m)
	if err != nil {
		return false, err
	}
	var command *marker.Command
	switch {
	case !known || !author.Active:
		m.Type, m.Content = store.Ignored, ""
	case deleted:
		m.Type, m.Content = store.Deleted, ""
	case author.Role != config.Person && author.Role != config.Program:
		m.Type = store.Answer
	default:
		command = l.command(state, ev, parent)
		m.Command, m.Files = command != nil, attached
		if m.Quotes, err = quotes(tx, m, ev, m.Author == state.Owner); err != nil {
			return false, err
		}
	}
	if !tx.AddMessage(m) {
		return false, nil
	}
	if m.CreatedAt < f.since {
		if m.Type == "" && m.CreatedAt > f.since-justBefore {
			unanswered(tx, m, "it is dated before the hub first listened in this channel, so it starts nothing; send it again")
		}
		return true, nil
	}
	if m.Type == store.Ignored {
		tx.AddStranger(ev.PubKey)
		l.parts.Log.Warn("ignored a message: its key is not active in identities.yml", "key", ev.PubKey, "channel", f.channel)
	}
	if m.Type != "" {
		return true, nil
	}

	caller := marker.Caller{State: state, Actor: m.Author, Origin: m.Origin(), Signed: ev}
	if err := tellUnreadable(tx, caller, m); err != nil {
		return false, err
	}
	limit := state.Limits.MessageBytes
	switch {
	case command == nil && author.Role == config.Program:
		unanswered(tx, m, "an outside program starts no turn; it can only give commands")
	case len(ev.Content) > limit:
		caller.Refuse(tx, fmt.Sprintf("That message was not read: it has %d bytes, and limits.message_bytes is %d. "+
			"Send it in parts, or put it in a repository and name the file.", len(ev.Content), limit))
	case command == nil:
		return true, ask(tx, caller, m, parent, relay.Tags(ev, "p"))
	default:
		if tx.Now.Sub(ev.CreatedAt.Time()) > staleCommand {
			command.Fault = errors.New("it is over 24 hours old; send it again if you still want it")
		}
		command.Run(tx, caller)
	}
	return true, nil
}

// readable is the text that is stored for an event.
func readable(state *home.State, ev *nostr.Event) string {
	if len(ev.Content) > state.Limits.MessageBytes {
		return fmt.Sprintf("[a message of %d bytes, too long to read]", len(ev.Content))
	}
	return ev.Content
}

// command returns the command that an event is or, as a reply that names no agent,
// stands for. It is nil for a message that is for an agent.
func (l *Listener) command(state *home.State, ev *nostr.Event, parent store.Message) *marker.Command {
	if command := l.parts.Table.ParseTyped(state.Config, ev.Content); command != nil || parent.ID == "" {
		return command
	}
	if !named(state, ev.Content, relay.Tags(ev, "p")).nobody() {
		return nil
	}
	return l.parts.Table.ParseReply(parent, ev.Content)
}

// ask queues a turn for each agent that should answer m.
func ask(tx *store.Tx, c marker.Caller, m, parent store.Message, tagged []string) error {
	channel, _ := c.ChannelByID(m.Channel)
	to, err := answerers(tx, c.State, m, parent, tagged)
	if err != nil {
		return err
	}
	agents := to.agents
	tx.Log(store.Entry{Stream: c.Origin.Stream(), Kind: "message", Actor: m.Author, Cause: m.ID,
		Text: "for " + cmp.Or(strings.Join(agents, ", "), "nobody")})
	for _, who := range to.absent {
		if who == channel.DefaultAgent {
			who += ", who answers in this channel,"
		}
		tx.Post(failure(c, who+" is not running. `!status` says why."))
	}
	if len(to.unknown) > 0 {
		tx.Post(failure(c, noSuchAgent(c.State, to.unknown)))
	}
	if to.nobody() {
		unanswered(tx, m, fmt.Sprintf("no agent answers in #%s; mention one, as @name, "+
			"or set its default_agent in channels.yml", channel.Name))
	}
	if len(agents) > store.MaxTurns {
		c.Refuse(tx, fmt.Sprintf("Not asked: %s, because %v. Ask them in another message.",
			strings.Join(agents[store.MaxTurns:], ", "), store.ErrTooManyTurns))
		agents = agents[:store.MaxTurns]
	}
	if asked := slices.Concat(agents, to.absent); len(asked) > 0 {
		tx.SetAsked(m.ID, asked)
	}
	turns := make([]store.Turn, len(agents))
	for i, handle := range agents {
		turns[i] = store.Turn{Kind: store.Asked, Agent: handle}
	}
	return tx.QueueTurns(c.Origin, turns...)
}

// unanswered records why the hub stays silent, for `!why` and for a terminal
// that waits.
func unanswered(tx *store.Tx, m store.Message, why string) {
	tx.Log(store.Entry{Stream: m.Origin().Stream(), Kind: store.Unanswered, Cause: m.ID, Text: why})
}

// failure is the notice that an agent gives no answer. Its Failed outcome
// distinguishes it from a notice after which the answer still comes.
func failure(c marker.Caller, text string) store.Post {
	post := c.Say(store.Notice, text)
	post.Outcome = store.Failed
	return post
}
