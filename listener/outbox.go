package listener

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/relay"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// freshFor is the age past which a relay may refuse an event for its time alone.
const freshFor = 30 * time.Second

// sendNext is the step of a channel's outbox lane. A post leaves the outbox only
// when the relay has it, or when another post has taken its place.
func (l *Listener) sendNext(ctx context.Context, channel string) (time.Duration, error) {
	o, err := store.Get(ctx, l.parts.Store, func(tx *store.Tx) (store.Outgoing, error) { return tx.NextOutgoing(channel) })
	if errors.Is(err, store.ErrNotFound) {
		return idle, nil
	}
	if err != nil {
		return 0, err
	}
	state := l.parts.Home.State()
	signer, ok := state.Signer(o.Post.Author)
	if !ok || signer.Key.Public() != o.Event.PubKey {
		return 0, l.divert(ctx, state, o, errors.New("its key has changed"))
	}
	if err := l.enrol(ctx, state, channel, o.Event.PubKey); err != nil {
		return 0, err
	}

	err = l.parts.Relay.Publish(ctx, signer, o.Event)
	if isRejected(err) {
		// The relay may have lost the channel or the membership.
		l.rosters.forget(channel)
		if err := l.enrol(ctx, state, channel, append(state.Members(channel), o.Event.PubKey)...); err != nil {
			return 0, err
		}
		err = l.parts.Relay.Publish(ctx, signer, o.Event)
	}
	_, lockedOut := errors.AsType[*relay.SignInError](err)
	switch {
	case err == nil:
		return 0, l.sent(ctx, o)
	case isRejected(err) && time.Since(o.Event.CreatedAt.Time()) > freshFor:
		return 0, l.refresh(ctx, state, signer, o)
	case isRejected(err), lockedOut && o.Post.Author != state.Orchestrator():
		return 0, l.divert(ctx, state, o, err)
	}
	return 0, err
}

func isRejected(err error) bool {
	_, ok := errors.AsType[*relay.RejectedError](err)
	return ok
}

func (l *Listener) sent(ctx context.Context, o store.Outgoing) error {
	return l.parts.Store.Update(ctx, func(tx *store.Tx) error {
		tx.Sent(o)
		return nil
	})
}

// refresh signs an old post anew, unless the relay already has the post and only its confirmation was lost.
func (l *Listener) refresh(ctx context.Context, state *home.State, signer relay.Identity, o store.Outgoing) error {
	has, err := l.parts.Relay.Has(ctx, orchestrator(state), o.Post.Origin.Channel, o.Event.ID)
	switch {
	case isRejected(err):
		return l.divert(ctx, state, o, err)
	case err != nil:
		return err
	case has:
		return l.sent(ctx, o)
	}
	ev := o.Event
	ev.CreatedAt = nostr.Now()
	if err := signer.Key.Sign(&ev); err != nil {
		return err
	}
	return l.parts.Store.Update(ctx, func(tx *store.Tx) error {
		tx.Resign(o, ev)
		return nil
	})
}

// divert finds another way for a post that the relay will not take: under the
// orchestrator's key, then in the escalation channel, and last in the hub's log.
func (l *Listener) divert(ctx context.Context, state *home.State, o store.Outgoing, why error) error {
	post, text := o.Post, o.Event.Content
	escalation, _ := state.Channel(state.Escalation)
	return l.update(ctx, func(tx *store.Tx) error {
		tx.Withdraw(o)
		tx.Log(store.Entry{
			Stream: post.Origin.Stream(), Kind: "unsent", Actor: post.Author, Cause: post.Origin.Cause(),
			Text: why.Error() + "\n" + text,
		})
		switch {
		case post.Author != state.Orchestrator():
			post.Text = fmt.Sprintf("%s cannot post here (%v), and wrote:\n%s", post.Author, why, prose.Quote(text))
		case post.Origin.Channel != escalation.ID:
			channel, _ := state.ChannelByID(post.Origin.Channel)
			post = post.In(escalation.ID)
			post.Text = fmt.Sprintf("This could not be posted in #%s (%v):\n%s",
				channel.Name, why, prose.Quote(prose.Clip(text, 4000)))
		default:
			l.parts.Log.Error("the relay refuses the escalation channel", "err", why, "post", prose.Clip(text, 4000))
			return nil
		}
		post.Author, post.Copy, post.Ring = "", post.Ring, true // a post that rang has already notified the devices
		tx.Post(post)
		return nil
	})
}
