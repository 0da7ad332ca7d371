package server

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/internal/relay"
)

const errNotAdmin refusal = "restricted: only an admin creates and changes channels"

var channelID = regexp.MustCompile(`^[a-z0-9_-]+$`)

// descriptions are the kinds that the relay signs. They are also the only
// stored form of a channel, so what clients see is what is enforced.
var descriptions = []int{nostr.KindSimpleGroupMetadata, nostr.KindSimpleGroupAdmins, nostr.KindSimpleGroupMembers}

type channel struct {
	id, name, about string
	archived        bool
	members         []string
}

// has is false for a channel that does not exist.
func (ch *channel) has(pubkey string) bool {
	return ch != nil && slices.Contains(ch.members, pubkey)
}

// with returns a copy that has the metadata in ev's tags.
func (ch channel) with(ev *nostr.Event) *channel {
	ch.name = cmp.Or(relay.Tag(ev, "name"), ch.name)
	if about := relay.Tags(ev, "about"); about != nil {
		ch.about = about[0]
	}
	if archived := relay.Tag(ev, "archived"); archived != "" {
		ch.archived = archived == "true"
	}
	return &ch
}

// without returns a copy that lacks those members.
func (ch channel) without(pubkeys ...string) *channel {
	ch.members = slices.DeleteFunc(slices.Clone(ch.members), func(m string) bool { return slices.Contains(pubkeys, m) })
	return &ch
}

func (s *Server) channel(id string) *channel {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.channels[id]
}

func loadChannels(store *store) (map[string]*channel, error) {
	ids, err := store.channels()
	if err != nil {
		return nil, err
	}
	channels := map[string]*channel{}
	for _, id := range ids {
		records, err := store.load(nostr.Filter{Kinds: descriptions}, id)
		if err != nil {
			return nil, err
		}
		ch := &channel{id: id}
		for _, r := range records {
			ch = ch.with(r.Event)
			if r.Kind == nostr.KindSimpleGroupMembers {
				ch.members = relay.Tags(r.Event, "p")
			}
		}
		channels[id] = ch
	}
	return channels, nil
}

// describe signs a channel's descriptions, and also returns the descriptions that they replace.
// All three are renewed together, so that a new member gets all three live.
func (s *Server) describe(ch *channel) (current, outdated []*record, err error) {
	if outdated, err = s.store.load(nostr.Filter{Kinds: descriptions}, ch.id); err != nil {
		return nil, nil, err
	}
	// Clients keep the newest, so two changes in one second must differ in time.
	at := nostr.Now()
	if len(outdated) > 0 {
		at = max(at, outdated[0].CreatedAt+1)
	}

	metadata := nostr.Tags{{"name", ch.name}, {"about", ch.about}, {"private"}, {"closed"}, {"restricted"}}
	if ch.archived {
		metadata = append(metadata, nostr.Tag{"archived", "true"})
	}
	var admins, members nostr.Tags
	for _, pubkey := range ch.members {
		members = append(members, nostr.Tag{"p", pubkey})
		if s.access(pubkey) == Admin {
			admins = append(admins, nostr.Tag{"p", pubkey, "admin"})
		}
	}
	for i, tags := range []nostr.Tags{metadata, admins, members} {
		ev := &nostr.Event{CreatedAt: at, Kind: descriptions[i], Tags: append(nostr.Tags{{"d", ch.id}}, tags...)}
		if err := s.store.key.Sign(ev); err != nil {
			return nil, nil, err
		}
		current = append(current, newRecord(ev, ch.id))
	}
	return current, outdated, nil
}

func change(ch *channel) effect { return effect{channel: ch.id, changed: ch} }

func (s *Server) createChannel(ev *nostr.Event) (effect, error) {
	id := relay.Tag(ev, "h")
	switch {
	case s.access(ev.PubKey) != Admin:
		return effect{}, errNotAdmin
	case len(id) > 64 || !channelID.MatchString(id):
		return effect{}, refusal("invalid: a channel's id is 1 to 64 of a-z, 0-9, - and _")
	case s.channel(id) != nil:
		return effect{}, refusal("duplicate: the channel already exists")
	}
	return change(channel{id: id, name: id, members: []string{ev.PubKey}}.with(ev)), nil
}

// administered returns the channel that an admin's event is about.
func (s *Server) administered(ev *nostr.Event) (*channel, error) {
	if s.access(ev.PubKey) != Admin {
		return nil, errNotAdmin
	}
	ch := s.channel(relay.Tag(ev, "h"))
	if ch == nil {
		return nil, refusal("invalid: no such channel")
	}
	return ch, nil
}

func (s *Server) editChannel(ev *nostr.Event) (effect, error) {
	ch, err := s.administered(ev)
	if err != nil {
		return effect{}, err
	}
	return change(ch.with(ev)), nil
}

func (s *Server) addMembers(ev *nostr.Event) (effect, error) {
	ch, err := s.administered(ev)
	if err != nil {
		return effect{}, err
	}
	pubkeys, err := subjects(ev)
	if err != nil {
		return effect{}, err
	}
	grown := ch.without()
	for _, pubkey := range pubkeys {
		if !grown.has(pubkey) {
			grown.members = append(grown.members, pubkey)
		}
	}
	if len(grown.members) == len(ch.members) {
		return effect{}, errHaveIt
	}
	return change(grown), nil
}

func (s *Server) removeMembers(ev *nostr.Event) (effect, error) {
	ch, err := s.administered(ev)
	if err != nil {
		return effect{}, err
	}
	pubkeys, err := subjects(ev)
	return change(ch.without(pubkeys...)), err
}

func subjects(ev *nostr.Event) ([]string, error) {
	pubkeys := relay.Tags(ev, "p")
	if len(pubkeys) == 0 || slices.ContainsFunc(pubkeys, func(p string) bool { return !nostr.IsValid32ByteHex(p) }) {
		return nil, refusal("invalid: a p tag must hold a public key in lower-case hex")
	}
	return pubkeys, nil
}

func (s *Server) joinChannel(ev *nostr.Event) (effect, error) {
	if s.channel(relay.Tag(ev, "h")).has(ev.PubKey) {
		return effect{}, refusal("duplicate: this key is a member already")
	}
	return effect{}, refusal("restricted: channels here are private; ask an admin to add this key")
}

func (s *Server) leaveChannel(ev *nostr.Event) (effect, error) {
	ch := s.channel(relay.Tag(ev, "h"))
	if !ch.has(ev.PubKey) {
		return effect{}, errOutsider
	}
	return change(ch.without(ev.PubKey)), nil
}
