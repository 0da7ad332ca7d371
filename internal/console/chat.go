package console

import (
	"context"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

const messagesPerPage = 60

// chatView is a channel's top level, or one thread.
type chatView struct {
	Channel  config.Channel
	Place    place
	Messages []message
	Earlier  int64     // the "before" of the page before this one, if there is one
	Past     bool      // newer messages follow
	Writing  []message // answers that are not finished
	Typing   string
	Hints    []hint
}

// hint is a marker or a mention that the composer offers.
type hint struct{ Insert, Usage, Help string }

func (c *console) toChat(w http.ResponseWriter, r *http.Request) error {
	http.Redirect(w, r, Path+"chat/"+mainChannel(c.Home.State().Config), http.StatusSeeOther)
	return nil
}

func (c *console) chat(r *http.Request, state *home.State) (page, error) {
	channel, ok := state.Channel(r.PathValue("channel"))
	if !ok {
		return page{}, missing(store.ErrNotFound, "channel", r.PathValue("channel"))
	}
	before := int64(math.MaxInt64)
	if text := r.URL.Query().Get("before"); text != "" {
		var err error
		if before, err = strconv.ParseInt(text, 10, 64); err != nil {
			return page{}, refuse(http.StatusBadRequest,
				"In the address, before= must be a number. Open the channel from the menu.")
		}
	}
	v := &chatView{
		Channel: channel, Place: place{channel.Name, r.PathValue("thread")},
		Past: before < math.MaxInt64, Hints: c.hints(state),
	}
	var unread map[string]store.Unread
	err := c.Store.View(r.Context(), func(tx *store.Tx) (err error) {
		if unread, err = tx.Unread(state.Owner); err != nil {
			return err
		}
		return c.readChat(tx, state.Config, v, before)
	})
	if err == nil {
		err = c.renderChat(r.Context(), state.Config, v)
	}
	if fresh, has := unread[channel.ID]; has && !v.Past && v.Place.Thread == "" && err == nil {
		// The mark is a courtesy, and a full disk must not hide the chat.
		_ = c.Store.Update(r.Context(), func(tx *store.Tx) error {
			tx.MarkRead(channel.ID, fresh.Newest)
			return nil
		})
	}
	return page{Title: "#" + channel.Name, Section: "chat", Channel: channel.Name, Template: "chat", Data: v}, err
}

// renderChat renders the messages, newest first so that the newest diffs are the
// unfolded ones. It then adds the answers that are being written.
func (c *console) renderChat(ctx context.Context, cfg *config.Config, v *chatView) error {
	room := sharedRoom()
	for i := range slices.Backward(v.Messages) {
		if err := c.renderMessage(ctx, cfg, &v.Messages[i], room); err != nil {
			return err
		}
	}
	for _, p := range c.Writing() {
		if v.Past || p.Origin.Channel != v.Channel.ID || p.Origin.Thread != v.Place.Thread {
			continue
		}
		m := message{Message: store.Message{Author: p.Author, Type: p.Type, Content: p.Text}}
		if err := c.renderMessage(ctx, cfg, &m, room); err != nil {
			return err
		}
		v.Writing = append(v.Writing, m)
	}
	return nil
}

func (c *console) readChat(tx *store.Tx, cfg *config.Config, v *chatView, before int64) error {
	list, err := tx.MessagesBefore(v.Channel.ID, v.Place.Thread, before, messagesPerPage+1)
	if err != nil {
		return err
	}
	if len(list) > messagesPerPage {
		list = list[:messagesPerPage]
		v.Earlier = list[messagesPerPage-1].Seq
	} else if v.Place.Thread != "" {
		root, err := tx.Message(v.Place.Thread)
		if err == nil && (root.Channel != v.Channel.ID || root.Type == store.Ignored) {
			err = store.ErrNotFound
		}
		if err != nil {
			return missing(err, "thread", v.Place.Thread)
		}
		list = append(list, root)
	}
	slices.Reverse(list)
	// A long request is several messages, and one card.
	list = slices.CompactFunc(list, func(a, b store.Message) bool { return a.Approval != "" && a.Approval == b.Approval })
	if v.Messages, err = c.readMessages(tx, cfg, list); err != nil {
		return err
	}
	v.Typing, err = typing(tx, cfg, v.Channel.ID, v.Place.Thread)
	return err
}

// typing names the agents that owe the next answer in a channel.
func typing(tx *store.Tx, cfg *config.Config, channel, thread string) (string, error) {
	turns, err := tx.Turns(channel, store.MaxTurns)
	if err != nil || len(turns) == 0 {
		return "", err
	}
	var names []string
	for _, turn := range turns {
		if turn.Position == turns[0].Position && !slices.Contains(names, turn.Agent) {
			names = append(names, turn.Agent)
		}
	}
	troubles, err := agent.Troubles(tx, cfg)
	text := strings.Join(names, " and ") + " is "
	if len(names) > 1 {
		text = strings.Join(names, " and ") + " are "
	}
	paused := slices.DeleteFunc(troubles, func(p store.Pause) bool { return !p.Until.After(tx.Now) })
	switch {
	case len(paused) >= len(agent.Providers(cfg)):
		return text + "waiting for a model", err
	case turns[0].Origin.Thread != thread:
		return text + "typing elsewhere in this channel", err
	}
	return text + "typing", err
}

// hints come from the marker table, so they cannot drift from what the hub accepts.
func (c *console) hints(state *home.State) (hints []hint) {
	owner := marker.Caller{State: state, Actor: state.Owner, Origin: store.Origin{Person: state.Owner}}
	for _, o := range c.Table.Offers(owner) {
		words := o.Usage[:strings.IndexAny(o.Usage+"<", "<[")]
		hints = append(hints, hint{strings.TrimSpace(words), o.Usage, o.Help})
	}
	for _, a := range state.Fleet() {
		hints = append(hints, hint{"@" + a.Handle, "@" + a.Handle, a.Mandate})
	}
	return hints
}
