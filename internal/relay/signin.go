package relay

import (
	"context"
	"errors"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/internal/relay/wire"
)

// The reader drives the sign-in, so that a challenge is answered whenever it
// comes and a refusal is on record before the hang-up that follows it.

func (c *conn) onChallenge(challenge string) error {
	if isClosed(c.challenged) {
		return nil
	}
	close(c.challenged)
	tags := nostr.Tags{{"relay", c.url}, {"challenge", challenge}}
	if len(c.as.AuthTag) > 0 {
		tags = append(tags, c.as.AuthTag)
	}
	ev, err := sign(c.as, nostr.KindClientAuthentication, "", tags...)
	if err != nil {
		return err
	}
	c.authID = ev.ID
	return c.send(wire.Encode(wire.Auth, wire.EncodeEvent(&ev)))
}

func (c *conn) onVerdict(f wire.Frame) error {
	c.authID = ""
	if f.Accepted {
		close(c.signedIn)
		return nil
	}
	// The refusal is not wrapped: a refused sign-in must never pass for a refused event.
	if refusedAs(refusal(f.Text), "rate-limited:", "error:") {
		return errors.New("the relay cannot sign anyone in now: " + f.Text)
	}
	return &SignInError{Name: c.as.Name, Npub: c.as.Key.Npub(), Reason: f.Text}
}

// ready waits until the socket is signed in, or the relay has let the time for
// a challenge pass.
func (c *conn) ready(ctx context.Context) error {
	if !isClosed(c.challenged) {
		select {
		case <-c.challenged:
		case <-time.After(time.Until(c.dialled.Add(c.timing.challenge))):
			return nil
		case <-c.ctx.Done():
			return context.Cause(c.ctx)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return c.awaitSignIn(ctx)
}

func (c *conn) awaitSignIn(ctx context.Context) error {
	_, err := receive(ctx, c, c.signedIn)
	return err
}

// wantsSignIn reports whether signing in may lift a refusal. Relays older than
// the auth-required prefix use the prefix restricted instead.
func (c *conn) wantsSignIn(err error) bool {
	return refusedAs(err, "auth-required:") || refusedAs(err, "restricted:") && isClosed(c.challenged)
}
