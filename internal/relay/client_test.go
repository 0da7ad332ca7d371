package relay_test

import (
	"errors"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/internal/relay"
	"github.com/ratatoskr/ratatoskr/internal/relay/server"
	"github.com/ratatoskr/ratatoskr/internal/relay/wire"
)

// embedded is the real relay, restartable at one address, with admin and odin in general.
type embedded struct {
	*relay.Client
	url, path string
	server    atomic.Pointer[server.Server]
}

func newEmbedded(t testing.TB) *embedded {
	e := &embedded{path: filepath.Join(t.TempDir(), "relay.db")}
	e.open(t)
	e.url = listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { e.server.Load().ServeHTTP(w, r) }))
	t.Cleanup(func() { must(t, e.server.Load().Close()) })
	e.Client = newClient(t, e.url, relay.Options{})
	must(t, e.CreateChannel(t.Context(), admin, general, "general", "Talk"))
	must(t, e.AddMember(t.Context(), admin, general, odin.Key.Public()))
	return e
}

func (e *embedded) open(t testing.TB) {
	access := map[string]server.Access{admin.Key.Public(): server.Admin, odin.Key.Public(): server.Member}
	s, err := server.Open(t.Context(), e.path, server.Options{
		Access: func(pubkey string) server.Access { return access[pubkey] },
	})
	must(t, err)
	e.server.Store(s)
}

func TestRequests(t *testing.T) {
	e, ctx := newEmbedded(t), t.Context()
	must(t, e.CreateChannel(ctx, admin, general, "again", ""))
	must(t, e.AddMember(ctx, admin, general, odin.Key.Public()))
	must(t, e.SetProfile(ctx, odin, "odin", "The hub"))
	must(t, e.Typing(ctx, odin, general))

	members, err := e.Members(ctx, odin, general)
	if want := []string{admin.Key.Public(), odin.Key.Public()}; err != nil || !slices.Equal(members, want) {
		t.Errorf("members: %v, %v", members, err)
	}
	if members, err := e.Members(ctx, odin, "none"); err != nil || members != nil {
		t.Errorf("members of no channel: %v, %v", members, err)
	}

	ev := message(t, general, "hello", nostr.Now())
	for _, want := range []bool{false, true} {
		if have, err := e.Has(ctx, odin, general, ev.ID); err != nil || have != want {
			t.Errorf("Has: %v, %v; want %v", have, err, want)
		}
		must(t, e.Publish(ctx, odin, ev))
	}

	for _, ev := range []nostr.Event{
		message(t, "none", "lost", nostr.Now()),
		message(t, general, strings.Repeat("x", wire.MaxFrame), nostr.Now()),
	} {
		if err := e.Publish(ctx, odin, ev); !isRejected(err) {
			t.Errorf("got %v, want a rejection", err)
		}
	}

	e.Close()
	if err := e.Publish(ctx, odin, ev); err == nil || isRejected(err) {
		t.Errorf("after Close: %v", err)
	}
}

func isRejected(err error) bool { return errors.As(err, new(*relay.RejectedError)) }

func TestStrangerIsToldWhichKeyToAdd(t *testing.T) {
	c := newClient(t, newEmbedded(t).url, relay.Options{Admin: func() relay.Identity { return admin }})
	stranger := relay.Identity{Name: "loki", Key: relay.NewKey()}
	for range 20 { // the relay hangs up right behind its answer
		err := c.SetProfile(t.Context(), stranger, "loki", "")
		if !errors.As(err, new(*relay.SignInError)) || isRejected(err) ||
			!strings.Contains(err.Error(), stranger.Key.Npub()) {
			t.Fatal(err)
		}
	}
}

func TestFeedSurvivesARestart(t *testing.T) {
	e := newEmbedded(t)
	now := nostr.Now()
	for _, text := range []string{"a", "b", "c"} {
		must(t, e.Publish(t.Context(), odin, message(t, general, text, now)))
	}
	w := follow(t, e.Client, admin, now.Time().Add(-time.Hour), nil)
	w.live(t)
	w.expect(t, "a", "b", "c")

	must(t, e.server.Load().Close())
	if next(t, w.states) == nil {
		t.Error("the loss was not reported")
	}
	e.open(t)
	must(t, newClient(t, e.url, relay.Options{}).Publish(t.Context(), odin, message(t, general, "d", now-60)))
	w.live(t)
	w.expect(t, "d")
}

func TestSlowDeliverHoldsUpNoAnswerAndLosesNothing(t *testing.T) {
	e := newEmbedded(t)
	release := make(chan struct{})
	unblock := sync.OnceFunc(func() { close(release) })
	defer unblock()
	w := follow(t, e.Client, odin, time.Unix(1, 0), func() error { <-release; return nil })
	w.live(t)

	var texts []string
	for i := range 24 { // more than a subscription's backlog
		texts = append(texts, strconv.Itoa(i)+strings.Repeat("<", 500<<10))
		must(t, e.Publish(t.Context(), odin, message(t, general, texts[i], nostr.Now())))
	}
	unblock()
	w.expect(t, texts...)
}

func TestFailedDeliveryComesAgain(t *testing.T) {
	e := newEmbedded(t)
	full, calls := errors.New("disk full"), 0
	w := follow(t, e.Client, admin, time.Unix(1, 0), func() error {
		if calls++; calls < 3 {
			return full
		}
		return nil
	})
	w.live(t)
	must(t, e.Publish(t.Context(), odin, message(t, general, "a", nostr.Now())))
	if err := next(t, w.states); !errors.Is(err, full) {
		t.Errorf("state: %v", err)
	}
	w.expect(t, "a")
}

// BenchmarkEcho times one message from signing to its delivery on another socket.
func BenchmarkEcho(b *testing.B) {
	e := newEmbedded(b)
	w := follow(b, e.Client, admin, time.Time{}, nil)
	w.live(b)
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		must(b, e.Publish(b.Context(), odin, message(b, general, strconv.Itoa(i), nostr.Now())))
		<-w.texts
	}
}
