package store

import "github.com/nbd-wtf/go-nostr"

// PostType is the value of a post's "ratatoskr" tag.
type PostType string

// The types of post.
const (
	Answer   PostType = "answer"
	Route    PostType = "route"
	Receipt  PostType = "receipt"
	Progress PostType = "progress"
	Result   PostType = "result"
	Refusal  PostType = "refusal"
	Request  PostType = "approval"
	Question PostType = "question"
	Notice   PostType = "notice"
)

// Post is something that the hub will say, at Origin's place.
type Post struct {
	Origin   Origin     `json:"origin"`
	Type     PostType   `json:"type"`
	Author   string     `json:"author,omitempty"` // a handle; empty for the orchestrator
	Session  string     `json:"session,omitempty"`
	Outcome  State      `json:"outcome,omitempty"`
	Approval string     `json:"approval,omitempty"`
	Question int        `json:"question,omitempty"` // its number within the session's work
	Follows  []Followed `json:"follows,omitempty"`
	Ring     bool       `json:"ring,omitempty"` // tag the owner, and notify the owner's devices
	Copy     bool       `json:"copy,omitempty"` // a copy of a post in another channel, so it notifies nobody
	Files    []File     `json:"files,omitempty"`
	Text     string     `json:"text"`
	// Gist, if set, is what History shows a model in place of a Text that is only for people.
	Gist string `json:"gist,omitempty"`
}

// In returns p moved to the top level of another channel.
func (p Post) In(channel string) Post {
	p.Origin.Channel, p.Origin.Thread = channel, ""
	return p
}

// Said is the Kind of entry that is a post to the Terminal.
const Said = "said"

// Post adds an unsigned post. Only the listener holds keys and signs. A post to
// the Terminal goes in the log, where the command that waits for it looks.
func (tx *Tx) Post(p Post) {
	if p.Origin.AtTerminal() {
		tx.Log(Entry{Stream: p.Origin.Stream(), Kind: Said, Cause: p.Origin.Cause(), Text: p.Text})
		return
	}
	tx.exec(`INSERT INTO drafts (post) VALUES ($1)`, jsonOf(&p))
	tx.drafted = true
	if p.Ring && !p.Copy {
		tx.Notify(p)
	}
}

// HasDrafts reports whether a post waits to be signed.
func (tx *Tx) HasDrafts() (bool, error) {
	return one(tx, column[bool], `SELECT EXISTS (SELECT 1 FROM drafts)`)
}

// TakeDrafts removes the unsigned posts and returns them, oldest first.
func (tx *Tx) TakeDrafts() ([]Post, error) {
	posts, err := all(tx, func(p *Post) []any { return []any{jsonOf(p)} }, `SELECT post FROM drafts ORDER BY id`)
	if len(posts) > 0 {
		tx.exec(`DELETE FROM drafts`)
	}
	tx.drafted = false
	return posts, err
}

// Outgoing is a signed post that the relay has not confirmed.
type Outgoing struct {
	ID    int64
	Post  Post
	Event nostr.Event
}

// Send puts a signed post in the outbox and in its channel's history. A result
// supersedes the progress that has not left yet.
func (tx *Tx) Send(p Post, ev nostr.Event) {
	if p.Type == Result {
		tx.exec(`DELETE FROM outbox WHERE channel = $1 AND session = $2 AND type = 'progress'`, p.Origin.Channel, p.Session)
	}
	isNew := tx.AddMessage(Message{
		ID: ev.ID, Channel: p.Origin.Channel, Thread: p.Origin.Thread, Parent: p.Origin.Thread,
		Author: p.Author, Type: p.Type, CreatedAt: int64(ev.CreatedAt), Content: ev.Content,
		Cause: p.Origin.Cause(), Session: p.Session, Approval: p.Approval, Question: p.Question, Gist: p.Gist, Files: p.Files,
	})
	if isNew {
		p.Text = "" // the event has the text
		tx.exec(`INSERT INTO outbox (channel, type, session, post, event) VALUES ($1, $2, $3, $4, $5)`,
			p.Origin.Channel, p.Type, p.Session, jsonOf(&p), jsonOf(&ev))
	}
}

// NextOutgoing returns the post to send next in a channel: the oldest, with
// progress after all else.
func (tx *Tx) NextOutgoing(channel string) (Outgoing, error) {
	fields := func(o *Outgoing) []any { return []any{&o.ID, jsonOf(&o.Post), jsonOf(&o.Event)} }
	return one(tx, fields, `SELECT id, post, event FROM outbox WHERE channel = $1
		ORDER BY type = 'progress', id LIMIT 1`, channel)
}

// Sent takes a post out of the outbox.
func (tx *Tx) Sent(o Outgoing) {
	tx.exec(`DELETE FROM outbox WHERE id = $1 AND event = $2`, o.ID, jsonOf(&o.Event))
}

// Withdraw takes a post that the relay will never show out of the outbox and
// the history.
func (tx *Tx) Withdraw(o Outgoing) {
	tx.Sent(o)
	tx.exec(`DELETE FROM messages WHERE id = $1`, o.Event.ID)
}

// Resign replaces a post's event by one with a later time, and so another id.
func (tx *Tx) Resign(o Outgoing, ev nostr.Event) {
	if !tx.replaceMessageID(o.Event.ID, ev.ID) {
		tx.Withdraw(o) // an identical post was signed in the same second
		return
	}
	tx.exec(`UPDATE outbox SET event = $3 WHERE id = $1 AND event = $2`, o.ID, jsonOf(&o.Event), jsonOf(&ev))
}

func (tx *Tx) replaceMessageID(from, to string) bool {
	return tx.exec(`UPDATE messages SET id = $2 WHERE id = $1 AND NOT EXISTS (SELECT 1 FROM messages WHERE id = $2)`,
		from, to) == 1
}
