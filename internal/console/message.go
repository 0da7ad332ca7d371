package console

import (
	"context"
	"html/template"
	"slices"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// message is a chat message, ready to show.
type message struct {
	store.Message
	At       time.Time
	Day      string // set on the first of each day
	Replies  int
	Sessions []store.Session // that it is about
	Outcome  store.State     // of a result, when that is beyond doubt

	// One of these is set.
	Card    *card
	Command string
	Body    template.HTML
}

// Aside reports whether m is the hub's bookkeeping, which gets one quiet line.
func (m message) Aside() bool { return m.Type == store.Receipt || m.Type == store.Progress }

func readMessages(tx *store.Tx, list []store.Message) (messages []message, err error) {
	messages = make([]message, len(list))
	var lastDay string
	for i, stored := range list {
		if messages[i], err = readMessage(tx, stored); err != nil {
			return nil, err
		}
		if day := messages[i].At.Format("Monday 2 January 2006"); day != lastDay {
			messages[i].Day, lastDay = day, day
		}
	}
	return messages, nil
}

// readMessage adds what the store knows about a message. A stored post names its
// cause but not its session, and one cause can have several.
func readMessage(tx *store.Tx, stored store.Message) (m message, err error) {
	m = message{Message: stored, At: time.Unix(stored.CreatedAt, 0)}
	if m.Replies, err = tx.CountReplies(stored); err != nil || m.Cause == "" || m.Type != store.Receipt && m.Type != store.Result {
		return m, err
	}
	if m.Sessions, err = tx.SessionsCausedBy(m.Cause); err != nil {
		return m, err
	}
	if m.Type == store.Receipt {
		m.Sessions = slices.DeleteFunc(m.Sessions, func(s store.Session) bool { return !strings.Contains(m.Content, s.ID) })
	} else if len(m.Sessions) == 1 {
		m.Outcome = m.Sessions[0].State
	}
	return m, nil
}

// dress renders m. It may run git, so it is kept out of the transaction.
func (c *console) dress(ctx context.Context, cfg *config.Config, m *message) (err error) {
	switch {
	case m.Approval != "" && strings.Contains(m.Content, "Approval "+m.Approval+". "): // and not a later part of a long one
		m.Card, err = c.card(ctx, cfg, m.Approval, false)
	case m.Type == store.Deleted:
		m.Body, err = markdown("*This message was deleted.*")
	case m.Type == "" && m.EditedAt == 0 && c.Table.ParseTyped(cfg, m.Content) != nil:
		m.Command = strings.TrimSpace(m.Content)
	default:
		m.Body, err = markdown(c.scrub(m.Content))
	}
	return err
}
