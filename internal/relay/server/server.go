// Package server is the embedded relay: NIP-01, NIP-11, NIP-42 and the private
// channels of NIP-29, for members only.
//
// Who is a member is the host's decision, asked anew at every step. A socket
// speaks for the one key that signed in on it. A channel's events, and the
// relay-signed ones that describe it, reach only that channel's members.
//
// Events are judged, committed and announced one at a time, and OK follows the
// commit, so a crash loses nothing that was acknowledged. A subscription gets
// what was announced before it from the file and the rest live, each event
// once. No socket waits for another: a socket that falls behind is dropped.
package server

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/ratatoskr/ratatoskr/internal/relay"
)

// Access is what a key may do on the relay.
type Access int

// A Stranger cannot sign in. A Member uses the channels that it was added to.
// An Admin also creates and administers channels.
const (
	Stranger Access = iota
	Member
	Admin
)

// Options are a server's settings.
type Options struct {
	// Access is asked about a public key, in hex, at every step and from many
	// goroutines. It must be cheap.
	Access func(pubkey string) Access
	// Verifier, if set, checks the events that come in.
	Verifier *relay.Verifier
	Log      *slog.Logger
}

const (
	maxSockets        = 1024
	maxAnonymousFrame = 64 << 10 // bytes, or strangers could hold a whole frame on every socket
	maxSubscriptions  = 256      // on one socket
	maxFilterValues   = 2000
	maxTags           = 1000
	maxClockSkew      = 900 // seconds
	pingInterval      = 30 * time.Second
)

// Server is a relay with its own SQLite file.
type Server struct {
	access        func(pubkey string) Access
	verifier      *relay.Verifier
	log           *slog.Logger
	store         *store
	signInTimeout time.Duration

	ctx     context.Context // ends at Close, and every session with it
	cancel  context.CancelCauseFunc
	running sync.WaitGroup

	// writing is held from judging an event until it is announced. It is locked before mu.
	writing sync.Mutex

	// mu is never held across I/O or a call to access.
	mu       sync.Mutex
	channels map[string]*channel // a value is replaced, never changed
	sessions map[*session]bool
	head     int64 // the seq of the last event announced
}

// Open creates or opens the relay's file.
func Open(ctx context.Context, path string, opts Options) (*Server, error) {
	if opts.Access == nil {
		return nil, errors.New("a relay needs Options.Access to tell its members from strangers")
	}
	store, err := openStore(ctx, path)
	if err != nil {
		return nil, err
	}
	s := &Server{
		access:        opts.Access,
		verifier:      cmp.Or(opts.Verifier, new(relay.Verifier)),
		log:           cmp.Or(opts.Log, slog.New(slog.DiscardHandler)),
		store:         store,
		signInTimeout: 30 * time.Second, // a person may have to confirm in a signer
		sessions:      map[*session]bool{},
	}
	if s.head, err = store.head(); err == nil {
		s.channels, err = loadChannels(store)
	}
	if err != nil {
		return nil, errors.Join(err, store.db.Close())
	}
	s.ctx, s.cancel = context.WithCancelCause(context.Background())
	return s, nil
}

// Close hangs up on every socket, lets a write in progress finish and closes the file.
func (s *Server) Close() error {
	s.mu.Lock()
	s.cancel(websocket.CloseError{Code: websocket.StatusGoingAway, Reason: "the relay is shutting down"})
	s.mu.Unlock()
	s.running.Wait()
	return s.store.db.Close()
}

// ServeHTTP serves a WebSocket, and to any other request the NIP-11 document.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
		s.serveInfo(w, r)
		return
	}
	c := s.join(r.Host)
	if c == nil {
		http.Error(w, "The relay takes no more connections now.", http.StatusServiceUnavailable)
		return
	}
	defer s.leave(c)
	c.serve(w, r)
}

func (s *Server) join(host string) *session {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil || len(s.sessions) == maxSockets {
		return nil
	}
	c := newSession(s, host)
	s.sessions[c] = true
	s.running.Add(1)
	return c
}

func (s *Server) leave(c *session) {
	c.drop(nil)
	s.mu.Lock()
	delete(s.sessions, c)
	s.mu.Unlock()
	s.running.Done()
}

// refusal is a rejection in NIP-01's form, "prefix: reason", fit to tell the client.
type refusal string

func (r refusal) Error() string { return string(r) }

// reason returns what a client is told about err.
func (s *Server) reason(err error) string {
	if r, ok := errors.AsType[refusal](err); ok {
		return string(r)
	}
	s.log.Error("the relay's storage failed", "error", err)
	return "error: the relay's storage failed; try again"
}
