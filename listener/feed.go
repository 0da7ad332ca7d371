package listener

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/relay"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// overlap is how far before the newest known message a catch-up starts: twice
// the clock skew that relays accept. Stored ids drop what comes again.
const overlap = 1800 // seconds

// feed is the subscription to one channel.
type feed struct {
	channel string
	reader  relay.Identity
	stop    context.CancelFunc
	live    atomic.Bool

	since  int64 // older messages are context only
	cursor atomic.Int64
	stored int64 // the cursor as the store has it
}

// followChannels makes the feeds match the open channels of state.
func (l *Listener) followChannels(ctx context.Context, state *home.State) error {
	reader := orchestrator(state)
	var old, feeds, fresh []*feed
	if running := l.feeds.Load(); running != nil {
		old = *running
	}
	err := l.parts.Store.Update(ctx, func(tx *store.Tx) error {
		for _, channel := range state.Channels {
			if channel.Archived {
				continue
			}
			i := slices.IndexFunc(old, func(f *feed) bool {
				return f.channel == channel.ID && f.reader.Key.Public() == reader.Key.Public()
			})
			if i >= 0 {
				feeds = append(feeds, old[i])
				continue
			}
			read, err := tx.TrackChannel(channel.ID, state.ChannelsEdited.Unix())
			if err != nil {
				return err
			}
			f := &feed{channel: channel.ID, reader: reader, since: read.Since, stored: read.Cursor}
			f.cursor.Store(read.Cursor)
			feeds, fresh = append(feeds, f), append(fresh, f)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, f := range old {
		if slices.Contains(feeds, f) {
			l.background.Go(func() { l.furnish(ctx, f.channel) }) // there may be new members
		} else {
			f.stop()
		}
	}
	for _, f := range fresh {
		var feedCtx context.Context
		feedCtx, f.stop = context.WithCancel(ctx)
		l.background.Go(func() { l.follow(feedCtx, f) })
	}
	l.feeds.Store(&feeds)
	l.background.Go(func() { l.introduce(ctx, state) })
	return nil
}

func (l *Listener) follow(ctx context.Context, f *feed) {
	l.furnish(ctx, f.channel)
	l.parts.Relay.Follow(ctx, f.reader, relay.Feed{
		Channel: f.channel,
		Since:   f.resumeAt,
		Deliver: func(events []nostr.Event) error { return l.receive(ctx, f, events) },
		State: func(err error) {
			wasLive := f.live.Swap(err == nil)
			switch {
			case err == nil && !wasLive:
				l.outbox.hurry(f.channel)
			case err != nil && wasLive && ctx.Err() == nil:
				l.parts.Log.Warn("lost the relay; reconnecting", "channel", f.channel, "err", err)
			}
		},
	})
}

// resumeAt is where a catch-up starts. For a channel that was only just added
// it is zero, which asks for the latest messages as context.
func (f *feed) resumeAt() time.Time {
	cursor := f.cursor.Load()
	if cursor == 0 && time.Now().Unix()-f.since < 60 {
		return time.Time{}
	}
	return time.Unix(max(cursor, f.since)-overlap, 0)
}
