package server

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/internal/relay"
	"github.com/ratatoskr/ratatoskr/internal/relay/wire"
)

const (
	errAnonymous refusal = "auth-required: sign in first"
	errStranger  refusal = "restricted: this key is not a member of this relay"
)

// session is one socket. Its reader handles frames in order and writes their
// answers itself; only live events pass through the queue.
type session struct {
	*Server
	host      string // as the client dialled it
	challenge string
	ws        *websocket.Conn

	ctx  context.Context
	drop context.CancelCauseFunc // a websocket.CloseError is told to the client

	// The reader sets these fields. Other goroutines read them under Server.mu, and pubkey is
	// fixed before there is a subscription.
	pubkey string
	subs   map[string]*subscription

	queue   chan delivery
	backlog atomic.Int64 // bytes in queue
	sending sync.Mutex   // keeps live events behind a subscription's stored ones
}

func newSession(s *Server, host string) *session {
	c := &session{
		Server: s, host: host, challenge: rand.Text(),
		subs: map[string]*subscription{}, queue: make(chan delivery, maxQueue),
	}
	c.ctx, c.drop = context.WithCancelCause(s.ctx)
	return c
}

// hijacker keeps the connection under a WebSocket, whose deadline is the only
// bound on a closing handshake with a peer that stalls inside a frame.
type hijacker struct {
	http.ResponseWriter
	conn net.Conn
}

func (h *hijacker) Hijack() (conn net.Conn, rw *bufio.ReadWriter, err error) {
	h.conn, rw, err = http.NewResponseController(h.ResponseWriter).Hijack()
	return h.conn, rw, err
}

func (c *session) serve(w http.ResponseWriter, r *http.Request) {
	// Any origin may connect: a page has no rights without a member's signature.
	raw := &hijacker{ResponseWriter: w}
	ws, err := websocket.Accept(raw, r, &websocket.AcceptOptions{InsecureSkipVerify: true})
	if err != nil {
		return // Accept has answered
	}
	c.ws = ws

	var running sync.WaitGroup
	running.Go(c.read)
	running.Go(c.pump)
	c.drop(wire.KeepAlive(c.ctx, ws, pingInterval))

	goodbye, ok := errors.AsType[websocket.CloseError](context.Cause(c.ctx))
	if ok && raw.conn.SetDeadline(time.Now().Add(time.Second)) == nil {
		_ = ws.Close(goodbye.Code, goodbye.Reason) // the client need not listen
	}
	_ = raw.conn.Close()
	_ = ws.CloseNow()
	running.Wait()
}

// expel ends the session and tells the client why.
func (c *session) expel(reason string) {
	c.drop(websocket.CloseError{Code: websocket.StatusPolicyViolation, Reason: reason})
}

func (c *session) send(label wire.Label, elements ...any) {
	if err := wire.Write(c.ws, wire.Encode(label, elements...)); err != nil {
		c.drop(nil)
	}
}

func (c *session) read() {
	anonymous := time.AfterFunc(c.signInTimeout, func() { c.expel("auth-required: no sign-in in time") })
	defer anonymous.Stop()
	c.send(wire.Auth, c.challenge)
	for {
		limit := wire.MaxFrame
		if c.pubkey == "" {
			limit = maxAnonymousFrame
		}
		// The read takes no context: serve ends it, after serve has sent the closing frame.
		data, err := wire.Read(context.Background(), c.ws, limit)
		if errors.Is(err, wire.ErrTooLarge) && c.pubkey == "" {
			c.send(wire.Notice, fmt.Sprintf("%s; until then a frame holds at most %d KiB", errAnonymous, limit>>10))
			continue
		}
		if errors.Is(err, wire.ErrTooLarge) {
			reason := fmt.Sprintf("a frame holds at most %d KiB", wire.MaxFrame>>10)
			c.drop(websocket.CloseError{Code: websocket.StatusMessageTooBig, Reason: reason})
		}
		if err != nil || c.ctx.Err() != nil {
			c.drop(nil)
			return
		}
		c.handle(data)
		if c.pubkey != "" {
			anonymous.Stop()
		}
	}
}

func (c *session) handle(data []byte) {
	f, err := wire.ParseClient(data)
	switch {
	case err != nil && f.Label == wire.Req && f.ID != "":
		c.unsubscribe(f.ID)
		c.send(wire.Closed, f.ID, "invalid: "+err.Error())
	case err != nil:
		c.send(wire.Notice, "invalid: "+err.Error())
	case f.Label == wire.Auth:
		err = c.signIn(f.Event)
		c.acknowledge(f.Event, err)
		if c.pubkey == "" {
			c.expel("the sign-in was refused")
		}
	case f.Label == wire.Event:
		if err = c.authorize(); err == nil {
			err = c.accept(c.pubkey, f.Event)
		}
		c.acknowledge(f.Event, err)
	case f.Label == wire.Req:
		if err = c.authorize(); err == nil {
			err = c.subscribe(f.ID, f.Filters)
		}
		if err != nil {
			c.unsubscribe(f.ID)
			c.send(wire.Closed, f.ID, c.reason(err))
		}
	case f.Label == wire.Close:
		c.unsubscribe(f.ID)
	}
	if errors.Is(err, errStranger) {
		c.expel(string(errStranger))
	}
}

func (c *session) acknowledge(ev *nostr.Event, err error) {
	if err == nil {
		c.send(wire.OK, ev.ID, true, "")
		return
	}
	c.send(wire.OK, ev.ID, errors.Is(err, errHaveIt), c.reason(err))
}

// authorize asks whether the socket's key is still a member.
func (c *session) authorize() error {
	switch {
	case c.pubkey == "":
		return errAnonymous
	case !c.knows(c.pubkey):
		return errStranger
	}
	return nil
}

func (s *Server) knows(pubkey string) bool {
	access := s.access(pubkey)
	return access == Member || access == Admin
}

func (c *session) signIn(ev *nostr.Event) error {
	if err := relay.Verify(ev); err != nil {
		return refusal("invalid: " + err.Error())
	}
	switch {
	case ev.Kind != nostr.KindClientAuthentication:
		return refusal("invalid: a sign-in has kind 22242")
	case relay.Tag(ev, "challenge") != c.challenge:
		return refusal("invalid: that is not this socket's challenge")
	case !namesHost(relay.Tag(ev, "relay"), c.host):
		return refusal("invalid: the relay tag must name " + c.host)
	case !timely(ev):
		return errUntimely
	case c.pubkey != "" && c.pubkey != ev.PubKey:
		return refusal("restricted: a socket speaks for one key")
	case !c.knows(ev.PubKey):
		return errStranger
	}
	if c.pubkey == "" {
		c.mu.Lock()
		c.pubkey = ev.PubKey
		c.mu.Unlock()
	}
	return nil
}

// namesHost reports whether a relay tag was signed for this host. Scheme and
// path may differ from the request's, as they do behind a proxy.
func namesHost(tag, host string) bool {
	u, err := url.Parse(tag)
	if err != nil || u.Scheme != "ws" && u.Scheme != "wss" {
		return false
	}
	implied := ":80"
	if u.Scheme == "wss" {
		implied = ":443"
	}
	return strings.EqualFold(strings.TrimSuffix(u.Host, implied), strings.TrimSuffix(host, implied))
}
