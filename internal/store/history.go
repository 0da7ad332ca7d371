package store

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// The bounds of a history. A session's result gets more room than other
// messages, because the next question is often about it.
const (
	historyBytes = 48 << 10
	messageBytes = 8 << 10
	resultBytes  = 32 << 10
)

// History renders, for a model, the latest messages at o's place: a channel's
// top level, or a thread with its root and what led up to that. It leaves out
// o's causes, progress, and what people wrote after the message at position
// upTo, which has its own turn coming. A post with a gist is shown as that,
// once, however many messages it took.
func (tx *Tx) History(o Origin, upTo int64) (string, error) {
	messages, err := tx.latest(o, upTo)
	return render(slices.DeleteFunc(messages, o.causedBy), Origin{}), err
}

// Conversation renders, for a model, what has led up to work that starts now: the
// latest messages at o's place in the order in which they came, without the hub's
// receipts and requests. o's causes are left out, or else are whole and in their places.
func (tx *Tx) Conversation(o Origin, withCauses bool) (string, error) {
	messages, err := tx.latest(o, math.MaxInt64)
	if err != nil {
		return "", err
	}
	messages = slices.DeleteFunc(messages, func(m Message) bool {
		return o.causedBy(m) || m.Type == Receipt || m.Type == Request
	})
	if !withCauses {
		return render(messages, o), nil
	}
	causes, err := tx.Causes(o)
	return render(append(messages, causes...), o), err
}

func (o Origin) causedBy(m Message) bool { return slices.Contains(o.Causes, m.ID) }

// render keeps the latest messages that fit, and all of o's causes.
func render(messages []Message, o Origin) string {
	slices.SortFunc(messages, func(a, b Message) int { return cmp.Compare(a.Seq, b.Seq) })
	messages = slices.CompactFunc(messages, func(a, b Message) bool {
		return a.Gist != "" && a.Gist == b.Gist && a.Cause == b.Cause
	})
	var entries []string
	room, cut := historyBytes, false
	for _, m := range slices.Backward(messages) {
		switch {
		case o.causedBy(m):
			entries = append(entries, m.Quoted())
		case room > 0:
			most := messageBytes
			if m.Type == Result {
				most = resultBytes
			}
			m.Content = prose.Clip(cmp.Or(m.Gist, m.Content), min(most, room))
			text := m.Quoted()
			entries, room = append(entries, text), room-len(text)
		case !cut:
			entries, cut = append(entries, "[earlier messages are left out]\n"), true
		}
	}
	slices.Reverse(entries)
	return strings.Join(entries, "")
}

// Quoted is m under its author's name, in a form that its text cannot imitate.
func (m Message) Quoted() string {
	label := m.Author
	if m.Type != "" && m.Type != Answer {
		label += " (" + string(m.Type) + ")"
	}
	return label + ":\n" + prose.Quote(m.Content) + "\n"
}

func (tx *Tx) latest(o Origin, upTo int64) ([]Message, error) {
	const query = selectMessage + `WHERE channel = $1 AND thread = $2 AND type NOT IN ('progress', 'ignored')
		AND (type <> '' OR seq <= $3) ORDER BY seq DESC LIMIT 30`
	list, err := all(tx, messageFields, query, o.Channel, o.Thread, upTo)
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
	return list, nil
}
