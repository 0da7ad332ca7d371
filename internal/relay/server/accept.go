package server

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/internal/relay"
	"github.com/ratatoskr/ratatoskr/internal/relay/wire"
)

const (
	errHaveIt   refusal = "duplicate: the relay has this already"
	errUntimely refusal = "invalid: created_at is more than 900 seconds from the relay's clock"
	errNoTarget refusal = "invalid: the e tag must name a message in this channel"
	// Both cases get one answer, so that the answer does not reveal which channels exist.
	errOutsider refusal = "restricted: no such channel, or this key is not a member of it"
	errArchived refusal = "restricted: this channel is archived"
	errDirect   refusal = "blocked: agents read no direct messages; write in a channel, and mention the agent as @name"
)

var directKinds = []int{nostr.KindEncryptedDirectMessage, wire.KindGiftWrap, wire.KindOpenDirect}

// noChannel is where profiles live, which every member of the relay may read.
const noChannel = ""

// effect is what accepting an event does, besides storing it.
type effect struct {
	channel string    // where the event belongs
	erase   []*record // what the event deletes or replaces
	changed *channel  // the channel's new state
}

// rules has a row for each kind that a client may send. A rule changes nothing.
var rules = map[int]func(*Server, *nostr.Event) (effect, error){
	nostr.KindProfileMetadata:         (*Server).profile,
	nostr.KindSimpleGroupChatMessage:  (*Server).message,
	wire.KindTyping:                   (*Server).message,
	nostr.KindReaction:                (*Server).reaction,
	wire.KindEdit:                     (*Server).edit,
	nostr.KindDeletion:                (*Server).deletion,
	nostr.KindSimpleGroupDeleteEvent:  (*Server).deletion,
	nostr.KindSimpleGroupCreateGroup:  (*Server).createChannel,
	nostr.KindSimpleGroupEditMetadata: (*Server).editChannel,
	nostr.KindSimpleGroupAddUser:      (*Server).addMembers,
	nostr.KindSimpleGroupRemoveUser:   (*Server).removeMembers,
	nostr.KindSimpleGroupJoinRequest:  (*Server).joinChannel,
	nostr.KindSimpleGroupLeaveRequest: (*Server).leaveChannel,
}

// accept judges, stores and announces an event from a signed-in key.
func (s *Server) accept(pubkey string, ev *nostr.Event) error {
	if err := s.verifier.Verify(ev); err != nil {
		return refusal("invalid: " + err.Error())
	}
	if slices.Contains(directKinds, ev.Kind) { // a gift wrap has a key of its own
		return errDirect
	}
	if ev.PubKey != pubkey {
		return refusal("invalid: the event's key is not the one that signed in")
	}
	if ev.IsEphemeral() {
		e, err := s.judge(ev)
		if err == nil {
			s.announce(nil, newRecord(ev, e.channel))
		}
		return err
	}

	s.writing.Lock()
	defer s.writing.Unlock()
	e, err := s.judge(ev)
	if err != nil {
		// An event that was accepted once stays accepted, however late it is sent again.
		switch have, lookup := s.store.has(ev.ID); {
		case lookup != nil:
			return lookup
		case have:
			return errHaveIt
		}
		return err
	}
	records := []*record{newRecord(ev, e.channel)}
	if e.changed != nil {
		current, outdated, err := s.describe(e.changed)
		if err != nil {
			return err
		}
		records, e.erase = append(records, current...), append(e.erase, outdated...)
	}
	if err := s.store.commit(records, e.erase); err != nil {
		return err
	}
	s.announce(e.changed, records...)
	return nil
}

func (s *Server) judge(ev *nostr.Event) (effect, error) {
	rule := rules[ev.Kind]
	switch {
	case rule == nil:
		return effect{}, refusal(fmt.Sprintf("blocked: this relay does not take kind %d", ev.Kind))
	case !timely(ev):
		return effect{}, errUntimely
	case len(ev.Tags) > maxTags:
		return effect{}, refusal(fmt.Sprintf("invalid: an event has at most %d tags", maxTags))
	case len(relay.Tags(ev, "h")) > 1:
		return effect{}, refusal("invalid: an event belongs to one channel")
	}
	return rule(s, ev)
}

