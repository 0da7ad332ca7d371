package relay

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nbd-wtf/go-nostr"
)

func TestParseKey(t *testing.T) {
	key := NewKey()
	for _, text := range []string{key.Nsec(), key.Hex(), strings.ToUpper(key.Hex()), "\ufeff " + key.Nsec() + "\r\n"} {
		if got, err := ParseKey(text); err != nil || got != key {
			t.Errorf("got %v, %v; want %v", got, err, key)
		}
	}
	for _, text := range []string{
		"", "01", key.Hex()[2:], key.Hex() + "zz", key.Nsec()[:60], key.Npub(),
		strings.Repeat("0", 64), strings.Repeat("f", 64),
	} {
		_, err := ParseKey(text)
		if err == nil || len(text) > 20 && strings.Contains(err.Error(), text[10:20]) {
			t.Errorf("ParseKey(%q): %v", text, err)
		}
	}
}

func TestThePublicKeyIsTheLibrarys(t *testing.T) {
	for range 50 {
		key := NewKey()
		if want, err := nostr.GetPublicKey(key.Hex()); err != nil || key.Public() != want {
			t.Errorf("got %s, want %s: %v", key.Public(), want, err)
		}
	}
}

func TestKeyNeverPrintsItsSecret(t *testing.T) {
	key := NewKey()
	hidden := struct{ key Key }{key}
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%x", "%d"} {
		text := fmt.Sprintf(strings.Repeat(verb, 4), key, &key, Identity{Key: key}, hidden)
		for _, secret := range []string{
			key.Hex(), key.Nsec(), key.secret.Value(), strings.Trim(fmt.Sprintf("%q", key.secret.Value()), `"`),
		} {
			if strings.Contains(text, secret) {
				t.Errorf("%s prints the secret", verb)
			}
		}
	}
}

func TestSignAndVerify(t *testing.T) {
	key := NewKey()
	good := nostr.Event{Kind: 9, Content: "hé\n\x01<"}
	if err := key.Sign(&good); err != nil {
		t.Fatal(err)
	}
	var seen Verifier
	if err := seen.Verify(&good); err != nil {
		t.Fatal(err)
	}
	for name, spoil := range map[string]func(*nostr.Event){
		"short id":        func(ev *nostr.Event) { ev.ID = "ab" },
		"other id":        func(ev *nostr.Event) { ev.ID = strings.Repeat("a", 64) },
		"other content":   func(ev *nostr.Event) { ev.Content = "x"; ev.ID = ev.GetID() },
		"other author":    func(ev *nostr.Event) { ev.PubKey = NewKey().Public(); ev.ID = ev.GetID() },
		"changed content": func(ev *nostr.Event) { ev.Content = "x" },
		"other signature": func(ev *nostr.Event) { ev.Sig = strings.Repeat("a", 128) },
		"short signature": func(ev *nostr.Event) { ev.Sig = "ab" },
		"empty":           func(ev *nostr.Event) { *ev = nostr.Event{} },
	} {
		ev := good
		spoil(&ev)
		if Verify(&ev) == nil || seen.Verify(&ev) == nil {
			t.Errorf("%s verifies", name)
		}
	}
	if key.Sign(&nostr.Event{Content: "\xff"}) == nil || key.Sign(&nostr.Event{Tags: nostr.Tags{{"t", "\xff"}}}) == nil {
		t.Error("signed invalid UTF-8")
	}
	if (Key{}).Sign(&nostr.Event{}) == nil {
		t.Error("the zero key signs")
	}
}

func TestTagsMatchExactly(t *testing.T) {
	ev := &nostr.Event{Tags: nostr.Tags{{}, {"p"}, {"pp", "a"}, {"p", "b"}, {"p", "c"}}}
	if Tag(ev, "p") != "b" || Tag(ev, "h") != "" || !slices.Equal(Tags(ev, "p"), []string{"b", "c"}) {
		t.Errorf("got %q and %q", Tag(ev, "p"), Tags(ev, "p"))
	}
}

func TestPaceStaysWithinBuzzQuotas(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// within counts the sends that a new key makes in a span, each as soon as it may.
		within := func(span time.Duration, send func(pace, context.Context) error) (n int) {
			ctx, cancel := context.WithTimeout(t.Context(), span)
			defer cancel()
			for p := newPace(true); send(p, ctx) == nil; {
				n++
			}
			return n
		}
		if n := within(time.Millisecond, pace.subscription); n < 16 {
			t.Errorf("only %d queries go at once, and catching up on five channels takes 16", n)
		}
		frames, later := 2*within(5*time.Second, pace.subscription), 2*within(time.Minute, pace.subscription)
		if stored := within(time.Minute, pace.event); frames >= 50 || later >= 12*50 || later < 300 || stored >= 60 {
			t.Errorf("%d frames in 5 s; in a minute %d, or %d stored events", frames, later, stored)
		}
		typing := 0
		for p := newPace(true); p.spare(); {
			typing++
		}
		if typing != framesPerSpan/2 || !newPace(false).spare() {
			t.Errorf("typing takes %d frames, or none where there is no quota", typing)
		}
	})
}

func TestRecentIsBounded(t *testing.T) {
	var r recent
	for i := range 5 * recentIDs {
		r.add(fmt.Sprint(i))
	}
	if len(r.young)+len(r.old) > 2*recentIDs || !r.has(fmt.Sprint(4*recentIDs)) {
		t.Errorf("holds %d and %d ids", len(r.young), len(r.old))
	}
}
