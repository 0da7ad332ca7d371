package server

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/internal/relay"
	"github.com/ratatoskr/ratatoskr/internal/relay/wire"
)

func TestSignIn(t *testing.T) {
	f := newFixture(t)
	for name, spoil := range map[string]func(*nostr.Event){
		"no relay tag":     func(ev *nostr.Event) { ev.Tags = ev.Tags[1:] },
		"another relay":    func(ev *nostr.Event) { ev.Tags[0][1] = "ws://relay.example" },
		"longer challenge": func(ev *nostr.Event) { ev.Tags[1][1] += "x" },
		"another kind":     func(ev *nostr.Event) { ev.Kind = 9 },
		"old":              func(ev *nostr.Event) { ev.CreatedAt -= 1000 },
	} {
		t.Log(name)
		s := f.dial(annKey)
		ev := s.auth(f.url)
		spoil(ev)
		must(t, annKey.Sign(ev))
		s.expect(wire.Auth, ev, "invalid:")
		s.hungUp("refused")
	}

	s := f.dial(relay.NewKey())
	s.expect(wire.Auth, s.auth(f.url), "restricted:")

	s = f.dial(annKey)
	forged := s.auth(f.url)
	forged.PubKey = adminKey.Public()
	forged.ID = forged.GetID()
	s.expect(wire.Auth, forged, "invalid:")

	s = f.dial(annKey)
	s.refused("auth-required:", 9, general)
	s.closed(chat, "auth-required:")
	s.expect(wire.Auth, s.auth(strings.Replace(f.url, "ws", "wss", 1)+"/"), "")
	s.post(9, "in", general)
	s.key = adminKey
	s.expect(wire.Auth, s.auth(f.url), "restricted:")
	s.refused("invalid:", 9, general)
}

func TestNamesHost(t *testing.T) {
	for tag, want := range map[string]bool{
		"wss://Chat.example/": true, "wss://chat.example:443": true, "ws://chat.example:80/relay": true,
		"ws://chat.example:81": false, "wss://chat.example.org": false, "wss://chat.example@other.example": false,
		"https://chat.example": false, "chat.example": false, "": false,
	} {
		if namesHost(tag, "chat.example") != want {
			t.Errorf("%q: want %v", tag, want)
		}
	}
}

func TestAnonymousSocketTimesOut(t *testing.T) {
	f := newFixture(t)
	f.mu.Lock()
	f.signInTimeout = 50 * time.Millisecond
	f.mu.Unlock()
	f.dial(annKey).hungUp("no sign-in in time")
}

func TestRevokedKeyLosesEverything(t *testing.T) {
	f := newFixture(t)
	listening, asking := f.signIn(annKey), f.signIn(annKey)
	listening.subscribe("live", chat)
	f.revoked.Store(annKey.Public(), true)

	f.admin.post(9, "secret", general)
	listening.hungUp("not a member")
	asking.closed(chat, "restricted:")
	f.ann.refused("restricted:", 9, general)
	f.ann.hungUp("not a member")
}

func TestBadFramesGetAnAnswer(t *testing.T) {
	f := newFixture(t)
	for _, frame := range []string{`hello`, `[]`, `["EVENT",7]`, `["COUNT","c",{}]`} {
		must(t, wire.Write(f.ann.ws, []byte(frame)))
		f.ann.next(wire.Notice)
	}
	for _, filter := range []string{
		`{"kinds":"9"}`, `{"search":"x"}`, `{"#cause":["x"]}`,
		`{"kinds":[9` + strings.Repeat(",9", maxFilterValues) + `]}`,
	} {
		f.ann.closed(json.RawMessage(filter), "invalid:")
	}
	f.ann.post(9, strings.Repeat("<", wire.MaxFrame-500), general)
	f.ann.send(wire.Event, wire.EncodeEvent(f.ann.sign(nostr.Now(), 9, strings.Repeat("x", wire.MaxFrame), general)))
	f.ann.hungUp("at most 512 KiB")
}

func TestSubscriptionsAreBounded(t *testing.T) {
	f := newFixture(t)
	for i := range maxSubscriptions {
		f.ann.subscribe(strconv.Itoa(i), chat)
	}
	f.ann.closed(chat, "restricted:")
	f.ann.subscribe("0", chat) // replacing one adds none
}

func TestSlowReaderIsDroppedAlone(t *testing.T) {
	f := newFixture(t)
	const subscriptions, messages = 100, 4
	for i := range subscriptions {
		f.ann.subscribe(strconv.Itoa(i), chat)
	}
	reader := f.signIn(adminKey)
	reader.subscribe("live", chat)
	for i := range messages {
		f.admin.post(9, strconv.Itoa(i)+strings.Repeat("x", 400<<10), general)
		reader.next(wire.Event)
	}
	for range subscriptions * messages {
		if _, err := f.ann.read(); err != nil {
			return
		}
	}
	t.Error("the relay queued everything")
}

func TestNoGapOrRepeatBetweenStoredAndLive(t *testing.T) {
	f := newFixture(t)
	const messages = 100
	var readers []*socket
	for range 10 {
		readers = append(readers, f.signIn(annKey))
	}
	for i := range messages {
		f.admin.send(wire.Event, wire.EncodeEvent(f.admin.sign(nostr.Now(), 9, strconv.Itoa(i), general)))
		if i%10 == 5 {
			readers[i/10].send(wire.Req, "all", chat)
			f.admin.next(wire.OK) // keeps the relay in the middle of the burst
		}
	}
	for _, r := range readers {
		seen, live := map[string]bool{}, false
		for len(seen) < messages || !live {
			frame, err := r.read()
			must(t, err)
			if frame.Label == wire.EOSE {
				live = true
				continue
			}
			if text := frame.Event.Content; seen[text] || live && text != strconv.Itoa(len(seen)) {
				t.Fatalf("message %s after %d others", text, len(seen))
			}
			seen[frame.Event.Content] = true
		}
	}
}
