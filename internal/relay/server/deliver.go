package server

import (
	"encoding/json"

	"github.com/ratatoskr/ratatoskr/internal/relay/wire"
)

// delivery is a live event on its way to one subscription.
type delivery struct {
	to    *subscription
	event json.RawMessage // nil ends the subscription
}

// announce puts a change into force, and queues its events for the subscriptions that may
// see them and want them.
func (s *Server) announce(changed *channel, records ...*record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if changed != nil {
		before := s.channels[changed.id]
		s.channels[changed.id] = changed
		for c := range s.sessions {
			if before.has(c.pubkey) && !changed.has(c.pubkey) {
				c.endUnreadableSubscriptions()
			}
		}
	}
	for _, r := range records {
		s.head = max(s.head, r.seq)
		for c := range s.sessions {
			if !s.mayRead(c.pubkey, r.channel) {
				continue
			}
			for _, sub := range c.subs {
				if sub.wants(r) {
					c.enqueue(delivery{sub, r.body})
				}
			}
		}
	}
}

// endUnreadableSubscriptions ends the subscriptions that cover no readable channel any more. The caller holds mu.
func (c *session) endUnreadableSubscriptions() {
	readable := c.readable(c.pubkey)
	for _, sub := range c.subs {
		if !sub.covers(readable) {
			c.enqueue(delivery{to: sub})
		}
	}
}

// enqueue queues a delivery. The caller holds mu, and so is the only sender.
func (c *session) enqueue(d delivery) {
	if len(c.queue) == cap(c.queue) || c.backlog.Add(int64(len(d.event))) > maxBacklog {
		c.expel("this socket reads too slowly")
		return
	}
	c.queue <- d
}

// pump sends live events.
func (c *session) pump() {
	for {
		select {
		case <-c.ctx.Done():
			return
		case d := <-c.queue:
			c.backlog.Add(-int64(len(d.event)))
			c.deliver(d)
		}
	}
}

func (c *session) deliver(d delivery) {
	c.sending.Lock()
	defer c.sending.Unlock()
	c.mu.Lock()
	current := c.subs[d.to.id] == d.to
	c.mu.Unlock()
	switch {
	case !c.knows(c.pubkey):
		c.expel(string(errStranger))
	case !current || c.ctx.Err() != nil: // after a lost event, none may follow
	case d.event == nil:
		c.unsubscribe(d.to.id)
		c.send(wire.Closed, d.to.id, string(errOutsider))
	default:
		c.send(wire.Event, d.to.id, d.event)
	}
}
