package relay_test

import (
	"bytes"
	"log/slog"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/internal/relay"
	"github.com/ratatoskr/ratatoskr/internal/relay/wire"
)

func TestFeedTakesOnlyTrueMessagesOnce(t *testing.T) {
	first, last := message(t, general, "first", 10), message(t, general, "last", 11)
	otherID, masking := first, last
	otherID.ID = strings.Repeat("a", 64)
	masking.Content = "forged, under the id of a message to come"
	reaction := nostr.Event{Kind: 7, Tags: first.Tags, Content: "+"}
	must(t, odin.Key.Sign(&reaction))
	junk := []nostr.Event{
		otherID, masking, reaction, {ID: "ab", Kind: 9, Tags: first.Tags},
		message(t, general+"-2", "elsewhere", 10), first, first,
	}

	c := newClient(t, scripted(t, func(p peer) {
		p.welcome()
		for req := range p.frames {
			for range 2 { // stored, then live
				p.events(req.ID, junk...)
				p.raw(`not JSON`)
				p.raw(`["EVENT","` + req.ID + `",null]`)
				p.raw(`["EVENT","` + req.ID + `","` + strings.Repeat("x", 3<<20) + `"]`)
				p.send(wire.EOSE, req.ID)
			}
			p.events(req.ID, last)
		}
	}), relay.Options{})
	follow(t, c, odin, time.Time{}, nil).expect(t, "first", "last")
}

// catchUp follows a relay that holds a message for each time and caps its
// pages. It returns the indexes of the messages delivered, and the log.
func catchUp(t *testing.T, times []nostr.Timestamp, limit int, since time.Time) (got, log string) {
	var stored []nostr.Event
	for i, at := range times {
		stored = append(stored, message(t, general, strconv.Itoa(i), at))
	}
	var logged bytes.Buffer
	c := newClient(t, scripted(t, func(p peer) {
		p.welcome()
		for f := range p.frames {
			if f.Label == wire.Req {
				p.page(f, stored, limit)
			}
		}
	}), relay.Options{Log: slog.New(slog.NewTextHandler(&logged, nil))})
	w := follow(t, c, odin, since, nil)
	must(t, next(t, w.states))
	var texts []string
	for range len(w.texts) {
		texts = append(texts, <-w.texts)
	}
	return strings.Join(texts, " "), logged.String()
}

func TestCatchUp(t *testing.T) {
	for name, tc := range map[string]struct {
		times []nostr.Timestamp
		limit int
		since time.Time
		want  string
		warns bool
	}{
		"nothing":                {nil, 3, time.Unix(1, 0), "", false},
		"one short second":       {[]nostr.Timestamp{5, 5}, 3, time.Unix(1, 0), "0 1", false},
		"a page cuts a second":   {[]nostr.Timestamp{2, 3, 3, 4, 5}, 3, time.Unix(1, 0), "0 1 2 3 4", false},
		"since is inclusive":     {[]nostr.Timestamp{1, 2, 3, 4, 5, 6}, 3, time.Unix(2, 0), "1 2 3 4 5", false},
		"no since, one page":     {[]nostr.Timestamp{1, 2, 3, 4, 5}, 3, time.Time{}, "2 3 4", false},
		"a second overflows one": {[]nostr.Timestamp{2, 5, 5, 5, 5, 6}, 3, time.Unix(1, 0), "0 2 3 4 5", true},
	} {
		t.Run(name, func(t *testing.T) {
			got, log := catchUp(t, tc.times, tc.limit, tc.since)
			if got != tc.want || strings.Contains(log, "may have been missed") != tc.warns {
				t.Errorf("got %q, want %q; log: %s", got, tc.want, log)
			}
		})
	}
}

func TestCatchUpIsCompleteWhileEachSecondFitsAPage(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		limit := 1 + random.IntN(6)
		var times []nostr.Timestamp
		var want []string
		for second := range nostr.Timestamp(10) {
			for range random.IntN(limit + 1) {
				times, want = append(times, 1+second), append(want, strconv.Itoa(len(want)))
			}
		}
		if got, _ := catchUp(t, times, limit, time.Unix(1, 0)); got != strings.Join(want, " ") {
			t.Errorf("seed %d: pages of %d over %v gave %s", seed, limit, times, got)
		}
	}
}

