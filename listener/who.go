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

// answerers returns the agents who answer a person's message: those mentioned
// in its text or tagged by key; else the one replied to; else the channel's.
func answerers(state *home.State, channel config.Channel, text string, tagged []string, repliedTo string) []string {
	var agents []string
	add := func(handle string) {
		if _, ok := state.Agent(handle); ok && !slices.Contains(agents, handle) {
			agents = append(agents, handle)
		}
	}
	for _, match := range mention.FindAllStringSubmatch(text, -1) {
		add(strings.ToLower(strings.TrimRight(match[1], "._-")))
	}
	for _, key := range tagged {
		identity, _ := state.Author(key)
		add(identity.Handle)
	}
	for _, handle := range []string{repliedTo, channel.DefaultAgent} {
		if len(agents) == 0 {
			add(handle)
		}
	}
	if len(agents) > 0 {
		return agents
	}
	for _, agent := range state.Fleet() {
		if slices.Contains(agent.Channels, channel.Name) {
			add(agent.Handle)
		}
	}
	if len(agents) > 1 {
		return nil
	}
	return agents
}
