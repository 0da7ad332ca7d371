// Package notify tells the owner's devices of the posts that need a person: by Web Push
// to the browsers that have asked for it, and through an ntfy server.
//
// A notification is queued in the transaction of its post, and leaves the queue when
// its target has taken it, so a crash can repeat one but loses none. A notification only leads to a page of
// the console, and approves nothing. A failed delivery is reported in the chat.
package notify

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

const (
	pollEvery   = 500 * time.Millisecond
	giveUpAfter = 24 * time.Hour
	tellAfter   = 3 // failed tries
)

// waits are the delays after each failed try. The last delay is repeated.
var waits = []time.Duration{time.Second, 5 * time.Second, 30 * time.Second, 2 * time.Minute, 10 * time.Minute}

// Notifier sends the notifications of one home.
type Notifier struct {
	Home    *home.Home
	Store   *store.Store
	Secrets func(*home.State) []string
	Log     *slog.Logger
}

// Run sends until ctx ends. While nothing is committed or due, it does not look at the store.
func (n *Notifier) Run(ctx context.Context) {
	var due time.Time
	for seen, tick := int64(-1), time.Tick(pollEvery); ; {
		if commits := n.Store.Commits(); commits != seen || !due.IsZero() && time.Now().After(due) {
			var err error
			if due, err = n.sendDue(ctx); err != nil && ctx.Err() == nil {
				n.Log.Warn("notifications are held up, and will be tried again", "err", err)
				due = time.Now().Add(waits[1])
			}
			seen = commits
		}
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}

// sendDue returns when the next notification is due, or the zero time.
func (n *Notifier) sendDue(ctx context.Context) (time.Time, error) {
	for ctx.Err() == nil {
		next, err := store.Get(ctx, n.Store, (*store.Tx).NextNotification)
		if errors.Is(err, store.ErrNotFound) {
			return time.Time{}, nil
		}
		if err != nil || time.Now().Before(next.Due) {
			return next.Due, err
		}
		if err := n.send(ctx, next); err != nil {
			return time.Time{}, err
		}
	}
	return time.Time{}, ctx.Err()
}

// send takes a notification one step on. A new notification is queued once for each
// target, and a notification that has a target is delivered.
func (n *Notifier) send(ctx context.Context, next store.Notification) error {
	state := n.Home.State()
	var targets []target
	var m message
	var wanted bool
	err := n.Store.View(ctx, func(tx *store.Tx) (err error) {
		if targets, err = targetsOf(tx, state.Config); err == nil {
			m, wanted, err = compose(tx, state.Config, next.Post, n.Secrets(state))
		}
		return err
	})
	if err != nil {
		return err
	}
	i := slices.IndexFunc(targets, func(t target) bool { return t.id() == next.Target })
	var failure error
	if wanted && i >= 0 {
		failure = targets[i].deliver(ctx, state.Config, m)
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return n.Store.Update(ctx, func(tx *store.Tx) error {
		tx.EndNotification(next)
		lapsed := tx.DropLapsedSubscriptions()
		if lapsed > 0 {
			tell(tx, state, fmt.Sprintf("The sign-in of %s has expired, so no notification goes there any more. "+
				"Run `ratatoskr console`, sign in again and turn them on.", prose.Count(lapsed, "browser")))
		}
		switch {
		case !wanted:
		case next.Target == "":
			for _, t := range targets {
				next.Target = t.id()
				tx.AddNotification(next)
			}
		case i >= 0:
			settle(tx, state, next, targets[i], m, failure)
		}
		return nil
	})
}

// The topics under which a target's trouble has been told: while the hub still tries, and once it has given up.
const delayedTopic, failedTopic = "delayed", "undelivered"

// settle records a try. A target's trouble is told once, until the target has taken a notification again.
func settle(tx *store.Tx, state *home.State, tried store.Notification, t target, m message, failure error) {
	if failure == nil {
		tx.Unsay(delayedTopic, t.id())
		tx.Unsay(failedTopic, t.id())
		return
	}
	tried.Tries++
	topic := failedTopic
	var consequence string
	refused, isFinal := errors.AsType[*refusal](failure)
	switch {
	case isFinal && refused.gone && t.browser != nil:
		tx.Unsubscribe(t.browser.Browser)
		consequence = "That browser gets no more notifications; turn them on again under Notifications in its console."
	case isFinal || tx.Now.Sub(tried.Created) > giveUpAfter:
		consequence = "It is not sent again. To check delivery, use the test under Notifications in the console."
	default:
		tried.Due = tx.Now.Add(waits[min(tried.Tries, len(waits))-1])
		tx.AddNotification(tried)
		if tried.Tries < tellAfter {
			return
		}
		topic, consequence = delayedTopic, "The hub keeps trying for a day."
	}
	if tx.Once(topic, t.id()) {
		tell(tx, state, fmt.Sprintf("The notification %q was not delivered to %s: %v. %s", m.Title, t, failure, consequence))
	}
}

func tell(tx *store.Tx, state *home.State, text string) {
	escalation, _ := state.Channel(state.Escalation)
	tx.Post(store.Post{Type: store.Notice, Ring: true, Text: text}.In(escalation.ID))
}

// Test sends a notification to every target now, and says how each has taken it.
func (n *Notifier) Test(ctx context.Context) (report []string, failed bool, err error) {
	cfg := n.Home.Refresh(ctx).Config
	targets, err := store.Get(ctx, n.Store, func(tx *store.Tx) ([]target, error) { return targetsOf(tx, cfg) })
	for _, t := range targets {
		m := message{
			Title: "A test from Ratatoskr", Body: "Notifications reach this device.",
			Path: "/console/notifications", Tag: "test",
		}
		if err := t.deliver(ctx, cfg, m); err != nil {
			report, failed = append(report, fmt.Sprintf("Not delivered to %s: %v.", t, err)), true
		} else {
			report = append(report, fmt.Sprintf("Sent to %s.", t))
		}
	}
	return report, failed, err
}
