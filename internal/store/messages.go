package store

import (
	"cmp"
	"errors"
	"slices"
)

// Origin says where work began and on whose word. Whatever follows from a
// message carries it, to the last post.
type Origin struct {
	Channel string   `json:"channel"`          // its id
	Thread  string   `json:"thread,omitempty"` // the root message; empty at the top level
	Person  string   `json:"person,omitempty"` // a person's or outside program's handle
	Causes  []string `json:"causes,omitempty"` // that person's messages, oldest first
}

// Cause is the newest message that caused the work, if there is one.
func (o Origin) Cause() string {
	if len(o.Causes) == 0 {
		return ""
	}
	return o.Causes[len(o.Causes)-1]
}

// Message is a chat message from a known identity, or one of the hub's posts.
type Message struct {
	Seq       int64
	ID        string
	Channel   string
	Thread    string
	Parent    string   // the message that it replies to
	Author    string   // a handle
	Type      PostType // empty for what a person or outside program wrote
	CreatedAt int64
	Content   string
}

// Ignored is the Type of a message whose author had no rights. Only its id is
// kept, so that it stays without effect when the author gets rights later.
const Ignored PostType = "ignored"

// Origin is that of the work which m causes.
func (m Message) Origin() Origin {
	return Origin{Channel: m.Channel, Thread: m.Thread, Person: m.Author, Causes: []string{m.ID}}
}

const selectMessage = `SELECT seq, id, channel, thread, parent, author, type, created_at, content FROM messages `

func messageFields(m *Message) []any {
	return []any{&m.Seq, &m.ID, &m.Channel, &m.Thread, &m.Parent, &m.Author, &m.Type, &m.CreatedAt, &m.Content}
}

// AddMessage stores m and reports whether it is new.
func (tx *Tx) AddMessage(m Message) bool {
	return tx.exec(`INSERT INTO messages (id, channel, thread, parent, author, type, created_at, content)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT (id) DO NOTHING`,
		m.ID, m.Channel, m.Thread, m.Parent, m.Author, m.Type, m.CreatedAt, m.Content) == 1
}

// Message looks a message up by id.
func (tx *Tx) Message(id string) (Message, error) {
	return one(tx, messageFields, selectMessage+`WHERE id = $1`, id)
}

// Causes returns the messages that caused o.
func (tx *Tx) Causes(o Origin) ([]Message, error) {
	messages := make([]Message, len(o.Causes))
	for i, id := range o.Causes {
		var err error
		if messages[i], err = tx.Message(id); err != nil {
			return nil, err
		}
	}
	return messages, nil
}

// History returns, oldest first, up to n of the latest messages at a channel's
// top level, or in a thread together with its root and what led up to that.
// It leaves out progress, and what people wrote after the message at position
// upTo, which has its own turn coming.
func (tx *Tx) History(o Origin, upTo int64, n int) ([]Message, error) {
	const latest = selectMessage + `WHERE channel = $1 AND thread = $2 AND type NOT IN ('progress', 'ignored')
		AND (type <> '' OR seq <= $3) ORDER BY seq DESC LIMIT $4 + 0`
	list, err := all(tx, messageFields, latest, o.Channel, o.Thread, upTo, n)
	if err != nil {
		return nil, err
	}
	if o.Thread != "" {
		root, err := tx.Message(o.Thread)
		if err != nil && !errors.Is(err, ErrNotFound) {
			return nil, err
		}
		lead, err := all(tx, messageFields, selectMessage+`WHERE channel = $1 AND thread = '' AND type NOT IN ('progress', 'ignored')
			AND seq <= $2 ORDER BY seq DESC LIMIT 5`, o.Channel, root.Seq)
		if err != nil {
			return nil, err
		}
		list = append(list, lead...)
	}
	slices.SortFunc(list, func(a, b Message) int { return cmp.Compare(a.Seq, b.Seq) })
	return list, nil
}

// Channel is how far the hub has read a channel, in Unix seconds.
type Channel struct {
	Since  int64 // older messages are context only
	Cursor int64 // the newest message received, or zero
}

// TrackChannel returns a channel's reading state. A channel that is new to the
// store counts from listed, the time at which it was configured, but never from
// before the hub's first start.
func (tx *Tx) TrackChannel(id string, listed int64) (Channel, error) {
	fields := func(c *Channel) []any { return []any{&c.Since, &c.Cursor} }
	c, err := one(tx, fields, `SELECT since, cursor FROM channels WHERE id = $1`, id)
	if !errors.Is(err, ErrNotFound) {
		return c, err
	}
	now := tx.Now.Unix()
	firstStart, err := one(tx, column[int64], `SELECT COALESCE(MIN(since), $1) FROM channels`, now)
	c.Since = min(max(firstStart, listed), now)
	tx.exec(`INSERT INTO channels (id, since, cursor) VALUES ($1, $2, 0)`, id, c.Since)
	return c, err
}

// MoveCursor records that a channel has been read up to cursor.
func (tx *Tx) MoveCursor(id string, cursor int64) {
	tx.exec(`UPDATE channels SET cursor = $2 WHERE id = $1 AND cursor < $2`, id, cursor)
}
