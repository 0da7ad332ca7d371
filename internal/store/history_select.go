package store

import (
	"errors"
	"math"
	"slices"
	"strings"
)

// How many messages a history is chosen from.
const (
	latestConversation = 30
	latestBookkeeping  = 20
	aroundRoot         = 5 // before a thread's root, and after it
)

// The two kinds of message in a history. Bookkeeping is commands, and what code says.
const (
	isConversation = `(type IN ('', 'answer', 'route', 'result', 'question') AND NOT command)`
	isBookkeeping  = `(type IN ('receipt', 'notice', 'refusal', 'approval') OR type = '' AND command)`
)

func (m Message) isBookkeeping() bool {
	return m.Command || slices.Contains([]PostType{Receipt, Notice, Refusal, Request}, m.Type)
}

// latest returns the messages of o's history in no order, some perhaps twice.
func (tx *Tx) latest(o Origin, upTo int64) ([]Message, error) {
	const (
		here = selectMessage + `WHERE channel = $1 AND thread = $2 AND (type <> '' OR seq <= $3) AND seq > $4 AND
			seq <= $6 AND `
		newest = ` ORDER BY seq DESC LIMIT $5 + 0`
	)
	var end int64 = math.MaxInt64
	if o.InPlan() { // a plan's steps are fixed, so they read no later message and no edited message
		end = o.Step.Chat
	}
	said, err := all(tx, messageFields, here+isConversation+newest,
		o.Channel, o.Thread, upTo, 0, latestConversation, end)
	if err != nil {
		return nil, err
	}
	var since int64
	if len(said) == latestConversation {
		since = said[len(said)-1].Seq
	}
	notes, err := all(tx, messageFields, here+isBookkeeping+newest,
		o.Channel, o.Thread, upTo, since, latestBookkeeping, end)
	var around []Message
	if err == nil && o.Thread != "" {
		around, err = tx.around(o.Channel, o.Thread)
	}
	return slices.DeleteFunc(slices.Concat(said, notes, around), func(m Message) bool {
		return m.Seq > end || o.InPlan() && m.EditedAt != 0
	}), err
}

// around returns a thread's root, what led up to it, and its first answers, which
// went to the top level as the root did.
func (tx *Tx) around(channel, thread string) ([]Message, error) {
	root, err := tx.Message(thread)
	if errors.Is(err, ErrNotFound) || err == nil && (root.Channel != channel || root.Type == Ignored) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	lead, err := all(tx, messageFields, selectMessage+`WHERE channel = $1 AND thread = '' AND seq < $2 AND `+
		isConversation+` ORDER BY seq DESC LIMIT $3 + 0`, channel, root.Seq, aroundRoot-1)
	if err != nil {
		return nil, err
	}
	// Messages that were taken together are answered under the last message.
	cause, err := one(tx, column[string],
		`SELECT COALESCE((SELECT MAX(text) FROM log WHERE cause = $1 AND kind = 'joined'), $1)`, root.ID)
	if err != nil {
		return nil, err
	}
	answers, err := all(tx, messageFields, selectMessage+`WHERE cause = $1 AND cause <> '' AND channel = $2
		AND type NOT IN ('progress', 'deleted') ORDER BY seq LIMIT $3 + 0`, cause, channel, aroundRoot)
	answers = slices.DeleteFunc(answers, func(m Message) bool { return m.Thread != "" })
	return slices.Concat(lead, []Message{root}, answers), err
}

// quotedBy renders the messages that o's causes quote or, inside a thread, reply to.
func (tx *Tx) quotedBy(o Origin) (string, error) {
	var ids []string
	for _, id := range slices.Backward(o.Causes) {
		cause, err := tx.Message(id)
		if err != nil && !errors.Is(err, ErrNotFound) {
			return "", err
		}
		for _, quoted := range cause.Quotes {
			if !slices.Contains(ids, quoted) && len(ids) < MaxQuotes {
				ids = append(ids, quoted)
			}
		}
	}
	var b strings.Builder
	for _, id := range ids {
		m, err := tx.Message(id)
		switch {
		case errors.Is(err, ErrNotFound), err == nil && m.Type == Ignored:
			b.WriteString("[" + o.Person + " quotes or replies to a message that cannot be shown here]\n")
		case err != nil:
			return "", err
		default:
			b.WriteString("[" + o.Person + " quotes or replies to this message]\n" + m.clipped(messageBytes))
		}
	}
	return b.String(), nil
}
