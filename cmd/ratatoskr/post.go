package main

import (
	"context"
	"strings"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/relay"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// follow passes on each message of a channel from since on, until ctx ends.
// It leaves out messages from keys that identities.yml does not list.
func (c *client) follow(ctx context.Context, channel string, since time.Time, seen func([]post), state func(error)) {
	c.relay.Follow(ctx, c.me, relay.Feed{
		Channel: channel,
		Since:   func() time.Time { return since },
		State:   state,
		Deliver: func(events []nostr.Event) error {
			var posts []post
			for _, ev := range events {
				if p, ok := c.read(&ev); ok {
					posts = append(posts, p)
				}
			}
			seen(posts)
			return nil
		},
	})
}

// post is a message as the terminal shows it, and as `say --json` prints it.
type post struct {
	ID      string `json:"id"`
	Author  string `json:"author"`
	Type    string `json:"type,omitempty"`
	Session string `json:"session,omitempty"`
	Outcome string `json:"outcome,omitempty"`
	Text    string `json:"text"`

	causes      []string
	after       []string         // ids of the answers that let the post's work continue
	follows     []store.Followed // the work that continues because of the post's cause
	final, ring bool
}

// waitsForAPerson reports whether the post asks the owner for an approval or an answer.
func (p post) waitsForAPerson() bool {
	return p.Type == string(store.Request) || p.Type == string(store.Question)
}

func (c *client) read(ev *nostr.Event) (post, bool) {
	author, ok := c.cfg.Author(ev.PubKey)
	if !ok {
		// The author may be an agent that was added while we were running.
		if cfg, readable := config.Salvage(c.cfg.Dir); readable {
			author, ok = cfg.Author(ev.PubKey)
		}
	}
	p := post{ID: ev.ID, Author: author.Handle, Text: ev.Content}
	// Only the hub's own tags mean anything.
	if author.Role == config.Orchestrator || author.Role == config.Hub || author.Role == config.ChatAgent {
		p.Type = prose.Line(relay.Tag(ev, "ratatoskr"), 20)
		p.Session, p.Outcome = relay.Tag(ev, "session"), relay.Tag(ev, "outcome")
		p.causes, p.final, p.ring = relay.Tags(ev, "cause"), relay.Tag(ev, "final") != "", relay.Tag(ev, "p") != ""
		p.after = relay.Tags(ev, "after")
		for _, tag := range ev.Tags {
			if len(tag) > 2 && tag[0] == "follows" {
				p.follows = append(p.follows, store.Followed{Cause: tag[1], Channel: tag[2]})
			}
		}
	}
	return p, ok
}

// String indents the text, so that no line of it can pass for another post.
func (p post) String() string {
	label := p.Author
	if p.Type != "" && p.Type != "answer" {
		label += " (" + p.Type + ")"
	}
	return label + ": " + strings.ReplaceAll(strings.TrimSpace(p.Text), "\n", "\n  ")
}
