package e2e

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/internal/relay"
)

// user is someone with a key and a Nostr client.
type user struct {
	hub    *hub
	id     relay.Identity
	client *relay.Client
	ids    map[string]string // of channels, by name
	steady bool              // it subscribes once, as to the embedded relay

	mu       sync.Mutex
	followed map[string]bool
	events   map[string][]nostr.Event // by channel name
	arrived  chan struct{}            // closed and replaced on each delivery
}

// post is an event as a test reads it.
type post struct {
	nostr.Event
	author string
}

func (p post) tag(name string) string { return relay.Tag(&p.Event, name) }
func (p post) kind() string           { return p.tag("ratatoskr") }
func (p post) follows(id string) bool { return slices.Contains(relay.Tags(&p.Event, "cause"), id) }

type posts []post

// String is "author type" for each post, the shape that tests compare.
func (ps posts) String() string {
	shapes := make([]string, len(ps))
	for i, p := range ps {
		shapes[i] = strings.TrimSpace(strings.TrimPrefix(p.author, "orchestrator") + " " + p.kind())
	}
	return strings.Join(shapes, ", ")
}

func (ps posts) text() string {
	var b strings.Builder
	for _, p := range ps {
		fmt.Fprintln(&b, p.Content)
	}
	return b.String()
}

func (ps posts) last() post { return ps[len(ps)-1] }

func (ps posts) where(keep func(post) bool) posts {
	return slices.DeleteFunc(slices.Clone(ps), func(p post) bool { return !keep(p) })
}

func (ps posts) ofKind(kind string) posts {
	return ps.where(func(p post) bool { return p.kind() == kind })
}

func (u *user) connect() *relay.Client {
	if u.client == nil {
		u.client = relay.NewClient(u.hub.url, relay.Options{Steady: u.steady, Log: slog.New(slog.DiscardHandler)})
		u.followed, u.events, u.arrived = map[string]bool{}, map[string][]nostr.Event{}, make(chan struct{})
		u.hub.t.Cleanup(func() { u.client.Close() })
	}
	return u.client
}

func (u *user) channelID(name string) string {
	if u.ids[name] == "" {
		u.ids = map[string]string{}
		for _, channel := range u.hub.config().Channels {
			u.ids[channel.Name] = channel.ID
		}
	}
	return u.ids[name]
}

func (u *user) sign(channel, text string, at time.Time, tags ...nostr.Tag) nostr.Event {
	ev := nostr.Event{
		Kind: 9, CreatedAt: nostr.Timestamp(at.Unix()), Content: text,
		Tags: append(nostr.Tags{{"h", u.channelID(channel)}, {"nonce", rand.Text()}}, tags...),
	}
	must(u.hub.t, u.id.Key.Sign(&ev))
	return ev
}

func (u *user) publish(ev nostr.Event) error {
	return u.connect().Publish(u.hub.t.Context(), u.id, ev)
}

// say sends a message, as often as it takes, and returns its id.
func (u *user) say(channel, text string, tags ...nostr.Tag) string {
	u.hub.t.Helper()
	ev := u.sign(channel, text, time.Now(), tags...)
	eventually(u.hub.t, "the relay to take "+text[:min(len(text), 40)], func() bool { return u.publish(ev) == nil })
	return ev.ID
}

func replyTo(id string) nostr.Tag { return nostr.Tag{"e", id, "", "reply"} }

// watch follows a channel, and returns its events so far and a signal for more.
func (u *user) watch(channel string) ([]nostr.Event, <-chan struct{}) {
	client, id := u.connect(), u.channelID(channel)
	u.mu.Lock()
	defer u.mu.Unlock()
	if !u.followed[channel] {
		u.followed[channel] = true
		go client.Follow(u.hub.t.Context(), u.id, relay.Feed{
			Channel: id, Since: func() time.Time { return time.Unix(1, 0) }, State: func(error) {},
			Deliver: func(events []nostr.Event) error {
				u.mu.Lock()
				defer u.mu.Unlock()
				u.events[channel] = append(u.events[channel], events...)
				close(u.arrived)
				u.arrived = make(chan struct{})
				return nil
			},
		})
	}
	return u.events[channel], u.arrived
}

// await returns all of a channel's posts, once one of them matches.
func (u *user) await(channel, what string, match func(post) bool) posts {
	u.hub.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for {
		events, more := u.watch(channel)
		all := make(posts, len(events))
		for i, ev := range events {
			all[i].Event = ev
		}
		if slices.ContainsFunc(all, match) {
			cfg := u.hub.config()
			for i := range all {
				author, _ := cfg.Author(all[i].PubKey)
				all[i].author = author.Handle
			}
			return all
		}
		select {
		case <-more:
		case <-ctx.Done():
			u.hub.t.Fatalf("#%s never showed %s. It has:\n%s", channel, what, all.text())
		}
	}
}

// hear returns the first post in a channel that holds text.
func (u *user) hear(channel, text string) post {
	u.hub.t.Helper()
	match := func(p post) bool { return p.kind() != "" && strings.Contains(p.Content, text) }
	return u.await(channel, text, match).where(match)[0]
}

// first returns the first post of a kind that follows from a message.
func (u *user) first(channel, id, kind string) post {
	u.hub.t.Helper()
	match := func(p post) bool { return p.follows(id) && p.kind() == kind }
	return u.await(channel, "a "+kind, match).where(match)[0]
}

// outcome returns all that follows from a message in a channel, once it has ended.
func (u *user) outcome(channel, id string) posts {
	u.hub.t.Helper()
	all := u.await(channel, "a final post", func(p post) bool { return p.follows(id) && p.tag("final") != "" })
	return all.where(func(p post) bool { return p.follows(id) })
}

// ask says something in #general and returns its outcome, which must have the given shape.
func (u *user) ask(text, shape string, tags ...nostr.Tag) posts {
	u.hub.t.Helper()
	return u.expect(u.say("general", text, tags...), shape)
}

func (u *user) expect(id, shape string) posts {
	u.hub.t.Helper()
	got := u.outcome("general", id)
	if got.String() != shape {
		u.hub.t.Fatalf("got posts %q, want %q:\n%s", got, shape, got.text())
	}
	return got
}

// sync returns a channel's posts once the hub has read, and sent, all before now.
func (u *user) sync(channel string) posts {
	u.hub.t.Helper()
	id := u.say(channel, "!help")
	return u.await(channel, "help", func(p post) bool { return p.follows(id) }).where(func(p post) bool {
		return p.kind() != "" && !p.follows(id)
	})
}
