// Package routing is the !route marker. An agent chooses which of a person's
// words go to another channel; it can neither phrase them nor their attribution.
package routing

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Marker returns the row for !route.
func Marker() marker.Row {
	return marker.Row{
		Usage: "!route <#channel> [text…]",
		Help: "Forwards the person's own words to another channel, where nobody answers them. " +
			"Copy the text exactly from their message, or leave it out to forward all of it.",
		Who:       marker.Agents,
		ForGuests: true,
		Scope:     scope,
		Run:       route,
	}
}

func scope(c marker.Caller) (string, error) {
	agent, _ := c.Agent(c.Actor)
	if len(agent.Routes) == 0 {
		return "", fmt.Errorf("%s has no routes; the owner can list channels under chat.routes in its definition", c.Actor)
	}
	return "Channels: #" + strings.Join(agent.Routes, ", #") + ".", nil
}

func route(tx *store.Tx, c marker.Call) error {
	name, text := c.Args[0], c.Args[1]
	if agent, _ := c.Agent(c.Actor); !slices.Contains(agent.Routes, name) {
		return fmt.Errorf("%s may route only to #%s; the owner can add #%s to chat.routes in its definition",
			c.Actor, strings.Join(agent.Routes, ", #"), name)
	}
	target, ok := c.Channel(name)
	if !ok || target.Archived {
		return fmt.Errorf("#%s is not an open channel; the owner can add it to channels.yml", name)
	}
	passages, err := choose(tx, c.Origin, text)
	if errors.Is(err, store.ErrNotFound) {
		return fmt.Errorf("only %s's own words are routed, verbatim, and that text is not in the message; "+
			"copy it exactly, or give no text to forward the whole message", c.Origin.Person)
	}
	if err != nil {
		return err
	}
	for _, p := range passages {
		extent := "in full"
		if p.text != strings.TrimSpace(p.from.Content) {
			extent = "an excerpt"
		}
		attribution := fmt.Sprintf("From %s in %s, message %s, %s (routed by %s):",
			p.from.Author, c.Place(), prose.Head(p.from.ID, 12), extent, c.Actor)
		tx.Post(c.Say(store.Route, attribution+"\n"+prose.Quote(p.text)).In(target.ID))
	}
	tx.Post(c.Say(store.Receipt, fmt.Sprintf(
		"Routed to #%s. Routed text gets no answer: for one, mention that agent or have the hub `!consult` it.", name)))
	return nil
}

// OwnWords applies the rule of !route to a text that is not empty. It returns the
// person's message, with only the sentences that hold the text as its content, or
// store.ErrNotFound if the person did not write that.
func OwnWords(tx *store.Tx, o store.Origin, text string) (store.Message, error) {
	passages, err := choose(tx, o, text)
	if err != nil {
		return store.Message{}, err
	}
	m := passages[0].from
	m.Content = passages[0].text
	return m, nil
}

// passage is a stretch of a person's own characters.
type passage struct {
	from store.Message
	text string
}

// choose finds text in the messages that caused the turn, or in the same person's
// messages to which they reply. With no text it takes the causing messages whole.
func choose(tx *store.Tx, o store.Origin, text string) ([]passage, error) {
	causes, err := tx.Causes(o)
	if err != nil {
		return nil, err
	}
	causes = slices.DeleteFunc(causes, func(m store.Message) bool { return m.Type == store.Deleted })
	if len(causes) == 0 {
		return nil, fmt.Errorf("%s has deleted the message, so none of its words can be used", o.Person)
	}
	if text == "" {
		var whole []passage
		for _, m := range causes {
			whole = append(whole, passage{m, strings.TrimSpace(m.Content)})
		}
		return whole, nil
	}
	sources := slices.Clone(causes)
	for _, m := range causes {
		parent, err := tx.Message(m.Parent)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
		if err == nil && parent.Author == m.Author && parent.Channel == m.Channel {
			sources = append(sources, parent)
		}
	}
	// Models like to put what they copy between quotation marks.
	for _, text := range []string{text, strings.Trim(text, "\"'“”‘’`> ")} {
		for _, m := range sources {
			if own, ok := excerpt(m.Content, text); ok {
				return []passage{{m, own}}, nil
			}
		}
	}
	return nil, store.ErrNotFound
}
