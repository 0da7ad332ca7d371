package console

import (
	"context"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// message is a chat message, ready to show.
type message struct {
	store.Message
	At      time.Time
	Day     string // set on the first message of each day
	Replies int
	About   *store.Session
	Links   []link // from a route to its source, and from its receipt to where it went

	// At most one of these is set. With none, the content is shown as it was typed.
	Card    *card
	Open    *question
	Command bool
	Body    template.HTML
}

type link struct{ Message, Text string }

// Aside reports whether m is the hub's bookkeeping, which gets one quiet line.
func (m message) Aside() bool { return m.Type == store.Receipt || m.Type == store.Progress }

// Outcome is the state of the session whose result m is. It is empty for other messages, and if the session is unknown.
func (m message) Outcome() store.State {
	if m.Type != store.Result || m.About == nil {
		return ""
	}
	return m.About.State
}

func (c *console) readMessages(tx *store.Tx, cfg *config.Config, list []store.Message) (messages []message, err error) {
	messages = make([]message, len(list))
	var lastDay string
	for i, stored := range list {
		if messages[i], err = c.readMessage(tx, cfg, stored); err != nil {
			return nil, err
		}
		if day := messages[i].At.Format("Monday 2 January 2006"); day != lastDay {
			messages[i].Day, lastDay = day, day
		}
	}
	return messages, nil
}

// readMessage adds what the store knows about a message.
func (c *console) readMessage(tx *store.Tx, cfg *config.Config, stored store.Message) (m message, err error) {
	m = message{Message: stored, At: time.Unix(stored.CreatedAt, 0)}
	if m.Replies, err = tx.CountReplies(stored); err != nil {
		return m, err
	}
	switch {
	case m.Type == store.Route:
		m.Links = []link{{m.Cause, "Where it was written"}}
	case m.Type == store.Receipt && m.Session == "":
		routes, err := tx.PostsCausedBy(m.Cause, store.Route)
		for _, route := range routes {
			channel, _ := cfg.ChannelByID(route.Channel)
			m.Links = append(m.Links, link{route.ID, "See it in #" + channel.Name})
		}
		return m, err
	case m.Session != "" && m.Type != store.Progress && m.Type != store.Request:
		s, err := tx.Session(m.Session)
		if m.About = &s; err != nil || m.Type != store.Question {
			return m, err
		}
		open, err := c.openQuestion(tx, cfg, s)
		if open != nil && open.Number == m.Question {
			m.Open = open
		}
		return m, err
	}
	return m, nil
}

// renderMessage renders m. It may run git, so it is kept out of the transaction.
func (c *console) renderMessage(ctx context.Context, cfg *config.Config, m *message, room *diffRoom) (err error) {
	switch {
	case m.Approval != "":
		m.Card, err = c.card(ctx, cfg, m.Approval, room)
	case m.Type == store.Deleted:
		m.Body, err = markdown("*This message was deleted.*")
	case m.Type == "":
		m.Command = m.EditedAt == 0 && c.Table.ParseTyped(cfg, m.Content) != nil
	case m.Open == nil && m.Type != store.Route && !m.Aside(): // routes and asides hold people's words
		m.Body, err = markdown(c.scrub(m.Content))
	}
	return err
}

// stored returns the message that the address names, and its channel.
func (c *console) stored(r *http.Request, cfg *config.Config) (store.Message, config.Channel, error) {
	m, err := store.Get(r.Context(), c.Store, func(tx *store.Tx) (store.Message, error) {
		return tx.Message(r.PathValue("id"))
	})
	channel, known := cfg.ChannelByID(m.Channel)
	if err == nil && (!known || m.Type == store.Ignored) {
		err = store.ErrNotFound
	}
	return m, channel, missing(err, "message", r.PathValue("id"))
}

// toMessage leads to the page of the chat on which a message is.
func (c *console) toMessage(w http.ResponseWriter, r *http.Request) error {
	m, channel, err := c.stored(r, c.Home.State().Config)
	if err != nil {
		return c.page(func(*http.Request, *home.State) (page, error) { return page{}, err })(w, r)
	}
	address := url.URL{Path: strings.TrimSuffix(Path+"chat/"+channel.Name+"/"+m.Thread, "/"), Fragment: "m-" + m.ID}
	last, err := store.Get(r.Context(), c.Store, (*store.Tx).LastMessage)
	if err != nil {
		return err
	}
	if last-m.Seq >= messagesPerPage {
		address.RawQuery = fmt.Sprint("before=", m.Seq+messagesPerPage/2)
	}
	http.Redirect(w, r, address.String(), http.StatusSeeOther)
	return nil
}

// raw shows a message as it was written, since Markdown takes some characters as its own.
func (c *console) raw(r *http.Request, state *home.State) (page, error) {
	m, channel, err := c.stored(r, state.Config)
	return page{Title: "As it was written", Section: "chat", Channel: channel.Name, Template: "raw", Data: m}, err
}
