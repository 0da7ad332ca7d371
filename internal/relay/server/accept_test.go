package server

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/internal/relay"
	"github.com/ratatoskr/ratatoskr/internal/relay/wire"
)

func about(ev *nostr.Event) nostr.Tag { return nostr.Tag{"e", ev.ID} }

func TestEventChecks(t *testing.T) {
	f := newFixture(t)
	ev := f.ann.post(9, "hello", general)
	if !f.ann.expect(wire.Event, ev, "duplicate:").Accepted {
		t.Error("a resend is not OK")
	}
	for _, id := range []string{"ab", strings.Repeat("a", 64)} {
		forged := *ev
		forged.ID = id
		f.ann.expect(wire.Event, &forged, "invalid:")
	}
	for _, at := range []nostr.Timestamp{nostr.Now() - 1000, nostr.Now() + 1000, math.MinInt64, math.MaxInt64} {
		f.ann.expect(wire.Event, f.ann.sign(at, 9, "untimely", general), "invalid:")
	}
	f.admin.expect(wire.Event, ev, "invalid:")
	f.ann.refused("restricted:", 9)
	f.ann.refused("invalid:", 9, general, nostr.Tag{"h", "other"})
	f.ann.refused("invalid:", 9, append(slices.Repeat(nostr.Tags{{"t", "x"}}, maxTags), general)...)
	f.admin.refused("blocked:", 39002, nostr.Tag{"d", "general"})
	f.admin.refused("blocked:", 22242)
	f.ann.sees(chat, "hello")
}

func TestOutsiderGetsNothing(t *testing.T) {
	f := newFixture(t)
	f.bob.subscribe("everything", nostr.Filter{})
	ev := f.ann.post(9, "secret", general, nostr.Tag{"p", bobKey.Public()})
	f.ann.post(7, "+", about(ev))
	f.ann.post(wire.KindTyping, "", general)
	f.admin.post(9002, "", general, nostr.Tag{"name", "renamed"})
	f.ann.post(0, "profile")
	if got := f.bob.next(wire.Event).Event; got.Kind != 0 {
		t.Errorf("bob got %v live", got)
	}

	f.bob.sees(nostr.Filter{}, "profile")
	f.bob.sees(nostr.Filter{IDs: []string{ev.ID}}, "")
	f.bob.sees(nostr.Filter{Tags: nostr.TagMap{"p": {bobKey.Public()}}}, "")
	f.bob.closed(nostr.Filter{Tags: nostr.TagMap{"h": {"general"}}}, "restricted:")
	f.bob.refused("restricted:", 9, general)
	f.bob.refused("restricted:", wire.KindTyping, general)
	f.bob.refused("invalid:", 7, about(ev))
	f.bob.refused("restricted:", 9021, general)
}

func TestOnlyAdminsAdminister(t *testing.T) {
	f := newFixture(t)
	bob := nostr.Tag{"p", bobKey.Public()}
	for _, kind := range []int{9000, 9001, 9002, 9007} {
		f.ann.refused("restricted:", kind, general, bob)
		f.admin.refused("invalid:", kind, nostr.Tag{"h", "No Such"}, bob)
	}
	f.admin.refused("duplicate:", 9007, general)
	f.admin.refused("invalid:", 9000, general, nostr.Tag{"p", bobKey.Npub()})
	f.ann.refused("duplicate:", 9021, general)
}

func TestMembershipTakesEffectAtOnce(t *testing.T) {
	f := newFixture(t)
	bob := nostr.Tag{"p", bobKey.Public()}
	live := f.signIn(bobKey)
	live.subscribe("live", nostr.Filter{Kinds: []int{0, 9, 39002}})

	added := f.admin.post(9000, "", general, bob)
	list := live.next(wire.Event).Event
	if relay.Verify(list) != nil || !slices.Contains(relay.Tags(list, "p"), bobKey.Public()) {
		t.Errorf("got %v", list)
	}
	f.bob.post(9, "in", general)
	live.next(wire.Event)
	only := f.signIn(bobKey)
	only.subscribe("only", nostr.Filter{Kinds: []int{9}, Tags: nostr.TagMap{"h": {general[1]}}})

	f.admin.post(9001, "", general, bob)
	if got := only.next(wire.Closed); got.ID != "only" || got.Text != string(errOutsider) {
		t.Errorf("got %v", got)
	}
	f.admin.expect(wire.Event, added, "duplicate:") // and no way back in
	f.ann.post(9, "out", general)
	f.ann.post(0, "profile")
	if got := live.next(wire.Event).Event; got.Kind != 0 {
		t.Errorf("bob got %v after his removal", got)
	}
	f.ann.post(9022, "", general)
	f.ann.refused("restricted:", 9, general)
}