func TestAMessageThatArrivesBetweenTwoPagesKeepsItsPlace(t *testing.T) {
	stored := []nostr.Event{message(t, general, "a", 5), message(t, general, "b", 5), message(t, general, "c", 5)}
	c := newClient(t, scripted(t, func(p peer) {
		p.welcome()
		arrived := 2
		for f := range p.frames {
			if f.Label == wire.Req {
				p.page(f, stored[:arrived], 10)
				arrived = len(stored)
			}
		}
	}), relay.Options{})
	follow(t, c, odin, time.Unix(1, 0), nil).expect(t, "a", "b", "c")
}

func TestPagingEndsOnARelayThatIgnoresUntil(t *testing.T) {
	a, b := message(t, general, "a", 5), message(t, general, "b", 6)
	c := newClient(t, scripted(t, func(p peer) {
		p.welcome()
		for f := range p.frames {
			p.events(f.ID, b, a)
			p.send(wire.EOSE, f.ID)
		}
	}), relay.Options{})
	follow(t, c, odin, time.Unix(1, 0), nil).expect(t, "a", "b")
}

func TestDeafSubscriptionIsReplaced(t *testing.T) {
	stored := []nostr.Event{message(t, general, "a", 5), message(t, general, "b", 6), message(t, general, "c", 7)}
	c := newClient(t, scripted(t, func(p peer) {
		p.welcome()
		ids, open := map[string]bool{}, 0
		for f := range p.frames {
			if f.Label == wire.Close {
				open--
				continue
			}
			if open++; ids[f.ID] || open > 1 {
				t.Errorf("subscription %s is reused, or %d are open", f.ID, open)
			}
			ids[f.ID] = true
			p.page(f, stored[:min(len(ids), len(stored))], 10)
		}
	}), relay.Options{})
	c.SetRefresh(time.Millisecond)
	w := follow(t, c, odin, time.Time{}, nil)
	w.expect(t, "a", "b", "c")
	if len(w.states) != 1 {
		t.Errorf("%d changes of state, want one", len(w.states))
	}
}

func TestSteadySubscriptionIsKept(t *testing.T) {
	stored, live := []nostr.Event{message(t, general, "a", 5)}, message(t, general, "b", 6)
	c := newClient(t, scripted(t, func(p peer) {
		p.welcome()
		for f := range p.frames {
			if f.Label != wire.Req {
				return
			}
			p.page(f, stored, 10)
			time.Sleep(100 * time.Millisecond)
			p.events(f.ID, live) // only a subscription that is still open takes this event
		}
	}), relay.Options{Steady: true})
	c.SetRefresh(time.Millisecond)
	follow(t, c, odin, time.Time{}, nil).expect(t, "a", "b")
}

func TestFeedRecovers(t *testing.T) {
	for name, fail := range map[string]func(p peer, sub string, done <-chan struct{}){
		"drop before EOSE":   func(p peer, _ string, _ <-chan struct{}) { _ = p.CloseNow() },
		"CLOSED before EOSE": func(p peer, sub string, _ <-chan struct{}) { p.send(wire.Closed, sub, "error: busy") },
		"CLOSED while live": func(p peer, sub string, _ <-chan struct{}) {
			p.send(wire.EOSE, sub)
			p.send(wire.Closed, sub, "error: busy")
		},
		"no more pongs": func(p peer, sub string, done <-chan struct{}) { p.send(wire.EOSE, sub); <-done },
	} {
		t.Run(name, func(t *testing.T) {
			stored := []nostr.Event{message(t, general, "a", 5)}
			c := newClient(t, scripted(t, func(p peer) {
				p.welcome()
				healthy := p.n > 1
				for f := range p.frames {
					if f.Label == wire.Req && healthy {
						p.page(f, stored, 10)
					} else if f.Label == wire.Req {
						fail(p, f.ID, t.Context().Done())
						healthy = true
					}
				}
			}), relay.Options{})
			c.SetPing(100 * time.Millisecond)
			c.SetRefresh(time.Hour)
			follow(t, c, odin, time.Time{}, nil).expect(t, "a")
		})
	}
}
