package store

import (
	"time"

	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// Notification is a post on its way to one of the owner's devices.
type Notification struct {
	ID           int64
	Target       string // empty until the notification has been queued for each target
	Post         Post
	Tries        int
	Created, Due time.Time
}

// Notify queues a notification of a post for the owner's devices. Post calls it for a post that rings.
func (tx *Tx) Notify(p Post) {
	if !p.Origin.AtTerminal() {
		p.Text, p.Files = prose.Head(p.Text, 4<<10), nil
		tx.AddNotification(Notification{Post: p, Created: tx.Now, Due: tx.Now})
	}
}

// AddNotification queues n.
func (tx *Tx) AddNotification(n Notification) {
	tx.exec(`INSERT INTO notifications (target, post, tries, created_at, due_at) VALUES ($1, $2, $3, $4, $5)`,
		n.Target, jsonOf(&n.Post), n.Tries, n.Created.UnixMilli(), n.Due.UnixMilli())
}

// EndNotification takes n out of the queue.
func (tx *Tx) EndNotification(n Notification) {
	tx.exec(`DELETE FROM notifications WHERE id = $1`, n.ID)
}

// NextNotification returns the notification that is due first, even if it is not due yet.
func (tx *Tx) NextNotification() (Notification, error) {
	fields := func(n *Notification) []any {
		return []any{&n.ID, &n.Target, jsonOf(&n.Post), &n.Tries, millis{&n.Created}, millis{&n.Due}}
	}
	return one(tx, fields,
		`SELECT id, target, post, tries, created_at, due_at FROM notifications ORDER BY due_at, id LIMIT 1`)
}

// Subscription is a browser's address and keys for Web Push.
type Subscription struct {
	Endpoint, PublicKey, Auth string
	Browser                   string // the digest of its pass
}

// Subscribe stores s in place of any other subscription of its browser.
func (tx *Tx) Subscribe(s Subscription) {
	tx.exec(`DELETE FROM subscriptions WHERE endpoint = $1 OR browser = $2`, s.Endpoint, s.Browser)
	tx.exec(`INSERT INTO subscriptions (endpoint, public_key, auth, browser) VALUES ($1, $2, $3, $4)`,
		s.Endpoint, s.PublicKey, s.Auth, s.Browser)
}

// Unsubscribe removes a browser's subscription.
func (tx *Tx) Unsubscribe(browser string) {
	tx.exec(`DELETE FROM subscriptions WHERE browser = $1`, browser)
}

// MoveSubscription lets a browser that has signed in again keep its subscription.
func (tx *Tx) MoveSubscription(from, to string) {
	tx.exec(`UPDATE subscriptions SET browser = $2 WHERE browser = $1`, from, to)
}

const isSignedIn = `browser IN (SELECT digest FROM console_passes WHERE expires_at > $1)`

// Subscriptions lists the subscriptions of the browsers that are signed in.
func (tx *Tx) Subscriptions() ([]Subscription, error) {
	fields := func(s *Subscription) []any { return []any{&s.Endpoint, &s.PublicKey, &s.Auth, &s.Browser} }
	const query = `SELECT endpoint, public_key, auth, browser FROM subscriptions
		WHERE ` + isSignedIn + ` ORDER BY endpoint`
	return all(tx, fields, query, tx.Now.UnixMilli())
}

// DropLapsedSubscriptions removes the subscriptions of the browsers whose sign-in has expired, and counts them.
func (tx *Tx) DropLapsedSubscriptions() int {
	return int(tx.exec(`DELETE FROM subscriptions WHERE NOT (`+isSignedIn+`)`, tx.Now.UnixMilli()))
}
