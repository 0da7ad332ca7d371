package store

import "errors"

// Deleted is the Type of a message that was taken back. Its text is gone, and its
// row stays for the thread and the work that name it.
const Deleted PostType = "deleted"

// Amendment is a request to delete or edit a message.
type Amendment struct {
	Message string // its id
	Channel string
	By      string // a handle
}

// anyAuthor stands for the author in a moderator's deletion. No handle can have this value.
const anyAuthor = "*"

func deletionTopic(id string) string { return "deleted/" + id }

// DeleteMessage erases a message that a.By wrote, or anyone's message for a moderator, and ends
// the turns that the message has asked for. It reports whether a message was erased. A deletion
// that comes before its message is kept for WasDeleted.
func (tx *Tx) DeleteMessage(a Amendment, moderator bool) (bool, error) {
	author := a.By
	if moderator {
		author = anyAuthor
	}
	m, err := tx.Message(a.Message)
	if errors.Is(err, ErrNotFound) {
		tx.Once(deletionTopic(a.Message), author)
		return false, nil
	}
	if err != nil || m.Channel != a.Channel || m.Type == Deleted || m.Type == Ignored || m.Author != a.By && !moderator {
		return false, err
	}
	tx.exec(`UPDATE messages SET type = 'deleted', content = '', gist = '', quotes = '', files = '' WHERE id = $1`, m.ID)
	tx.dropUnused(m.Files)
	// A woken turn reports on a session, which goes on.
	tx.exec(`DELETE FROM turns WHERE cause = $1 AND kind <> 'woken'`, m.ID)
	tx.Log(Entry{Stream: m.Origin().Stream(), Kind: string(Deleted), Actor: a.By, Cause: m.ID, Text: "the message"})
	return true, nil
}

// WasDeleted reports whether the deletion of m came before m did.
func (tx *Tx) WasDeleted(m Message) (bool, error) {
	return one(tx, column[bool], `SELECT EXISTS (SELECT 1 FROM said WHERE topic = $1 AND what IN ($2, $3))`,
		deletionTopic(m.ID), m.Author, anyAuthor)
}

// EditMessage replaces the text of a message that a.By wrote, unless the message has a later edit, and reports
// whether the text was replaced. What code has written, such as a request, stays as it is.
func (tx *Tx) EditMessage(a Amendment, text string, at int64) bool {
	return tx.exec(`UPDATE messages SET content = $4, edited_at = $5
		WHERE id = $1 AND channel = $2 AND author = $3 AND type IN ('', 'answer')
		AND (edited_at < $5 OR edited_at = $5 AND content <> $4)`, a.Message, a.Channel, a.By, text, at) == 1
}
