package listener

import (
	"fmt"
	"slices"

	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/internal/files"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// The bounds on the size of one post, whatever message_bytes says. Clients expect no more than maxPostBytes.
const (
	minPostBytes = 512
	maxPostBytes = 64 << 10
)

// signPosts scrubs, splits and signs posts, and puts them in the outbox. It is the
// only place where the hub's words get a signature. A post for a closed channel is moved to
// the escalation channel, and the caller sees that move in posts.
func (l *Listener) signPosts(tx *store.Tx, posts []store.Post) error {
	if len(posts) == 0 {
		return nil
	}
	state := l.parts.Home.State()
	secrets := l.parts.Secrets(state)
	limit := min(max(state.Limits.MessageBytes, minPostBytes), maxPostBytes)
	for i, p := range posts {
		if channel, ok := state.ChannelByID(p.Origin.Channel); !ok || channel.Archived {
			escalation, _ := state.Channel(state.Escalation)
			p.Text = fmt.Sprintf("(For #%s, which is closed.)\n%s", channel.Name, p.Text)
			posts[i] = p.In(escalation.ID)
		}
	}
	for i, p := range posts {
		signer, ok := state.Signer(p.Author)
		if identity, _ := state.Identity(p.Author); !ok || !identity.Active {
			p.Author, signer = state.Orchestrator(), orchestrator(state)
		}
		more, err := tx.UnderWay(p.Origin.Cause())
		if err != nil {
			return err
		}
		more = more || slices.ContainsFunc(posts[i+1:], func(later store.Post) bool {
			return later.Origin.Channel == p.Origin.Channel && later.Origin.Cause() == p.Origin.Cause()
		})
		followers, err := tx.Followers(p.Origin.Cause())
		if err != nil {
			return err
		}
		attached := p.Files
		for _, f := range attached { // clients look for a file's address in the text
			p.Text += fmt.Sprintf("\n%s: %s", f.Name, files.URL(state.WebURL(), f))
		}
		parts := prose.Split(prose.Scrub(p.Text, secrets), limit)
		for n, part := range parts {
			ev := nostr.Event{
				Kind: nostr.KindSimpleGroupChatMessage, CreatedAt: nostr.Timestamp(tx.Now.Unix()),
				Tags: tags(state, p, followers), Content: part,
			}
			p.Files = nil
			if n == len(parts)-1 {
				p.Files = attached
			}
			for _, f := range p.Files {
				ev.Tags = append(ev.Tags, files.Tag(state.WebURL(), f))
			}
			if len(parts) > 1 {
				ev.Tags = append(ev.Tags, nostr.Tag{"part", fmt.Sprintf("%d/%d", n+1, len(parts))})
			}
			if !more && n == len(parts)-1 && len(p.Origin.Causes) > 0 {
				ev.Tags = append(ev.Tags, nostr.Tag{"final", "true"})
			}
			if err := signer.Key.Sign(&ev); err != nil {
				return err
			}
			tx.Send(p, ev)
		}
	}
	return nil
}

func tags(state *home.State, p store.Post, followers []string) nostr.Tags {
	tags := nostr.Tags{{"h", p.Origin.Channel}, {"ratatoskr", string(p.Type)}}
	add := func(name, value string, more ...string) {
		if value != "" {
			tags = append(tags, append(nostr.Tag{name, value}, more...))
		}
	}
	add("e", p.Origin.Thread, "", "reply")
	for _, id := range p.Origin.Causes {
		add("cause", id)
	}
	for _, id := range followers {
		add("after", id)
	}
	for _, work := range p.Follows {
		add("follows", work.Cause, work.Channel)
	}
	add("session", p.Session)
	add("approval", p.Approval)
	add("outcome", string(p.Outcome))
	if owner, _ := state.Identity(state.Owner); p.Ring {
		add("p", owner.Keys[0])
	}
	return tags
}