func timely(ev *nostr.Event) bool {
	now := nostr.Now()
	return now-maxClockSkew <= ev.CreatedAt && ev.CreatedAt <= now+maxClockSkew
}

func (s *Server) profile(ev *nostr.Event) (effect, error) {
	old, err := s.store.load(nostr.Filter{Kinds: []int{ev.Kind}, Authors: []string{ev.PubKey}}, noChannel)
	if err == nil && len(old) > 0 && old[0].CreatedAt > ev.CreatedAt {
		err = refusal("duplicate: the relay has a newer profile")
	}
	return effect{channel: noChannel, erase: old}, err
}

func (s *Server) message(ev *nostr.Event) (effect, error) {
	id := relay.Tag(ev, "h")
	return effect{channel: id}, s.mayWrite(ev.PubKey, id)
}

func (s *Server) mayWrite(pubkey, channel string) error {
	switch ch := s.channel(channel); {
	case !ch.has(pubkey):
		return errOutsider
	case ch.archived:
		return errArchived
	}
	return nil
}

func (s *Server) reaction(ev *nostr.Event) (effect, error) {
	ids := relay.Tags(ev, "e")
	targets, err := s.targets(ev, ids[max(len(ids)-1, 0):]) // by NIP-25 the last e tag is the target
	if err != nil {
		return effect{}, err
	}
	return effect{channel: targets[0].channel}, nil
}

func (s *Server) edit(ev *nostr.Event) (effect, error) {
	targets, err := s.targets(ev, relay.Tags(ev, "e"))
	if err != nil {
		return effect{}, err
	}
	if len(targets) > 1 || targets[0].PubKey != ev.PubKey {
		return effect{}, refusal("restricted: an edit changes one message of its own author")
	}
	return effect{channel: targets[0].channel}, nil
}

func (s *Server) deletion(ev *nostr.Event) (effect, error) {
	ids := relay.Tags(ev, "e")
	targets, err := s.targets(ev, ids)
	if err != nil {
		return effect{}, err
	}
	moderating := ev.Kind == nostr.KindSimpleGroupDeleteEvent && s.access(ev.PubKey) == Admin
	if !moderating && slices.ContainsFunc(targets, func(r *record) bool { return r.PubKey != ev.PubKey }) {
		return effect{}, refusal("restricted: only its author, or an admin with kind 9005, deletes a message")
	}
	// An edit holds the message's text too.
	channel := targets[0].channel
	edits, err := s.store.load(nostr.Filter{Kinds: []int{wire.KindEdit}, Tags: nostr.TagMap{"e": ids}}, channel)
	return effect{channel: channel, erase: append(targets, edits...)}, err
}

// targets returns the messages, edits and reactions that an event is about: at
// least one, all in one channel in which its author may write.
func (s *Server) targets(ev *nostr.Event, ids []string) ([]*record, error) {
	if len(ids) == 0 {
		return nil, errNoTarget
	}
	s.mu.Lock()
	readable := s.readable(ev.PubKey)
	s.mu.Unlock()
	kinds := []int{nostr.KindSimpleGroupChatMessage, nostr.KindReaction, wire.KindEdit}
	targets, err := s.store.load(nostr.Filter{IDs: ids, Kinds: kinds}, readable...)
	if err != nil {
		return nil, err
	}
	if len(targets) == 0 {
		return nil, errNoTarget
	}
	channel := cmp.Or(relay.Tag(ev, "h"), targets[0].channel)
	if slices.ContainsFunc(targets, func(r *record) bool { return r.channel != channel }) {
		return nil, errNoTarget
	}
	return targets, s.mayWrite(ev.PubKey, channel)
}
