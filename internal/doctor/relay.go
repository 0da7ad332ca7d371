package doctor

import (
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/relay"
)

const relayArea = "relay"

func (e *exam) relay(ctx context.Context, url string, running bool) {
	s := e.state
	if !running {
		e.address()
	}
	switch {
	case s.Relay != "":
		// This request only reads the relay's clock. The sign-in tells whether the relay can be reached.
		_, _, _ = e.get(ctx, "the relay", "http"+url[len("ws"):], http.Header{"Accept": {"application/nostr+json"}})
	case !running:
		return
	}
	// The client has no admin, so it never asks the relay to let anyone in.
	client := relay.NewClient(url, relay.Options{Paced: s.Relay != ""})
	defer client.Close()
	escalation, _ := s.Channel(s.Escalation)
	if !e.signIn(ctx, client, s.Orchestrator(), escalation.ID) {
		return
	}
	all := true
	for _, a := range s.Fleet() {
		all = e.signIn(ctx, client, a.Handle, escalation.ID) && all
	}
	if all {
		e.note(relayArea, OK, "%s lets in all %d of the hub's keys", url, 1+len(s.Fleet()))
	}
	whole, private := 0, 0
	for _, channel := range s.Channels {
		if channel.Archived {
			continue
		}
		found, shown := e.describe(ctx, client, channel)
		if shown && e.members(channel, found.Members) {
			whole++
		}
		if e.private(channel, found.Privacy, shown) {
			private++
		}
	}
	if whole > 0 {
		e.note(relayArea, OK, "The members are complete in %s", prose.Count(whole, "channel"))
	}
	if private > 0 {
		e.note(relayArea, OK, "Only members can read or join %s", prose.Count(private, "channel"))
	}
}

func (e *exam) address() {
	socket, err := net.Listen("tcp", e.state.Listen)
	if err != nil {
		e.note(relayArea, Fault, "A hub cannot start: %v; set another address as listen: in config.yml", err)
		return
	}
	defer socket.Close()
	e.note(relayArea, OK, "The hub is not running, and %s is free for it", e.state.Listen)
}

// signIn reports whether the relay answers a request by handle, even if the answer is a refusal.
func (e *exam) signIn(ctx context.Context, client *relay.Client, handle, channel string) bool {
	ctx, cancel := context.WithTimeout(ctx, serverTimeout)
	defer cancel()
	signer, _ := e.state.Signer(handle)
	_, err := client.Members(ctx, signer, channel)
	_, refused := errors.AsType[*relay.RejectedError](err)
	_, keptOut := errors.AsType[*relay.SignInError](err)
	switch {
	case err == nil, refused, !keptOut && strings.Contains(err.Error(), "the relay says: "):
		return true
	case keptOut:
		e.note(relayArea, Fault, "%v", err)
	default:
		e.note(relayArea, Fault, "%s cannot reach the relay: %v; "+
			"check the network, and relay: and listen: in config.yml", handle, err)
	}
	return false
}

// describe reports whether the relay shows a channel's members.
func (e *exam) describe(ctx context.Context, client *relay.Client, channel config.Channel) (relay.Channel, bool) {
	ctx, cancel := context.WithTimeout(ctx, serverTimeout)
	defer cancel()
	orchestrator, _ := e.state.Signer(e.state.Orchestrator())
	found, err := client.Describe(ctx, orchestrator, channel.ID)
	if err != nil || len(found.Members) == 0 {
		e.note(relayArea, Warning, "The relay shows no members of #%s. The hub creates a channel that is missing; "+
			"if this one exists, check its id in channels.yml, and have its admin add %s (%s)",
			channel.Name, orchestrator.Name, orchestrator.Key.Npub())
		return found, false
	}
	return found, true
}

// private reports whether the relay says that a channel is for its members alone.
func (e *exam) private(channel config.Channel, privacy relay.Privacy, shown bool) bool {
	switch {
	case privacy == relay.Open:
		e.note(relayArea, Warning, "#%s is not private: others on the relay can read or join it. "+
			"When it starts, the hub closes a channel that it has created; "+
			"otherwise make it private and closed in your client", channel.Name)
	case privacy == relay.Unstated && shown:
		e.note(relayArea, Warning, "The relay does not say whether #%s is private; "+
			"ask its admin who can read it", channel.Name)
	}
	return privacy == relay.Private
}

// members reports whether all who belong in a channel are in it.
func (e *exam) members(channel config.Channel, members []string) bool {
	orchestrator, _ := e.state.Signer(e.state.Orchestrator())
	var missing []string
	for _, key := range append(e.state.Members(channel.ID), orchestrator.Key.Public()) {
		if id, _ := e.state.Author(key); !slices.Contains(members, key) {
			missing = append(missing, id.Handle+" ("+npub(key)+")")
		}
	}
	if len(missing) > 0 {
		e.note(relayArea, Warning, "#%s lacks %s. The hub asks to add them when it starts; "+
			"if the relay refuses, have the channel's admin add them",
			channel.Name, strings.Join(missing, ", "))
	}
	return len(missing) == 0
}
