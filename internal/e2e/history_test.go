package e2e

import (
	"context"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/internal/relay"
)

// history asks the relay anew for all that #general holds since a time. Unlike
// watch, it does not back off from a relay that keeps going away.
func (u *user) history(since time.Time) (all posts) {
	u.hub.t.Helper()
	cfg := u.hub.config()
	eventually(u.hub.t, "the history of #general", func() (whole bool) {
		ctx, cancel := context.WithCancel(u.hub.t.Context())
		defer cancel()
		all = nil
		u.connect().Follow(ctx, u.id, relay.Feed{
			Channel: u.channelID("general"), Since: func() time.Time { return since },
			Deliver: func(events []nostr.Event) error {
				for _, ev := range events {
					author, _ := cfg.Author(ev.PubKey)
					all = append(all, post{ev, author.Handle})
				}
				return nil
			},
			State: func(err error) {
				whole = whole || err == nil
				cancel()
			},
		})
		return whole
	})
	return all
}

func (ps posts) following(id string) posts {
	return ps.where(func(p post) bool { return p.follows(id) })
}

func (ps posts) finals() posts { return ps.where(func(p post) bool { return p.tag("final") != "" }) }

// keepChannels leaves #general and #escalatie. On another relay the hub paces
// itself, and each channel costs it about a second at every start.
func (h *hub) keepChannels() {
	h.write("channels.yml", "channels:\n"+
		"  general: {id: "+h.owner.channelID("general")+", default_agent: odin}\n"+
		"  escalatie: {id: "+h.owner.channelID("escalatie")+"}\n")
}
