// Package listener connects the chat to the agents: it reads channels, decides
// who answers, runs turns, and signs and sends every post. It is handed the
// marker table and knows no marker's rules.
//
// A message is stored together with the turns it causes, and a turn ends
// together with the posts it causes, which are signed and stored before they
// are sent. So after a crash at any point a message is still answered, and a
// post that is sent again is the same event.
//
// State has one owner each: the store holds the queues, a channel's feed writes
// its inbox, and a channel's two lanes run its turns and send its posts.
package listener

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/agent"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/relay"
	"github.com/ratatoskr/ratatoskr/internal/store"
	"github.com/ratatoskr/ratatoskr/internal/tools"
)

// retryAfter is the wait after the store or the relay has failed.
const retryAfter = time.Second

// Parts is what a Listener works with.
type Parts struct {
	Home    *home.Home
	Store   *store.Store
	Relay   *relay.Client
	Table   *marker.Table
	Agents  *agent.Runner
	Root    func(*home.State) tools.Root     // what a chat turn may read
	Tools   func(marker.Caller) []tools.Tool // what a chat turn gets besides its agent's own
	Secrets func(*home.State) []string       // what no post may hold
	Log     *slog.Logger
}

// Listener is the hub's presence in the chat.
type Listener struct {
	parts Parts

	turns, outbox *lanes
	pace          *pace
	rosters       rosters
	profileTried  sync.Map // the public keys that publishProfiles has already tried
	drafts        sync.Map // from each *agent.Draft to the post that it will be
	reloaded      chan struct{}
	feeds         atomic.Pointer[[]*feed] // written only by Run
	unsure        atomic.Bool             // an update failed, perhaps after its commit
	background    sync.WaitGroup
}

// New returns a Listener that does nothing until Run.
func New(parts Parts) *Listener {
	return &Listener{parts: parts, pace: newPace(), reloaded: make(chan struct{}, 1)}
}

// Reloaded tells the listener that the home's state has changed.
func (l *Listener) Reloaded() { signal(l.reloaded) }

// Ready reports whether every channel is caught up and live.
func (l *Listener) Ready() bool {
	feeds := l.feeds.Load()
	if feeds == nil {
		return false
	}
	for _, f := range *feeds {
		if !f.live.Load() {
			return false
		}
	}
	return true
}

// Run listens until ctx ends, and returns when all that it started has ended.
// Turns that it interrupts stay queued.
func (l *Listener) Run(ctx context.Context) {
	l.turns = newLanes(ctx, &l.background, l.parts.Log, l.runNextTurns)
	l.outbox = newLanes(ctx, &l.background, l.parts.Log, l.sendNext)
	defer l.background.Wait()
	if l.parts.Home.State().Relay != "" { // the embedded relay refuses direct messages itself
		l.background.Go(func() { l.turnAwayDirectMessages(ctx) })
	}

	var applied *home.State
	for {
		var retry <-chan time.Time
		state := l.parts.Home.State()
		var err error
		if state != applied {
			err = l.apply(ctx, state)
		}
		if err == nil {
			applied = state
			err = l.resume(ctx)
		}
		if err != nil {
			l.parts.Log.Error("the store failed; trying again", "err", err)
			retry = time.After(retryAfter)
		}
		l.awaitWork(ctx, retry)
		if ctx.Err() != nil {
			return
		}
	}
}

// awaitWork waits until there is something to do. It also polls the store, because no signal comes for
// a post that another process adds, or for a commit whose reply was lost.
func (l *Listener) awaitWork(ctx context.Context, retry <-chan time.Time) {
	for {
		select {
		case <-ctx.Done():
		case <-l.reloaded:
		case <-l.parts.Store.Drafted():
		case <-retry:
		case <-time.After(time.Second):
			drafted, err := store.Get(ctx, l.parts.Store, (*store.Tx).HasDrafts)
			if !drafted && err == nil && !l.unsure.Swap(false) {
				continue
			}
		}
		return
	}
}

// apply follows the channels of state and announces its new problems.
func (l *Listener) apply(ctx context.Context, state *home.State) error {
	if err := l.followChannels(ctx, state); err != nil {
		return err
	}
	return l.update(ctx, func(tx *store.Tx) error {
		fresh := tx.SetProblems(state.Problems)
		for _, problem := range fresh {
			l.parts.Log.Warn(problem)
		}
		if len(fresh) > 0 {
			escalation, _ := state.Channel(state.Escalation)
			tx.Post(store.Post{Type: store.Notice, Ring: true, Text: strings.Join(fresh, "\n\n")}.In(escalation.ID))
		}
		return nil
	})
}

// resume takes up whatever jobs, or an earlier run, have left in the store.
func (l *Listener) resume(ctx context.Context) error {
	var backlogs []store.Backlog
	err := l.update(ctx, func(tx *store.Tx) (err error) {
		backlogs, err = tx.Backlogs()
		return err
	})
	for _, b := range backlogs {
		l.turns.kick(b.Channel)
		l.outbox.kick(b.Channel)
	}
	return err
}

// update is Store.Update that also signs all drafts and has them sent.
func (l *Listener) update(ctx context.Context, fn func(*store.Tx) error) error {
	var drafts, posts []store.Post
	err := l.parts.Store.Update(ctx, func(tx *store.Tx) (err error) {
		if err := fn(tx); err != nil {
			return err
		}
		if drafts, err = tx.TakeDrafts(); err != nil {
			return err
		}
		posts = slices.Clone(drafts) // signPosts may move a post to another channel
		return l.signPosts(tx, posts)
	})
	if err != nil {
		l.unsure.Store(true)
		return err
	}
	for i, p := range posts {
		l.outbox.kick(p.Origin.Channel)
		if p.Type == store.Result { // a result may come with a turn, which awaitWork can no longer notice
			l.turns.kick(drafts[i].Origin.Channel)
		}
	}
	return nil
}

// orchestrator returns the identity that owns and reads the channels. A State
// always has its key.
func orchestrator(state *home.State) relay.Identity {
	id, _ := state.Signer(state.Orchestrator())
	return id
}
