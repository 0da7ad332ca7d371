package relay_test

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/internal/relay"
	"github.com/ratatoskr/ratatoskr/internal/relay/wire"
)

func TestPublishOutcomes(t *testing.T) {
	no := func(reason string) func(peer, string) {
		return func(p peer, id string) { p.send(wire.OK, id, false, reason) }
	}
	for name, tc := range map[string]struct {
		answer func(p peer, id string)
		want   string
	}{
		"OK without a reason": {func(p peer, id string) { p.send(wire.OK, id, true) }, "sent"},
		"OK, then a drop":     {func(p peer, id string) { p.send(wire.OK, id, true, ""); _ = p.CloseNow() }, "sent"},
		"duplicate":           {no("duplicate: have it"), "sent"},
		"invalid":             {no("invalid: too old"), "rejected"},
		"restricted":          {no("restricted: not in this channel"), "rejected"},
		"rate limit":          {no("rate-limited: slow down"), "retry"},
		"relay's own error":   {no("error: database"), "retry"},
		"sign-in forgotten":   {no("auth-required: who?"), "retry"},
		"drop before OK":      {func(p peer, _ string) { _ = p.CloseNow() }, "retry"},
		"NOTICE only":         {func(p peer, _ string) { p.send(wire.Notice, "rate-limited: quota exceeded") }, "retry"},
	} {
		t.Run(name, func(t *testing.T) {
			var tries atomic.Int32
			c := newClient(t, scripted(t, func(p peer) {
				p.welcome()
				for f := range p.frames {
					if tries.Add(1) == 1 {
						tc.answer(p, f.Event.ID)
					} else {
						p.send(wire.OK, f.Event.ID, true, "")
					}
				}
			}), relay.Options{})
			c.SetAnswerWait(time.Hour) // none of these may need the timeout
			ev := message(t, general, "hello", 1)

			got, err := "sent", c.Publish(t.Context(), odin, ev)
			if isRejected(err) {
				got = "rejected"
			} else if err != nil {
				got = "retry"
				must(t, c.Publish(t.Context(), odin, ev))
			}
			if got != tc.want {
				t.Errorf("%s (%v), want %s", got, err, tc.want)
			}
		})
	}
}

func TestSilenceIsNotSuccess(t *testing.T) {
	c := newClient(t, scripted(t, func(p peer) {
		p.welcome()
		for range p.frames {
			p.send(wire.OK, "another event", true, "")
		}
	}), relay.Options{})
	c.SetAnswerWait(100 * time.Millisecond)
	if err := c.Publish(t.Context(), odin, message(t, general, "hello", 1)); err == nil || isRejected(err) {
		t.Error(err)
	}
}

func TestRelaysThatAskLateOrNever(t *testing.T) {
	for name, demand := range map[string]func(p peer, id string){
		"never": nil,
		"challenge first": func(p peer, id string) {
			p.send(wire.Auth, "c")
			p.send(wire.OK, id, false, "auth-required: sign in")
		},
		"refusal first": func(p peer, id string) {
			p.send(wire.OK, id, false, "auth-required: sign in")
			p.send(wire.Auth, "c")
		},
		"the older spelling": func(p peer, id string) {
			p.send(wire.Auth, "c")
			p.send(wire.OK, id, false, "restricted: sign in")
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newClient(t, scripted(t, func(p peer) {
				signedIn := demand == nil
				for f := range p.frames {
					signedIn = signedIn || f.Label == wire.Auth
					if signedIn {
						p.send(wire.OK, f.Event.ID, true, "")
					} else {
						demand(p, f.Event.ID)
					}
				}
			}), relay.Options{})
			c.SetChallengeWait(time.Millisecond)
			must(t, c.Publish(t.Context(), odin, message(t, general, "hello", 1)))
		})
	}
}

// closedRelay lets in admin, and those whom admin adds if it honours that.
type closedRelay struct {
	honours bool

	mu      sync.Mutex
	added   []string
	signIns []*nostr.Event
}

func (r *closedRelay) serve(p peer) {
	auth := p.challenge()
	r.mu.Lock()
	r.signIns = append(r.signIns, auth)
	member := auth.PubKey == admin.Key.Public() || r.honours && slices.Contains(r.added, auth.PubKey)
	r.mu.Unlock()
	if !member {
		p.send(wire.OK, auth.ID, false, "restricted: not a relay member")
		return
	}
	p.send(wire.OK, auth.ID, true, "")
	for f := range p.frames {
		if f.Event.Kind == wire.KindAddRelayMember {
			r.mu.Lock()
			r.added = append(r.added, relay.Tag(f.Event, "p"))
			r.mu.Unlock()
		}
		p.send(wire.OK, f.Event.ID, r.honours, "")
	}
}

func TestAdminLetsAKeyInOnce(t *testing.T) {
	for _, honours := range []bool{true, false} {
		r := &closedRelay{honours: honours}
		c := newClient(t, scripted(t, r.serve), relay.Options{Admin: func() relay.Identity { return admin }})
		var calls sync.WaitGroup
		for range 4 {
			calls.Go(func() {
				err := c.CreateChannel(t.Context(), odin, "c", "general", "")
				if honours && err != nil || !honours && !errors.As(err, new(*relay.SignInError)) {
					t.Errorf("honours %v: %v", honours, err)
				}
			})
		}
		calls.Wait()
		r.mu.Lock()
		if !slices.Equal(r.added, []string{odin.Key.Public()}) {
			t.Errorf("honours %v: asked to add %v", honours, r.added)
		}
		r.mu.Unlock()
	}
}

func TestAuthTagAndURLGoOutAsGiven(t *testing.T) {
	r := &closedRelay{honours: true}
	url := scripted(t, r.serve) + "/Chat/"
	as := odin
	as.AuthTag = []string{"auth", "owner", "", "signature"}
	options := relay.Options{Admin: func() relay.Identity { return admin }}
	err := newClient(t, url, options).SetProfile(t.Context(), as, "odin", "")
	if err == nil || !strings.Contains(err.Error(), odin.Key.Npub()) {
		t.Error(err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.signIns) != 1 {
		t.Fatalf("%d sign-ins: the admin acts beside an auth tag", len(r.signIns))
	}
	if ev := r.signIns[0]; relay.Tag(ev, "relay") != url || !slices.Equal(ev.Tags[len(ev.Tags)-1], as.AuthTag) {
		t.Errorf("signed in with %v", ev.Tags)
	}
}
