package store

import "strings"

// Origin says where work began and at whose request. Whatever follows from a
// message carries it, to the last post.
type Origin struct {
	Channel string   `json:"channel"`          // its id
	Thread  string   `json:"thread,omitempty"` // the root message; empty at the top level
	Person  string   `json:"person,omitempty"` // a person's or outside program's handle
	Causes  []string `json:"causes,omitempty"` // that person's messages, oldest first
	Step    PlanStep `json:"step,omitzero"`
}

// Terminal stands for the channel in a message that a command has made, with no chat. Readers ask AtTerminal.
const Terminal = "(terminal)"

// AtTerminal reports whether a command began the work. That command runs it, and prints its posts.
func (o Origin) AtTerminal() bool { return o.Channel == Terminal }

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
	EditedAt  int64 // or zero
	Files     []File

	// Of what people write:
	Command bool
	Asked   []string // the agents that it was for
	Quotes  []string // ids of the messages that it points to, or Withheld

	// Of the hub's own posts:
	Cause    string
	Session  string // the session that the post is about; empty in posts that an older version stored
	Approval string // the code of the request that the post makes
	Question int    // the number of the question that the post asks
	Gist     string // the gist of the whole post, of which this message may be one part
}

// Ignored is the Type of a message whose author had no rights. Only its id is
// kept, so that it stays without effect when the author gets rights later.
const Ignored PostType = "ignored"

// MaxQuotes is how many quoted messages a model is shown.
const MaxQuotes = 4

// Withheld stands in Quotes for a message that the agent may not be shown.
const Withheld = "withheld"

// Origin is the origin of the work that m causes.
func (m Message) Origin() Origin {
	return Origin{Channel: m.Channel, Thread: m.Thread, Person: m.Author, Causes: []string{m.ID}}
}

const selectMessage = `SELECT seq, id, channel, thread, parent, author, type, created_at, content,
	cause, approval, gist, session, question, edited_at, command, asked, quotes, files FROM messages `

func messageFields(m *Message) []any {
	return []any{
		&m.Seq, &m.ID, &m.Channel, &m.Thread, &m.Parent, &m.Author, &m.Type, &m.CreatedAt, &m.Content,
		&m.Cause, &m.Approval, &m.Gist, &m.Session, &m.Question,
		&m.EditedAt, &m.Command, words{&m.Asked}, words{&m.Quotes}, fileList{&m.Files},
	}
}

// AddMessage stores m and reports whether it is new.
func (tx *Tx) AddMessage(m Message) bool {
	return tx.exec(`INSERT INTO messages (id, channel, thread, parent, author, type, created_at, content,
			cause, approval, gist, session, question, command, quotes, files)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16) ON CONFLICT (id) DO NOTHING`,
		m.ID, m.Channel, m.Thread, m.Parent, m.Author, m.Type, m.CreatedAt, m.Content,
		m.Cause, m.Approval, m.Gist, m.Session, m.Question, m.Command, words{&m.Quotes}, fileList{&m.Files}) == 1
}

// SetAsked records which agents a message was for.
func (tx *Tx) SetAsked(id string, agents []string) {
	tx.exec(`UPDATE messages SET asked = $2 WHERE id = $1`, id, words{&agents})
}

// LastAsked returns the agents that were last asked in a thread, or else by its root.
func (tx *Tx) LastAsked(channel, thread string) ([]string, error) {
	return one(tx, func(agents *[]string) []any { return []any{words{agents}} }, `SELECT COALESCE(
		(SELECT asked FROM messages WHERE channel = $1 AND thread = $2 AND asked <> '' ORDER BY seq DESC LIMIT 1),
		(SELECT asked FROM messages WHERE channel = $1 AND id = $2), '')`, channel, thread)
}

// Message looks a message up by id.
func (tx *Tx) Message(id string) (Message, error) {
	return one(tx, messageFields, selectMessage+`WHERE id = $1`, id)
}

// MessageStarting returns the first message whose id starts with prefix.
func (tx *Tx) MessageStarting(prefix string) (Message, error) {
	return one(tx, messageFields, selectMessage+`WHERE id >= $1 AND id < $2 ORDER BY id LIMIT 1`, prefix, prefix+"g")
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

// MessagesBefore returns the last n messages at a place whose Seq is below
// before, newest first.
func (tx *Tx) MessagesBefore(channel, thread string, before int64, n int) ([]Message, error) {
	return all(tx, messageFields, selectMessage+`WHERE channel = $1 AND thread = $2 AND seq < $3 AND type <> 'ignored'
		ORDER BY seq DESC LIMIT $4 + 0`, channel, thread, before, n)
}

// CountReplies counts the messages in the thread under m.
func (tx *Tx) CountReplies(m Message) (int, error) {
	return one(tx, column[int],
		`SELECT COUNT(*) FROM messages WHERE channel = $1 AND thread = $2 AND type <> 'ignored'`, m.Channel, m.ID)
}

// FirstResponse returns the first post that follows from a message.
func (tx *Tx) FirstResponse(id string) (Message, error) {
	return one(tx, messageFields,
		selectMessage+`WHERE seq > (SELECT seq FROM messages WHERE id = $1) AND cause = $1 ORDER BY seq LIMIT 1`, id)
}

// PostsCausedBy returns the hub's posts of one type that follow from a message, oldest first.
func (tx *Tx) PostsCausedBy(cause string, kind PostType) ([]Message, error) {
	return all(tx, messageFields, selectMessage+`WHERE cause = $1 AND cause <> '' AND type = $2 ORDER BY seq`, cause, kind)
}

// ResultOf returns the whole result of a session that has ended. An older version's posts name
// no session, so their result comes from the log and may be cut short.
func (tx *Tx) ResultOf(s Session) (string, error) {
	posts, err := tx.PostsCausedBy(s.Origin.Cause(), Result)
	var parts []string
	for _, m := range posts {
		if m.Session == s.ID {
			parts = append(parts, m.Content)
		}
	}
	if err != nil || len(parts) > 0 {
		return strings.Join(parts, "\n"), err
	}
	entries, err := tx.Entries(s.Origin.Cause())
	for i, e := range entries {
		if e.Stream != s.Stream() || e.Kind != string(s.State) {
			continue
		}
		if i+1 < len(entries) && entries[i+1].Kind == Said { // to a terminal
			return entries[i+1].Text, nil
		}
		return e.Text, nil
	}
	return "", err
}
