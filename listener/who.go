package listener

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/home"
)

// mention takes the whole name, and nothing that is part of an address or a URL.
var mention = regexp.MustCompile(`(?:^|[^\pL\pN\pM/])@([\pL\pN\pM_.-]+)`)

// addressed returns the agents that a person's message names: by a mention in its
// text, or by a tag with their key; else the one that it replies to. One who is meant
// but does not run is absent.
func addressed(state *home.State, text string, tagged []string, repliedTo string) (agents, absent []string) {
	add := func(handle string) {
		switch _, runs := state.Agent(handle); {
		case slices.Contains(agents, handle), slices.Contains(absent, handle):
		case runs:
			agents = append(agents, handle)
		case state.Stalled(handle):
			absent = append(absent, handle)
		}
	}
	for _, match := range mention.FindAllStringSubmatch(text, -1) {
		add(strings.ToLower(strings.TrimRight(match[1], "._-")))
	}
	for _, key := range tagged {
		identity, _ := state.Author(key)
		add(identity.Handle)
	}
	if len(agents)+len(absent) == 0 {
		add(repliedTo)
	}
	return agents, absent
}

// answerers returns the agents who answer a person's message: those that it
// addresses, or else the channel's. Nobody stands in for one who is absent.
func answerers(state *home.State, channel config.Channel, text string, tagged []string, repliedTo string) (agents, absent []string) {
	agents, absent = addressed(state, text, tagged, repliedTo)
	if len(agents)+len(absent) > 0 {
		return agents, absent
	}
	switch handle, runs := state.Answerer(channel); {
	case runs:
		return []string{handle}, nil
	case handle != "":
		return nil, []string{handle}
	}
	return nil, nil
}
