package relay

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/internal/relay/wire"
)

// Feed is a channel to follow. Its functions are called one at a time, on the
// goroutine that called Follow.
type Feed struct {
	Channel string
	// With Amendments, deletions and edits are delivered among the messages.
	Amendments bool
	// Since returns where each catch-up starts, overlap included. The zero time
	// asks for the newest page only.
	Since func() time.Time
	// Deliver takes messages, oldest first. After an error they come again.
	Deliver func([]nostr.Event) error
	// State, if set, gets nil when the feed has caught up and is live, and an
	// error when it is lost or fails in a new way.
	State func(err error)
}

func (f Feed) kinds() []int {
	kinds := []int{nostr.KindSimpleGroupChatMessage}
	if f.Amendments {
		kinds = append(kinds, nostr.KindDeletion, nostr.KindSimpleGroupDeleteEvent, wire.KindEdit)
	}
	return kinds
}

const (
	firstRetry = 25 * time.Millisecond
	lastRetry  = 5 * time.Second
)

// follower is the state of one Follow.
type follower struct {
	Feed
	opts      Options
	delivered recent
	state     string // as last reported
	history   history
}

// Follow delivers a channel's messages until ctx ends or the client is closed:
// first those since f.Since, then live ones, through any outage.
func (c *Client) Follow(ctx context.Context, as Identity, f Feed) {
	fl := &follower{Feed: f, opts: c.opts}
	retry := firstRetry
	for {
		start := time.Now()
		err := c.use(ctx, as, func(conn *conn) error { return fl.run(ctx, conn) })
		if ctx.Err() != nil || c.ctx.Err() != nil {
			return
		}
		if time.Since(start) > lastRetry {
			retry = firstRetry
		}
		if err == nil {
			continue
		}
		fl.report(queryError(err))
		select {
		case <-ctx.Done():
		case <-c.ctx.Done():
		case <-time.After(jitter(retry)):
		}
		retry = min(2*retry, lastRetry)
	}
}

// jitter keeps feeds that started together from spending one key's quota together.
func jitter(d time.Duration) time.Duration { return d - rand.N(d/4) }

// run is the life of one subscription. It returns nil when the subscription is due for
// replacement, because a relay can stop sending on a subscription without notice.
func (f *follower) run(ctx context.Context, conn *conn) error {
	filter := nostr.Filter{
		Kinds: f.kinds(),
		Tags:  nostr.TagMap{"h": {f.Channel}},
		Limit: wire.MaxPage,
	}
	if since := f.Since(); !since.IsZero() {
		filter.Since = new(nostr.Timestamp(max(since.Unix(), 0)))
	}
	sub, stored, err := conn.subscribe(ctx, filter)
	if err != nil {
		return err
	}
	defer sub.close()
	if filter.Since != nil {
		if stored, err = f.history.complete(ctx, conn, filter, stored); err != nil {
			return err
		}
	}
	// Where two pages share a second, the later page gives its order: a message may have arrived in between.
	slices.Reverse(stored)
	missed := f.fresh(stored)
	slices.SortStableFunc(missed, func(a, b nostr.Event) int { return cmp.Compare(a.CreatedAt, b.CreatedAt) })
	if err := f.deliver(missed); err != nil {
		return err
	}
	f.report(nil)

	var refresh <-chan time.Time
	if !f.opts.Steady {
		refresh = time.After(jitter(conn.timing.refresh))
	}
	for {
		select {
		case ev, open := <-sub.queue:
			if !open {
				return sub.err
			}
			if err := f.deliver(f.fresh(sub.batch(ev))); err != nil {
				return err
			}
		case <-refresh:
			return nil
		case <-conn.ctx.Done():
			return context.Cause(conn.ctx)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// fresh returns the channel's verified messages that are not yet delivered, once
// each. An id counts only after Verify, or a forgery could mask the original.
func (f *follower) fresh(events []*nostr.Event) []nostr.Event {
	var fresh []nostr.Event
	taken, kinds := map[string]bool{}, f.kinds()
	for _, ev := range events {
		// An amendment need not name the channel: the message that it is about does.
		channel := Tag(ev, "h")
		here := channel == f.Channel || channel == "" && ev.Kind != nostr.KindSimpleGroupChatMessage
		if !here || !slices.Contains(kinds, ev.Kind) {
			continue
		}
		if !taken[ev.ID] && !f.delivered.has(ev.ID) && f.opts.Verifier.Verify(ev) == nil {
			taken[ev.ID] = true
			fresh = append(fresh, *ev)
		}
	}
	return fresh
}

func (f *follower) deliver(events []nostr.Event) error {
	if len(events) == 0 {
		return nil
	}
	ids := make([]string, len(events)) // Deliver may reuse the slice
	for i := range events {
		ids[i] = events[i].ID
	}
	if err := f.Deliver(events); err != nil {
		return fmt.Errorf("taking messages: %w", err)
	}
	for _, id := range ids {
		f.delivered.add(id)
	}
	return nil
}

func (f *follower) report(err error) {
	if state := fmt.Sprint(err); state != f.state && f.State != nil {
		f.state = state
		f.State(err)
	}
}
