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

// readMessages adds what the store knows about each message of a list.
func readMessages(tx *store.Tx, list []store.Message) (messages []message, err error) {
	var lastDay string
	for _, stored := range list {
		m := message{Message: stored, At: time.Unix(stored.CreatedAt, 0)}
		if day := m.At.Format("Monday 2 January 2006"); day != lastDay {
			m.Day, lastDay = day, day
		}
		if m.Replies, err = tx.CountReplies(stored); err != nil {
			return nil, err
		}
		if m.Cause != "" && (m.Type == store.Receipt || m.Type == store.Result) {
			if m.Sessions, err = tx.SessionsCausedBy(m.Cause); err != nil {
				return nil, err
			}
		}
		// A stored post names its cause but not its session.
		if m.Type == store.Result && len(m.Sessions) == 1 {
			m.Outcome = m.Sessions[0].State
		} else if m.Type == store.Receipt {
			m.Sessions = slices.DeleteFunc(m.Sessions, func(s store.Session) bool { return !strings.Contains(m.Content, s.ID) })
		}
		messages = append(messages, m)
	}
	return messages, nil
}

// dress renders m. It may run git, so it is kept out of the transaction.
func (c *console) dress(ctx context.Context, cfg *config.Config, m *message) (err error) {
	switch {
	case m.Approval != "" && strings.Contains(m.Content, "Approval "+m.Approval+". "): // and not a later part of a long one
		m.Card, err = c.card(ctx, cfg, m.Approval, false)
	case m.Type == "" && c.Table.Parse(m.Content) != nil:
		m.Command = strings.TrimSpace(m.Content)
	default:
		m.Body, err = markdown(c.scrub(m.Content))
	}
	return err
}
