package home

import (
	"slices"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/handbook"
)

// Answerer returns who is meant by a message in a channel that names nobody: its
// default agent, else the only agent that lists it, else "". Nobody stands in for
// a default agent that a Problem keeps from running.
func (s *State) Answerer(channel config.Channel) (handle string, runs bool) {
	if _, runs := s.Agent(channel.DefaultAgent); runs || s.Stalled(channel.DefaultAgent) {
		return channel.DefaultAgent, runs
	}
	var listing []string
	for _, agent := range s.fleet {
		if slices.Contains(agent.Channels, channel.Name) {
			listing = append(listing, agent.Handle)
		}
	}
	if len(listing) == 1 {
		return listing[0], true
	}
	return channel.DefaultAgent, false
}

// Members returns the keys that belong in the channel with this id: the owner's
// and those of its agents. On the embedded relay it adds the other people and
// programs, who have no other way in; an outside relay has its own admin to
// decide where they belong.
func (s *State) Members(id string) []string {
	channel, _ := s.ChannelByID(id)
	var keys []string
	for _, identity := range s.Identities {
		agent, isAgent := s.Agent(identity.Handle)
		guest := identity.Role == config.Person || identity.Role == config.Program
		switch {
		case !identity.Active:
		case identity.Handle == s.Owner, guest && s.Relay == "":
			keys = append(keys, identity.Keys...)
		case isAgent && Belongs(agent, channel):
			keys = append(keys, identity.Keys[0])
		}
	}
	return keys
}

// Belongs reports whether the settings or its definition make an agent a member of a channel.
func Belongs(agent handbook.Agent, channel config.Channel) bool {
	return agent.Handle == channel.DefaultAgent || slices.Contains(channel.Members, agent.Handle) ||
		slices.Contains(agent.Channels, channel.Name)
}