func TestArchiveSurvivesARestart(t *testing.T) {
	f := newFixture(t)
	ev := f.ann.post(9, "kept", general)
	f.admin.post(9002, "", general, nostr.Tag{"name", "Algemeen"}, nostr.Tag{"archived", "true"})
	signer := f.store.key.Public()
	must(t, f.Close())
	f.ann.hungUp("shutting down")

	f.start()
	f.ann.sees(chat, "kept")
	f.ann.refused(string(errArchived), 9, general)
	f.ann.expect(wire.Event, ev, "duplicate:")
	f.admin.post(9002, "", general, nostr.Tag{"archived", "false"})
	f.ann.post(9, "again", general)

	got := f.ann.query(nostr.Filter{Kinds: descriptions, Authors: []string{signer}})
	if len(got) != 3 || relay.Tag(got[2], "name") != "Algemeen" || relay.Tag(got[1], "p") != adminKey.Public() ||
		len(relay.Tags(got[0], "p")) != 2 {
		t.Errorf("descriptions: %v", got)
	}
}

func TestProfileIsReplaced(t *testing.T) {
	f, now := newFixture(t), nostr.Now()
	f.ann.expect(wire.Event, f.ann.sign(now, 0, "first"), "")
	f.ann.expect(wire.Event, f.ann.sign(now, 0, "second"), "")
	f.ann.expect(wire.Event, f.ann.sign(now, 0, "first"), "duplicate:")
	f.ann.expect(wire.Event, f.ann.sign(now-1, 0, "stale"), "duplicate:")
	f.bob.sees(nostr.Filter{Kinds: []int{0}}, "second")
}

func TestTypingIsLiveOnly(t *testing.T) {
	f := newFixture(t)
	typing := nostr.Filter{Kinds: []int{wire.KindTyping}}
	f.admin.subscribe("live", typing)
	f.ann.post(wire.KindTyping, "…", general)
	f.admin.next(wire.Event)
	f.ann.sees(typing, "")
}

func TestReactionsEditsAndDeletes(t *testing.T) {
	f := newFixture(t)
	visible := nostr.Filter{Kinds: []int{9, 7, wire.KindEdit}, Tags: nostr.TagMap{"h": {"general"}}}
	hers, rude, his := f.ann.post(9, "hers", general), f.ann.post(9, "rude", general), f.admin.post(9, "his", general)
	f.ann.post(7, "+", about(his))
	f.ann.post(wire.KindEdit, "edited", general, about(hers))
	f.ann.sees(visible, "edited + his rude hers")

	for _, kind := range []int{wire.KindEdit, 5, 9005} {
		f.ann.refused("restricted:", kind, general, about(his))
		f.ann.refused("restricted:", kind, general, about(hers), about(his))
		f.ann.refused("invalid:", kind, general)
		f.ann.refused("invalid:", kind, nostr.Tag{"h", "other"}, about(hers))
	}
	f.ann.post(5, "", about(hers))
	f.admin.post(9005, "", general, about(rude))
	f.ann.expect(wire.Event, rude, "duplicate:")
	f.ann.sees(visible, "+ his")
	f.ann.sees(nostr.Filter{IDs: []string{hers.ID, rude.ID}}, "")
}

func TestStorageFailureIsNeverOK(t *testing.T) {
	f := newFixture(t)
	_, err := f.store.db.Write.Exec(`PRAGMA query_only = 1`)
	must(t, err)
	f.ann.refused("error:", 9, general)
	f.admin.refused("error:", 9000, general, nostr.Tag{"p", bobKey.Public()})
	f.bob.sees(nostr.Filter{}, "")
}
