package listener

import (
	"context"
	"fmt"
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
			l.background.Go(func() { l.keepSyncing(ctx, f.channel) }) // there may be new members
		} else {
			f.stop()
		}
	}
	for _, f := range fresh {
		var feedCtx context.Context
		feedCtx, f.stop = context.WithCancel(ctx)
		l.background.Go(func() { l.follow(feedCtx, state, f) })
	}
	l.feeds.Store(&feeds)
	isRestart := slices.ContainsFunc(fresh, (*feed).wasRead)
	l.background.Go(func() {
		if !isRestart || yieldToAnswers(ctx, state) {
			l.publishProfiles(ctx, state)
		}
	})
	return nil
}

// wasRead reports whether the hub has had a message from the channel. If so, the channel is already set up.
func (f *feed) wasRead() bool { return f.cursor.Load() > 0 }

// yieldToAnswers holds back work that can wait, at a restart. An outside relay's quota is small, and catching up
// and answering need all of it at first. It reports false if ctx ends meanwhile.
func yieldToAnswers(ctx context.Context, state *home.State) bool {
	if state.Relay == "" {
		return true
	}
	select {
	case <-ctx.Done():
		return false
	case <-time.After(3 * time.Second):
		return true
	}
}

func (l *Listener) follow(ctx context.Context, state *home.State, f *feed) {
	if state.Relay != "" && f.wasRead() {
		l.background.Go(func() {
			if yieldToAnswers(ctx, state) {
				l.keepSyncing(ctx, f.channel)
			}
		})
	} else {
		l.keepSyncing(ctx, f.channel)
	}
	l.parts.Relay.Follow(ctx, f.reader, relay.Feed{
		Channel:    f.channel,
		Amendments: true,
		Since:      f.resumeAt,
		Deliver:    func(events []nostr.Event) error { return l.receive(ctx, f, events) },
		State: func(err error) {
			wasLive := f.live.Swap(err == nil)
			switch {
			case err == nil && !wasLive:
				l.outbox.hurry(f.channel)
			case isRejected(err):
				l.background.Go(func() { l.recoverChannel(ctx, f) })
			case err != nil && wasLive && ctx.Err() == nil:
				l.parts.Log.Warn("lost the relay; reconnecting", "channel", f.channel, "err", err)
			}
		},
	})
}

// recoverChannel answers a relay's refusal to show a channel. The relay may have lost the channel, which
// is then made again. Otherwise only a person can help, and the owner is told.
func (l *Listener) recoverChannel(ctx context.Context, f *feed) {
	l.rosters.forget(f.channel)
	l.keepSyncing(ctx, f.channel)
	refusal := l.parts.Relay.MayRead(ctx, f.reader, f.channel)
	if !isRejected(refusal) {
		return
	}
	state := l.parts.Home.State()
	channel, _ := state.ChannelByID(f.channel)
	escalation, _ := state.Channel(state.Escalation)
	text := fmt.Sprintf("Nothing in #%s is heard, because %v. Check its id in channels.yml, "+
		"and have its admin add %s (%s). The hub keeps trying.", channel.Name, refusal, f.reader.Name, f.reader.Key.Npub())
	l.parts.Log.Warn(text)
	err := l.update(ctx, func(tx *store.Tx) error {
		tx.Post(store.Post{Type: store.Notice, Ring: true, Text: text}.In(escalation.ID))
		return nil
	})
	if err != nil {
		l.parts.Log.Error("cannot store a notice", "err", err)
	}
}

// resumeAt is where a catch-up starts. For a channel that was only just added the time
// is zero, which asks for the latest messages as context.
func (f *feed) resumeAt() time.Time {
	cursor := f.cursor.Load()
	if cursor == 0 && time.Now().Unix()-f.since < 60 {
		return time.Time{}
	}
	return time.Unix(max(cursor, f.since)-overlap, 0)
}
