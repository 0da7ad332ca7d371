package relay_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/nbd-wtf/go-nostr"
	"go.uber.org/goleak"

	"github.com/ratatoskr/ratatoskr/internal/relay"
	"github.com/ratatoskr/ratatoskr/internal/relay/wire"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const general = "general"

var (
	admin = relay.Identity{Name: "orchestrator", Key: relay.NewKey()}
	odin  = relay.Identity{Name: "odin", Key: relay.NewKey()}
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// next receives a value; its deadline only turns a hang into a failure.
func next[T any](t testing.TB, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(time.Minute):
		t.Fatal("nothing came")
		panic("unreachable")
	}
}

func message(t testing.TB, channel, text string, at nostr.Timestamp) nostr.Event {
	t.Helper()
	ev := nostr.Event{Kind: 9, CreatedAt: at, Tags: nostr.Tags{{"h", channel}}, Content: text}
	must(t, odin.Key.Sign(&ev))
	return ev
}

func listen(t testing.TB, h http.Handler) (url string) {
	web := httptest.NewServer(h)
	t.Cleanup(web.Close)
	return "ws" + strings.TrimPrefix(web.URL, "http")
}

func newClient(t testing.TB, url string, opts relay.Options) *relay.Client {
	c := relay.NewClient(url, opts)
	t.Cleanup(c.Close)
	return c
}

// watch is a running Follow.
type watch struct {
	texts  chan string
	states chan error
}

// follow follows general. Each batch passes take, if there is one.
func follow(t testing.TB, c *relay.Client, as relay.Identity, since time.Time, take func() error) watch {
	w := watch{make(chan string, 4096), make(chan error, 4096)}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		c.Follow(ctx, as, relay.Feed{
			Channel: general,
			Since:   func() time.Time { return since },
			State:   func(err error) { w.states <- err },
			Deliver: func(events []nostr.Event) error {
				if take != nil {
					if err := take(); err != nil {
						return err
					}
				}
				for _, ev := range events {
					w.texts <- ev.Content
				}
				return nil
			},
		})
	})
	t.Cleanup(func() { cancel(); running.Wait() })
	return w
}

func (w watch) expect(t testing.TB, texts ...string) {
	t.Helper()
	for _, want := range texts {
		if got := next(t, w.texts); got != want {
			t.Fatalf("delivered %.40q, want %.40q", got, want)
		}
	}
}

func (w watch) live(t testing.TB) {
	t.Helper()
	for err := next(t, w.states); err != nil; err = next(t, w.states) {
		t.Log(err)
	}
}

// peer is a scripted relay's end of one socket.
type peer struct {
	*websocket.Conn
	n int // 1 for the first socket
}

// scripted starts a relay that runs script for each socket and then hangs up.
func scripted(t *testing.T, script func(peer)) (url string) {
	var sockets atomic.Int32
	return listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ws, err := websocket.Accept(w, r, nil)
		if err != nil {
			t.Error(err)
			return
		}
		defer func() { _ = ws.CloseNow() }()
		script(peer{ws, int(sockets.Add(1))})
	}))
}

// frames yields what the client sends until it hangs up.
func (p peer) frames(yield func(wire.Frame) bool) {
	for {
		data, err := wire.Read(context.Background(), p.Conn, wire.MaxFrame)
		if err != nil {
			return
		}
		if f, err := wire.ParseClient(data); err != nil || !yield(f) {
			return
		}
	}
}

func (p peer) raw(frame string) { _ = wire.Write(p.Conn, []byte(frame)) }

func (p peer) send(label wire.Label, elements ...any) { p.raw(string(wire.Encode(label, elements...))) }

func (p peer) events(sub string, events ...nostr.Event) {
	for _, ev := range events {
		p.send(wire.Event, sub, wire.EncodeEvent(&ev))
	}
}

// challenge asks for a sign-in and returns the client's, still unanswered.
func (p peer) challenge() *nostr.Event {
	p.send(wire.Auth, "challenge")
	for f := range p.frames {
		if f.Label == wire.Auth {
			return f.Event
		}
	}
	return &nostr.Event{}
}

func (p peer) welcome() { p.send(wire.OK, p.challenge().ID, true, "") }

// page answers a REQ from stored, which is oldest first, with at most limit events.
func (p peer) page(req wire.Frame, stored []nostr.Event, limit int) {
	for _, ev := range slices.Backward(stored) {
		if limit > 0 && req.Filters[0].Matches(&ev) {
			p.events(req.ID, ev)
			limit--
		}
	}
	p.send(wire.EOSE, req.ID)
}
