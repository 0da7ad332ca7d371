package server

import (
	"context"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/nbd-wtf/go-nostr"
	"go.uber.org/goleak"

	"github.com/ratatoskr/ratatoskr/internal/relay"
	"github.com/ratatoskr/ratatoskr/internal/relay/wire"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	adminKey, annKey, bobKey = relay.NewKey(), relay.NewKey(), relay.NewKey()

	general = nostr.Tag{"h", "general"}
	chat    = nostr.Filter{Kinds: []int{9}}
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fixture is a running relay. Admin and ann are in general; bob is in no channel.
type fixture struct {
	*Server
	t         testing.TB
	path, url string
	revoked   sync.Map

	admin, ann, bob *socket
}

func newFixture(t testing.TB) *fixture {
	f := &fixture{t: t, path: filepath.Join(t.TempDir(), "relay.db")}
	f.start()
	f.admin.post(9007, "", general)
	f.admin.post(9000, "", general, nostr.Tag{"p", annKey.Public()})
	return f
}

func (f *fixture) start() {
	access := map[string]Access{adminKey.Public(): Admin, annKey.Public(): Member, bobKey.Public(): Member}
	s, err := Open(f.t.Context(), f.path, Options{Access: func(pubkey string) Access {
		if _, revoked := f.revoked.Load(pubkey); revoked {
			return Stranger
		}
		return access[pubkey]
	}})
	must(f.t, err)
	web := httptest.NewServer(s)
	f.t.Cleanup(func() { web.Close(); must(f.t, s.Close()) })
	f.Server, f.url = s, "ws"+strings.TrimPrefix(web.URL, "http")
	f.admin, f.ann, f.bob = f.signIn(adminKey), f.signIn(annKey), f.signIn(bobKey)
}

// socket speaks the protocol frame by frame.
type socket struct {
	t         testing.TB
	ws        *websocket.Conn
	key       relay.Key
	challenge string
}

func (f *fixture) dial(key relay.Key) *socket {
	origin := &websocket.DialOptions{HTTPHeader: map[string][]string{"Origin": {"https://client.example"}}}
	ws, _, err := websocket.Dial(f.t.Context(), f.url, origin) //nolint:bodyclose // Dial owns the body
	must(f.t, err)
	f.t.Cleanup(func() { _ = ws.CloseNow() })
	s := &socket{t: f.t, ws: ws, key: key}
	s.challenge = s.next(wire.Auth).Text
	return s
}

func (f *fixture) signIn(key relay.Key) *socket {
	s := f.dial(key)
	s.expect(wire.Auth, s.auth(f.url), "")
	return s
}

func (s *socket) sign(at nostr.Timestamp, kind int, content string, tags ...nostr.Tag) *nostr.Event {
	ev := &nostr.Event{CreatedAt: at, Kind: kind, Content: content, Tags: tags}
	must(s.t, s.key.Sign(ev))
	return ev
}

func (s *socket) auth(url string) *nostr.Event {
	return s.sign(nostr.Now(), 22242, "", nostr.Tag{"relay", url}, nostr.Tag{"challenge", s.challenge})
}

func (s *socket) send(label wire.Label, elements ...any) {
	must(s.t, wire.Write(s.ws, wire.Encode(label, elements...)))
}

// read's deadline only turns a hang into a failure.
func (s *socket) read() (wire.Frame, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	data, err := wire.Read(ctx, s.ws, 2*wire.MaxFrame)
	if err != nil {
		return wire.Frame{}, err
	}
	return wire.ParseRelay(data)
}

func (s *socket) next(want wire.Label) wire.Frame {
	s.t.Helper()
	f, err := s.read()
	if err != nil || f.Label != want {
		s.t.Fatalf("got %+v, %v; want %s", f, err, want)
	}
	return f
}

// expect sends an event and checks the start of the OK's reason; "" is a plain yes.
func (s *socket) expect(label wire.Label, ev *nostr.Event, reason string) wire.Frame {
	s.t.Helper()
	s.send(label, wire.EncodeEvent(ev))
	ok := s.next(wire.OK)
	if ok.ID != ev.ID || !strings.HasPrefix(ok.Text, reason) || (reason == "") != (ok.Text == "") ||
		reason != "duplicate:" && ok.Accepted != (reason == "") {
		s.t.Fatalf("kind %d %.80v: got %v %q, want %q", ev.Kind, ev.Tags, ok.Accepted, ok.Text, reason)
	}
	return ok
}

func (s *socket) post(kind int, content string, tags ...nostr.Tag) *nostr.Event {
	s.t.Helper()
	ev := s.sign(nostr.Now(), kind, content, tags...)
	s.expect(wire.Event, ev, "")
	return ev
}

func (s *socket) refused(reason string, kind int, tags ...nostr.Tag) {
	s.t.Helper()
	s.expect(wire.Event, s.sign(nostr.Now(), kind, "refused", tags...), reason)
}

// subscribe returns the stored events and leaves the subscription open.
func (s *socket) subscribe(id string, filters ...any) (events []*nostr.Event) {
	s.t.Helper()
	s.send(wire.Req, append([]any{id}, filters...)...)
	for {
		f, err := s.read()
		if f.Label == wire.EOSE {
			return events
		}
		if err != nil || f.Label != wire.Event || f.ID != id {
			s.t.Fatalf("got %+v, %v", f, err)
		}
		events = append(events, f.Event)
	}
}

func (s *socket) query(filters ...any) []*nostr.Event {
	s.t.Helper()
	events := s.subscribe("query", filters...)
	// Closed for certain once the relay has answered a later frame.
	s.send(wire.Close, "query")
	s.send("SYNC")
	s.next(wire.Notice)
	return events
}

// sees checks the content of what is stored for a filter.
func (s *socket) sees(filter nostr.Filter, want string) {
	s.t.Helper()
	var texts []string
	for _, ev := range s.query(filter) {
		texts = append(texts, ev.Content)
	}
	if got := strings.Join(texts, " "); got != want {
		s.t.Errorf("%v: got %q, want %q", filter, got, want)
	}
}

func (s *socket) closed(filter any, reason string) {
	s.t.Helper()
	s.send(wire.Req, "refused", filter)
	if got := s.next(wire.Closed).Text; !strings.HasPrefix(got, reason) {
		s.t.Errorf("%v: closed with %q, want %q", filter, got, reason)
	}
}

func (s *socket) hungUp(reason string) {
	s.t.Helper()
	if f, err := s.read(); err == nil || !strings.Contains(err.Error(), reason) {
		s.t.Errorf("got %+v, %v; want a close with %q", f, err, reason)
	}
}
