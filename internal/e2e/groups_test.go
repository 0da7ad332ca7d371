package e2e

import (
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/coder/websocket"
	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/internal/relay"
	"github.com/ratatoskr/ratatoskr/internal/relay/wire"
)

// groups is a relay with relay29's way of making channels: kind 9007 makes one that is
// open to anyone, whatever its tags, and only a kind 9002 changes that. It applies no
// deletion, and it enforces nothing but its refusals.
type groups struct {
	t   testing.TB
	key relay.Key

	mu      sync.Mutex
	events  []nostr.Event // oldest first
	subs    []groupSub
	refuses func(nostr.Filter) bool
}

type groupSub struct {
	conn   *websocket.Conn
	id     string
	filter nostr.Filter
}

func (h *hub) useGroups() *groups {
	g := &groups{t: h.t, key: relay.NewKey(), refuses: func(nostr.Filter) bool { return false }}
	server := httptest.NewServer(g)
	h.url = "ws" + strings.TrimPrefix(server.URL, "http")
	h.add("config.yml", "relay: "+h.url+"\n")
	h.keepChannels()
	h.t.Cleanup(server.Close)
	return g
}

func (g *groups) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer conn.CloseNow() //nolint:errcheck // it may have closed
	_ = wire.Write(conn, wire.Encode(wire.Auth, "challenge"))
	for {
		data, err := wire.Read(context.Background(), conn, wire.MaxFrame)
		if err != nil {
			return
		}
		if frame, err := wire.ParseClient(data); err == nil {
			g.handle(conn, frame)
		}
	}
}

// handle ignores failed writes, since a client may have gone.
func (g *groups) handle(conn *websocket.Conn, f wire.Frame) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case f.Label == wire.Auth, f.Label == wire.Event:
		if f.Event.Kind == nostr.KindSimpleGroupCreateGroup && len(g.of(f.Event.Kind, relay.Tag(f.Event, "h"))) > 0 {
			_ = wire.Write(conn, wire.Encode(wire.OK, f.Event.ID, false, "duplicate: group already exists"))
			return
		}
		g.events = append(g.events, *f.Event)
		for _, sub := range g.subs {
			sub.offer(f.Event)
		}
		_ = wire.Write(conn, wire.Encode(wire.OK, f.Event.ID, true, ""))
	case f.Label == wire.Req && g.refuses(f.Filters[0]):
		_ = wire.Write(conn, wire.Encode(wire.Closed, f.ID, "restricted: not a member"))
	case f.Label == wire.Req:
		sub := groupSub{conn, f.ID, f.Filters[0]}
		for _, ev := range slices.Backward(append(g.descriptions(), g.events...)) {
			sub.offer(&ev)
		}
		g.subs = append(g.subs, sub)
		_ = wire.Write(conn, wire.Encode(wire.EOSE, f.ID))
	}
}

func (s groupSub) offer(ev *nostr.Event) {
	if s.filter.Matches(ev) {
		_ = wire.Write(s.conn, wire.Encode(wire.Event, s.id, wire.EncodeEvent(ev)))
	}
}

// of returns a channel's events of one kind. It needs mu.
func (g *groups) of(kind int, channel string) []nostr.Event {
	return slices.DeleteFunc(slices.Clone(g.events), func(ev nostr.Event) bool {
		return ev.Kind != kind || relay.Tag(&ev, "h") != channel
	})
}

func (g *groups) stored(kind int, channel string) []nostr.Event {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.of(kind, channel)
}

func (g *groups) refuse(which func(nostr.Filter) bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.refuses = which
}

func (g *groups) descriptions() (all []nostr.Event) {
	for _, created := range g.events {
		if created.Kind != nostr.KindSimpleGroupCreateGroup {
			continue
		}
		id := relay.Tag(&created, "h")
		metadata, members := nostr.Tags{{"public"}, {"open"}}, nostr.Tags{{"p", created.PubKey}}
		for _, edit := range g.of(nostr.KindSimpleGroupEditMetadata, id) {
			metadata = edit.Tags
		}
		for _, added := range g.of(nostr.KindSimpleGroupAddUser, id) {
			members = append(members, nostr.Tag{"p", relay.Tag(&added, "p")})
		}
		for kind, tags := range map[int]nostr.Tags{
			nostr.KindSimpleGroupMetadata: metadata, nostr.KindSimpleGroupMembers: members,
		} {
			ev := nostr.Event{Kind: kind, CreatedAt: nostr.Now(), Tags: append(nostr.Tags{{"d", id}}, tags...)}
			must(g.t, g.key.Sign(&ev))
			all = append(all, ev)
		}
	}
	return all
}

