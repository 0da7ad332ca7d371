package relay

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/internal/relay/wire"
)

// maxIncoming leaves room for a relay that escapes more than the sender did.
const maxIncoming = 4 * wire.MaxFrame

var errSilent = errors.New("the relay did not answer in time")

// conn is one socket. Its reader never waits for a caller, so a slow caller
// cannot hold up another caller's answer.
type conn struct {
	ws     *websocket.Conn
	pace   pace
	timing timing
	log    *slog.Logger

	ctx  context.Context // its cause is why the socket died
	fail context.CancelCauseFunc

	url                  string
	as                   Identity
	dialled              time.Time
	authID               string // of the AUTH that awaits its verdict; only the reader uses it
	challenged, signedIn chan struct{}

	mu      sync.Mutex
	waiting []*waiter
	subs    map[string]*subscription
}

// waiter expects the OK for one event.
type waiter struct {
	id     string
	answer chan error
}

func (c *Client) dial(ctx context.Context, as Identity, pace pace) (*conn, error) {
	if c.ctx.Err() != nil {
		return nil, errClosed
	}
	ctx, cancel := context.WithTimeout(ctx, c.timing.answer)
	defer cancel()
	defer context.AfterFunc(c.ctx, cancel)()
	ws, _, err := websocket.Dial(ctx, c.url, nil)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the relay: %w", err)
	}
	conn := &conn{
		ws:         ws,
		pace:       pace,
		timing:     c.timing,
		log:        c.opts.Log.With("name", as.Name),
		url:        c.url,
		as:         as,
		dialled:    time.Now(),
		challenged: make(chan struct{}),
		signedIn:   make(chan struct{}),
		subs:       map[string]*subscription{},
	}

	c.mu.Lock() // so that Close waits for these goroutines or precedes them
	defer c.mu.Unlock()
	if c.ctx.Err() != nil {
		return nil, errors.Join(errClosed, ws.CloseNow())
	}
	conn.ctx, conn.fail = context.WithCancelCause(c.ctx)
	c.running.Go(func() { conn.fail(conn.read()) })
	c.running.Go(func() {
		conn.fail(lost(wire.KeepAlive(conn.ctx, ws, c.timing.ping)))
		_ = ws.CloseNow() // the cause is recorded already
	})
	return conn, nil
}

func lost(err error) error { return fmt.Errorf("lost the connection to the relay: %w", err) }

func (c *conn) read() error {
	for {
		data, err := wire.Read(c.ctx, c.ws, maxIncoming)
		if err != nil && !errors.Is(err, wire.ErrTooLarge) {
			return lost(err)
		}
		var frame wire.Frame
		if err == nil {
			frame, err = wire.ParseRelay(data)
		}
		if err != nil {
			// Hanging up would only fetch the same frame again.
			c.log.Warn("skipped a frame from the relay", "error", err)
			continue
		}
		if err := c.route(frame); err != nil {
			return err
		}
	}
}

func (c *conn) route(f wire.Frame) error {
	switch f.Label {
	case wire.Auth:
		return c.onChallenge(f.Text)
	case wire.OK:
		if c.authID != "" && f.ID == c.authID {
			return c.onVerdict(f)
		}
		var err error
		if !f.Accepted && !strings.HasPrefix(f.Text, "duplicate:") {
			err = refusal(f.Text)
		}
		c.answer(err, func(w *waiter) bool { return w.id == f.ID })
	case wire.Notice:
		c.log.Info("notice from the relay", "text", f.Text)
		if strings.HasPrefix(f.Text, "rate-limited:") {
			// The notice names no event, and sending any waiting event again is harmless.
			c.answer(refusal(f.Text), func(*waiter) bool { return true })
		}
	default:
		c.enqueue(f)
	}
	return nil
}

func (c *conn) answer(err error, whom func(*waiter) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waiting = slices.DeleteFunc(c.waiting, func(w *waiter) bool {
		if whom(w) {
			w.answer <- err
		}
		return whom(w)
	})
}

func (c *conn) send(frame []byte) error {
	if err := wire.Write(c.ws, frame); err != nil {
		c.fail(lost(err))
		return context.Cause(c.ctx)
	}
	return nil
}

// publish sends an event and waits for its OK.
func (c *conn) publish(ctx context.Context, ev *nostr.Event) error {
	frame := wire.Encode(wire.Event, wire.EncodeEvent(ev))
	if len(frame) > wire.MaxFrame {
		// A relay just hangs up on such a frame, which would look worth retrying.
		return refusal(fmt.Sprintf("invalid: the event takes %d bytes and a frame holds %d", len(frame), wire.MaxFrame))
	}
	if err := c.pace.event(ctx); err != nil {
		return err
	}

	w := &waiter{id: ev.ID, answer: make(chan error, 1)}
	c.mu.Lock()
	c.waiting = append(c.waiting, w)
	c.mu.Unlock()
	defer c.answer(nil, func(other *waiter) bool { return other == w })

	if err := c.send(frame); err != nil {
		return err
	}
	answer, err := receive(ctx, c, w.answer)
	if err != nil {
		return err
	}
	return answer
}

// receive waits for an answer from the relay. If none comes in time it closes the socket,
// since a relay can answer pings and nothing else.
func receive[T any](ctx context.Context, c *conn, from <-chan T) (value T, err error) {
	select {
	case value = <-from:
		return value, nil
	case <-ctx.Done():
		err = ctx.Err()
	case <-c.ctx.Done():
	case <-time.After(c.timing.answer):
		c.fail(errSilent)
	}
	select {
	case value = <-from: // a relay's last word before it hangs up
		return value, nil
	default:
	}
	if err == nil {
		err = context.Cause(c.ctx)
	}
	return value, err
}

func isClosed(ch <-chan struct{}) bool {
	select {
	case <-ch:
		return true
	default:
		return false
	}
}
