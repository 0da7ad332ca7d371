package relay

import (
	"context"
	"crypto/rand"
	"errors"
	"sync/atomic"

	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/internal/relay/wire"
)

// maxBacklog bounds the text that waits for a slow Deliver.
const maxBacklog = 8 << 20

var errBehind = errors.New("messages arrive faster than they are taken")

// subscription is one REQ. Its events are as the relay sent them, unverified.
type subscription struct {
	conn *conn
	id   string

	// queue holds the stored events, a nil, and then live events. It is closed,
	// after err is set, when the relay ends the subscription or it overflows.
	queue   chan *nostr.Event
	err     error
	live    bool         // guarded by conn.mu
	backlog atomic.Int64 // bytes of live content in queue
}

// subscribe sends a REQ and returns its stored events in the relay's order.
// Unless it fails, the caller closes the subscription.
func (c *conn) subscribe(ctx context.Context, filter nostr.Filter) (*subscription, []*nostr.Event, error) {
	if err := c.pace.subscription(ctx); err != nil {
		return nil, nil, err
	}
	sub := &subscription{conn: c, id: rand.Text(), queue: make(chan *nostr.Event, 2*wire.MaxPage)}
	c.mu.Lock()
	c.subs[sub.id] = sub
	c.mu.Unlock()

	var stored []*nostr.Event
	err := c.send(wire.Encode(wire.Req, sub.id, filter))
	for err == nil {
		var ev *nostr.Event
		ev, err = receive(ctx, c, sub.queue)
		if ev != nil {
			stored = append(stored, ev)
		} else if err == nil {
			if err = sub.cutShort(); err == nil {
				return sub, stored, nil
			}
		}
	}
	sub.close()
	return nil, nil, err
}

// cutShort returns why the subscription ended before its last stored event, if it did.
func (s *subscription) cutShort() error {
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	if s.live {
		return nil
	}
	return s.err
}

// query returns the stored events for a filter, unverified.
func (c *conn) query(ctx context.Context, filter nostr.Filter) ([]*nostr.Event, error) {
	sub, stored, err := c.subscribe(ctx, filter)
	if err == nil {
		sub.close()
	}
	return stored, err
}

// enqueue passes an EVENT, EOSE or CLOSED to its subscription without waiting.
func (c *conn) enqueue(f wire.Frame) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.subs[f.ID]
	if s == nil || s.err != nil || s.live && f.Label == wire.EOSE {
		return
	}
	switch {
	case f.Label == wire.Closed:
		delete(c.subs, s.id)
		s.err = refusal(f.Text)
	case len(s.queue) == cap(s.queue), s.live && s.backlog.Add(int64(len(f.Event.Content))) > maxBacklog:
		s.err = errBehind
	default:
		s.live = s.live || f.Label == wire.EOSE
		s.queue <- f.Event
		return
	}
	close(s.queue)
}

// batch returns a live event taken from the queue, with the events that wait behind it.
func (s *subscription) batch(first *nostr.Event) []*nostr.Event {
	events := []*nostr.Event{first}
	for range len(s.queue) {
		events = append(events, <-s.queue)
	}
	for _, ev := range events {
		s.backlog.Add(-int64(len(ev.Content)))
	}
	return events
}

func (s *subscription) close() {
	c := s.conn
	c.mu.Lock()
	_, open := c.subs[s.id]
	delete(c.subs, s.id)
	c.mu.Unlock()
	if open {
		_ = c.send(wire.Encode(wire.Close, s.id)) // a dead socket has no subscriptions
	}
}