func (u *user) create(channel string) {
	must(u.hub.t, u.connect().CreateChannel(u.hub.t.Context(), u.id, channel, "", ""))
}

func TestChannelsAreMadePrivateWhereCreatingThemDoesNot(t *testing.T) {
	h := newHub(t, answers())
	g := h.useGroups()
	h.add("channels.yml", "  lobby: {id: 7d2f0c1e-0000-4000-8000-000000000001}\n")
	h.as("orchestrator").create(h.owner.channelID("escalatie")) // as an earlier release did
	h.owner.create(h.owner.channelID("lobby"))
	out, _ := h.try("doctor")
	contains(t, out, "#escalatie is not private")

	h.up()
	for name, want := range map[string]int{"general": 1, "escalatie": 1, "lobby": 0} {
		equal(t, "edits of #"+name, len(g.stored(nostr.KindSimpleGroupEditMetadata, h.owner.channelID(name))), want)
	}
	out, _ = h.try("doctor")
	contains(t, out, "Only members can read or join 2 channels", "#lobby is not private")
}

func TestARefusedQueryNeitherBlocksNorGoesUnsaid(t *testing.T) {
	h := newHub(t, answers())
	g := h.useGroups()
	g.refuse(func(f nostr.Filter) bool { return slices.Contains(f.Kinds, nostr.KindSimpleGroupMembers) })
	h.up().owner.ask("hello", "odin answer")
	h.stop()

	general := h.owner.channelID("general")
	g.refuse(func(f nostr.Filter) bool { return slices.Contains(f.Tags["h"], general) })
	h.launch()
	contains(t, h.owner.hear("escalatie", "Nothing in #general is heard").Content, "restricted: not a member", "npub1")
}

func TestACommandThatWasDeletedWhileTheHubWasDownDoesNotRun(t *testing.T) {
	h := newHub(t, answers())
	h.useGroups()
	h.up().stop()
	taken, kept := h.owner.say("general", "!status"), h.owner.say("general", "!status")
	here := nostr.Tag{"h", h.owner.channelID("general")}
	must(t, h.owner.publish(h.owner.event(nostr.KindDeletion, "", here, nostr.Tag{"e", taken})))
	must(t, h.owner.publish(h.as("odin").event(nostr.KindDeletion, "", here, nostr.Tag{"e", kept})))
	h.up().owner.expect(kept, "notice")
	equal(t, "posts for the deleted one", h.owner.sync("general").following(taken).String(), "")
}

func TestADirectMessageGetsOneNotice(t *testing.T) {
	h := newHub(t, answers())
	g := h.useGroups()
	architect, reviewer := h.as("architect").id.Key.Public(), h.as("reviewer").id.Key.Public()
	h.owner.create("direct")
	must(t, h.owner.connect().AddMember(t.Context(), h.owner.id, "direct", architect))
	must(t, h.owner.publish(h.owner.event(nostr.KindSimpleGroupChatMessage, "psst", nostr.Tag{"h", "direct"})))
	must(t, h.owner.publish(h.owner.event(wire.KindGiftWrap, "sealed", nostr.Tag{"p", architect})))
	h.up().owner.hear("escalatie", "sent architect an encrypted direct message")
	h.stop()

	// Agents are looked at in the order of their handles.
	must(t, h.owner.publish(h.owner.event(wire.KindGiftWrap, "sealed", nostr.Tag{"p", reviewer})))
	h.up().owner.hear("escalatie", "sent reviewer an encrypted direct message")
	equal(t, "notices", strings.Count(h.owner.sync("escalatie").text(), "sent architect"), 1)
	said := g.stored(nostr.KindSimpleGroupChatMessage, "direct")
	equal(t, "messages in the direct channel", len(said), 2)
	contains(t, said[1].Content, "I read no direct messages", "@architect")
	equal(t, "model calls", h.calls(), 0)
}
