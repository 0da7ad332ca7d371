package e2e

import (
	"bytes"
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/coder/websocket"

	"github.com/ratatoskr/ratatoskr/internal/relay/server"
)

// link is the hub's way to a relay that outlives it. People reach that relay
// directly; the hub's frames pass through filters that a test can set.
type link struct {
	upstream string
	broken   atomic.Bool

	mu         sync.Mutex
	up, down   filter
	guard      func(answer func(frame []byte)) filter // if set, makes each new socket's own filter, in place of up
	hangUps    []context.CancelFunc
	downstream []*websocket.Conn
}

// filter returns the frames to pass on in place of one.
type filter func(frame []byte) [][]byte

// useOutsideRelay points the hub at a relay that lets every key in.
func (h *hub) useOutsideRelay() *link {
	admin := h.as("orchestrator").id.Key.Public()
	outside, err := server.Open(h.t.Context(), filepath.Join(h.t.TempDir(), "relay.db"), server.Options{
		Log: slog.New(slog.DiscardHandler),
		Access: func(pubkey string) server.Access {
			if pubkey == admin {
				return server.Admin
			}
			return server.Member
		},
	})
	must(h.t, err)
	direct := httptest.NewServer(outside)
	h.url = "ws" + strings.TrimPrefix(direct.URL, "http")
	l := &link{upstream: h.url}
	proxy := httptest.NewServer(l)
	h.t.Cleanup(func() {
		h.stop()
		outside.Close()
		direct.Close()
		proxy.Close()
	})
	h.add("config.yml", "relay: ws"+strings.TrimPrefix(proxy.URL, "http")+"\n")
	return l
}

func (l *link) filter(up, down filter) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.up, l.down = up, down
}

// cut ends every connection, and refuses new ones until mend.
func (l *link) cut() {
	l.broken.Store(true)
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, hangUp := range l.hangUps {
		hangUp()
	}
}

func (l *link) mend() { l.broken.Store(false) }

// inject sends the hub a frame, as if from the relay.
func (l *link) inject(frame []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, conn := range l.downstream {
		_ = conn.Write(context.Background(), websocket.MessageText, frame) // some have closed
	}
}

func (l *link) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, hangUp := context.WithCancel(context.Background())
	defer hangUp()
	l.mu.Lock()
	l.hangUps = append(l.hangUps, hangUp)
	l.mu.Unlock()
	if l.broken.Load() {
		http.Error(w, "gone", http.StatusBadGateway)
		return
	}
	far, _, err := websocket.Dial(ctx, l.upstream, &websocket.DialOptions{Host: r.Host}) //nolint:bodyclose // Dial owns it
	if err != nil {
		return
	}
	defer far.CloseNow() //nolint:errcheck // it may have closed
	near, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer near.CloseNow() //nolint:errcheck // likewise
	l.mu.Lock()
	l.downstream = append(l.downstream, near)
	up := &l.up
	if l.guard != nil {
		up = new(l.guard(func(frame []byte) { _ = near.Write(ctx, websocket.MessageText, frame) })) // it may have closed
	}
	l.mu.Unlock()
	go func() {
		defer hangUp()
		l.pipe(ctx, near, far, up)
	}()
	l.pipe(ctx, far, near, &l.down)
}

func (l *link) pipe(ctx context.Context, from, to *websocket.Conn, current *filter) {
	from.SetReadLimit(1 << 20)
	for {
		_, frame, err := from.Read(ctx)
		if err != nil {
			return
		}
		l.mu.Lock()
		f := *current
		l.mu.Unlock()
		frames := [][]byte{frame}
		if f != nil {
			frames = f(frame)
		}
		for _, frame := range frames {
			if to.Write(ctx, websocket.MessageText, frame) != nil {
				return
			}
		}
	}
}

// matching applies f to the frames that hold text, and passes the others on.
func matching(text string, f filter) filter {
	return func(frame []byte) [][]byte {
		if bytes.Contains(frame, []byte(text)) {
			return f(frame)
		}
		return [][]byte{frame}
	}
}

func drop([]byte) [][]byte { return nil }
