// Package relay is the hub's Nostr client, for NIP-29 channels on any relay.
//
// A Client keeps one socket for each identity, because a closed relay takes an
// event only from the key that signed in. A socket is dialled when it is first
// needed, answers the NIP-42 challenge, and is replaced when it dies.
//
// The client stores nothing and trusts no relay. Publish succeeds only on the
// relay's word that it has the event, and sending one again is harmless, so the
// caller keeps an outbox. Follow hands over only verified messages of the
// channel asked for, at least once, so the caller keeps the ids and the cursor.
package relay

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/nbd-wtf/go-nostr"
	"golang.org/x/sync/semaphore"

	"github.com/ratatoskr/ratatoskr/internal/relay/wire"
)

// Options are a client's optional settings.
type Options struct {
	// Paced keeps each key within Buzz's quotas. The embedded relay has none.
	Paced bool
	// Steady says that the relay's subscriptions never stop delivering silently, which is true of the embedded relay.
	// On other relays a subscription is replaced each minute, at the cost of a catch-up.
	Steady bool
	// Verifier, if set, checks the messages that Follow delivers.
	Verifier *Verifier
	// Admin returns the identity that may ask the relay to let in a key that it refuses.
	Admin func() Identity
	Log   *slog.Logger
}

// Client talks to one relay. It is safe for concurrent use.
type Client struct {
	url    string
	opts   Options
	timing timing

	ctx     context.Context // ends at Close, and every socket with it
	cancel  context.CancelCauseFunc
	running sync.WaitGroup

	mu       sync.Mutex
	accounts map[Key]*account
}

type timing struct {
	challenge time.Duration // the wait for a NIP-42 challenge, after which the relay is taken to need no sign-in
	answer    time.Duration // the wait for a dial, an OK or the next stored event
	ping      time.Duration
	refresh   time.Duration // the life of a feed's subscription
}

// account is the state of one key, which outlives the key's sockets.
type account struct {
	pace pace

	dialling *semaphore.Weighted // guards conn
	conn     *conn

	admitting *semaphore.Weighted // guards asked and admitted
	asked     bool
	admitted  bool
}

var errClosed = errors.New("the relay client is closed")

// NewClient returns a client for the relay at url, without dialling it.
func NewClient(url string, opts Options) *Client {
	opts.Log = cmp.Or(opts.Log, slog.New(slog.DiscardHandler))
	opts.Verifier = cmp.Or(opts.Verifier, new(Verifier))
	ctx, cancel := context.WithCancelCause(context.Background())
	return &Client{
		url:      url,
		opts:     opts,
		timing:   timing{challenge: time.Second, answer: 15 * time.Second, ping: 20 * time.Second, refresh: time.Minute},
		ctx:      ctx,
		cancel:   cancel,
		accounts: map[Key]*account{},
	}
}

// Close drops every socket. Calls in progress and later ones fail, and Follow returns.
func (c *Client) Close() {
	c.mu.Lock()
	c.cancel(errClosed)
	c.mu.Unlock()
	c.running.Wait()
}

func (c *Client) account(key Key) *account {
	c.mu.Lock()
	defer c.mu.Unlock()
	a := c.accounts[key]
	if a == nil {
		a = &account{pace: newPace(c.opts.Paced), dialling: semaphore.NewWeighted(1), admitting: semaphore.NewWeighted(1)}
		c.accounts[key] = a
	}
	return a
}

// use runs op on the identity's socket, and again if the relay first has to be
// asked to let that key in.
func (c *Client) use(ctx context.Context, as Identity, op func(*conn) error) error {
	err := c.attempt(ctx, as, op)
	if refused, ok := errors.AsType[*SignInError](err); ok && refused.restricted() && c.admit(ctx, as) {
		return c.attempt(ctx, as, op)
	}
	return err
}

// attempt runs op on the identity's socket, and again if the relay turns out to
// want a sign-in that it had not asked for.
func (c *Client) attempt(ctx context.Context, as Identity, op func(*conn) error) error {
	conn, err := c.connect(ctx, as)
	if err != nil {
		return err
	}
	anonymous := !isClosed(conn.signedIn)
	err = op(conn)
	if anonymous && conn.wantsSignIn(err) {
		if err := conn.awaitSignIn(ctx); err != nil {
			return err
		}
		err = op(conn)
	}
	if refusedAs(err, "auth-required:") {
		// The relay has forgotten the sign-in, and allows one for each socket.
		conn.fail(errors.New("the relay asks for a new sign-in"))
	}
	return err
}

// connect returns the identity's socket, dialling it if need be.
func (c *Client) connect(ctx context.Context, as Identity) (*conn, error) {
	a := c.account(as.Key)
	if err := a.dialling.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer a.dialling.Release(1)
	if a.conn == nil || a.conn.ctx.Err() != nil {
		conn, err := c.dial(ctx, as, a.pace)
		if err != nil {
			return nil, err
		}
		a.conn = conn
	}
	return a.conn, a.conn.ready(ctx)
}

// admit has the admin add a key to the relay, and reports whether it did. The
// relay's answer stands for the client's life, so that the hub does not fight
// an operator who removes a key.
func (c *Client) admit(ctx context.Context, as Identity) bool {
	if c.opts.Admin == nil || len(as.AuthTag) > 0 {
		return false
	}
	admin, a := c.opts.Admin(), c.account(as.Key)
	if admin.Key == as.Key || a.admitting.Acquire(ctx, 1) != nil {
		return false
	}
	defer a.admitting.Release(1)
	if a.asked {
		return a.admitted
	}
	ev, err := sign(admin, wire.KindAddRelayMember, "", nostr.Tag{"p", as.Key.Public()})
	if err == nil {
		err = c.attempt(ctx, admin, func(conn *conn) error { return conn.publish(ctx, &ev) })
	}
	if err != nil {
		c.opts.Log.Warn("could not add a key to the relay", "name", as.Name, "admin", admin.Name, "error", err)
	}
	_, rejected := errors.AsType[*RejectedError](publishError(err))
	a.asked, a.admitted = err == nil || rejected, err == nil
	return a.admitted
}
