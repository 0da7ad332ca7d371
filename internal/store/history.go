package store

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// The bounds of a history. A session's result gets more room than other
// messages, because the next question is often about it. Bookkeeping has room of
// its own, so that it pushes out no conversation.
const (
	conversationBytes = 48 << 10
	messageBytes      = 8 << 10
	resultBytes       = 32 << 10

	bookkeepingBytes = 6 << 10
	noteBytes        = 2 << 10 // one piece of bookkeeping
	outcomeBytes     = 500     // the result of a build that the turn is not about
)

// History renders, for a model, the latest messages at o's place: a channel's
// top level, or a thread with its root and what was said around the root. It leaves out
// o's causes, progress, and what people wrote after the message at position
// upTo, which has its own turn coming. A post with a gist is shown as its gist, once,
// however many messages it took. What the causes quote comes last.
func (tx *Tx) History(o Origin, upTo int64) (string, error) {
	messages, err := tx.latest(o, upTo)
	if err != nil {
		return "", err
	}
	return tx.render(slices.DeleteFunc(messages, o.causedBy), o)
}

// Conversation renders, for a model, what has led up to work that starts now: the
// latest messages at o's place in the order in which they came, without the hub's
// receipts and requests. With withCauses, o's causes are included whole and
// in their places; otherwise they are left out.
func (tx *Tx) Conversation(o Origin, withCauses bool) (string, error) {
	messages, err := tx.latest(o, math.MaxInt64)
	if err != nil {
		return "", err
	}
	messages = slices.DeleteFunc(messages, func(m Message) bool {
		return o.causedBy(m) || m.Type == Receipt || m.Type == Request
	})
	if withCauses {
		causes, err := tx.Causes(o)
		if err != nil {
			return "", err
		}
		messages = append(messages, causes...)
	}
	return tx.render(messages, o)
}

func (o Origin) causedBy(m Message) bool { return slices.Contains(o.Causes, m.ID) }

// render keeps the latest messages that fit, and all of o's causes.
func (tx *Tx) render(messages []Message, o Origin) (string, error) {
	slices.SortFunc(messages, func(a, b Message) int { return cmp.Compare(a.Seq, b.Seq) })
	messages = slices.CompactFunc(messages, func(a, b Message) bool {
		return a.ID == b.ID || a.Gist != "" && a.Gist == b.Gist && a.Cause == b.Cause
	})
	messages, err := tx.abridge(messages, o)
	if err != nil {
		return "", err
	}
	var entries []string
	add := func(m Message, most int, room *int) {
		text := m.clipped(min(most, *room))
		entries, *room = append(entries, text), *room-len(text)
	}
	conversation, bookkeeping, cut := conversationBytes, bookkeepingBytes, false
	for _, m := range slices.Backward(messages) {
		switch {
		case o.causedBy(m):
			entries = append(entries, m.Quoted())
		case m.isBookkeeping() && m.ID != o.Thread:
			if bookkeeping > 0 {
				add(m, noteBytes, &bookkeeping)
			}
		case conversation > 0 && m.Type == Result:
			add(m, resultBytes, &conversation)
		case conversation > 0:
			add(m, messageBytes, &conversation)
		case !cut:
			entries, cut = append(entries, "[earlier messages are left out]\n"), true
		}
	}
	slices.Reverse(entries)
	quoted, err := tx.quotedBy(o)
	return strings.Join(entries, "") + quoted, err
}

// abridge shortens, in messages that are in order, the posts whose bulk is for the
// owner: a request to what it asks for, and another build's result to its outcome.
// The root of o's thread stays whole.
func (tx *Tx) abridge(messages []Message, o Origin) ([]Message, error) {
	ownResult := func(m Message) bool { return m.Type == Result && slices.Contains(o.Causes, m.Cause) }
	var latestResult string // the session that a new question is most likely about
	if !slices.ContainsFunc(messages, ownResult) {
		for _, m := range messages {
			if m.Type == Result {
				latestResult = m.Session
			}
		}
	}
	type post struct{ session, approval string }
	var kept []Message
	begun := map[post]bool{}
	for _, m := range messages {
		var short string
		switch {
		case m.Type == Request:
			short, _, _ = strings.Cut(m.Content, "\n\n")
		case m.Type == Result && !ownResult(m) && m.Session != latestResult:
			isBuild, err := one(tx, column[bool],
				`SELECT EXISTS (SELECT 1 FROM sessions WHERE id = $1 AND kind = 'build')`, m.Session)
			if err != nil {
				return nil, err
			}
			if isBuild {
				short = outcomeOf(m)
			}
		}
		if short != "" && m.ID != o.Thread {
			if begun[post{m.Session, m.Approval}] {
				continue // a later part of a long post
			}
			m.Gist = cmp.Or(m.Gist, short)
		}
		if short != "" {
			begun[post{m.Session, m.Approval}] = true
		}
		kept = append(kept, m)
	}
	return kept, nil
}

// outcomeOf is a build's result up to the list of its gates' reports.
func outcomeOf(result Message) string {
	outcome, _, _ := strings.Cut(result.Content, "\n- ")
	outcome = prose.Head(outcome, outcomeBytes)
	if outcome == result.Content {
		return outcome
	}
	return outcome + "\n[the rest of the report of session " + result.Session + " is left out]"
}

// clipped is Quoted for the history: the gist if there is one, in about n bytes.
func (m Message) clipped(n int) string {
	m.Content = prose.Clip(cmp.Or(m.Gist, m.Content), n)
	return m.Quoted()
}

// Quoted is m under its author's name, in a form that its text cannot imitate.
func (m Message) Quoted() string {
	label := m.Author
	if m.Type != "" && m.Type != Answer {
		label += " (" + string(m.Type) + ")"
	} else if m.EditedAt != 0 {
		label += " (edited)"
	}
	return label + ":\n" + prose.Quote(m.Content) + "\n" + m.attached()
}
