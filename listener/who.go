package listener

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// addressees are the agents that a person's message is for. Nobody stands in for an agent that is
// absent or unknown.
type addressees struct {
	agents  []string
	absent  []string // agents that do not run
	unknown []string // names that were meant as an agent's, and are nobody's
}

func (a addressees) nobody() bool { return len(a.agents)+len(a.absent)+len(a.unknown) == 0 }

// add adds each handle that names an agent.
func (a *addressees) add(state *home.State, handles ...string) {
	for _, handle := range handles {
		switch _, runs := state.Agent(handle); {
		case slices.Contains(a.agents, handle), slices.Contains(a.absent, handle):
		case runs:
			a.agents = append(a.agents, handle)
		case state.Stalled(handle):
			a.absent = append(a.absent, handle)
		}
	}
}

// named returns the agents that a message names: by a mention in its text, or by a tag with their key.
func named(state *home.State, text string, tagged []string) (to addressees) {
	for _, m := range mentions(text) {
		to.add(state, m.name)
		_, listed := state.Identity(m.name)
		_, isChannel := state.Channel(m.name)
		if listed || isChannel || state.Stalled(m.name) || slices.Contains(to.unknown, m.name) {
			continue
		}
		if m.opens || misspellsAgent(state, m.name) {
			to.unknown = append(to.unknown, m.name)
		}
	}
	for _, key := range tagged {
		identity, _ := state.Author(key)
		to.add(state, identity.Handle)
	}
	return to
}

// misspellsAgent tells @architekt from @Override in the middle of a sentence.
func misspellsAgent(state *home.State, name string) bool {
	for _, agent := range state.Fleet() {
		typos := min(len(agent.Handle)/3, 2)
		if len(name) <= len(agent.Handle)+2*typos && levenshtein.ComputeDistance(name, agent.Handle) <= typos {
			return true
		}
	}
	return false
}

func noSuchAgent(state *home.State, names []string) string {
	var fleet []string
	for _, agent := range state.Fleet() {
		fleet = append(fleet, agent.Handle)
	}
	return fmt.Sprintf("There is no such agent as `%s`, and nobody answers in its place. The agents are %s. "+
		"An @ that is no mention can go between backticks.",
		prose.Line("@"+strings.Join(names, " or @"), 200), strings.Join(fleet, ", "))
}

// answerers returns the agents that answer a person's message: the agents that it names, or else
// the agents whose conversation it continues, or else the channel's agent.
func answerers(tx *store.Tx, state *home.State, m, parent store.Message, tagged []string) (addressees, error) {
	if named(state, m.Content, nil).nobody() {
		// Clients tag the author of the parent unasked, which says no more than the reply does.
		tagged = slices.DeleteFunc(slices.Clone(tagged), func(key string) bool {
			identity, _ := state.Author(key)
			return identity.Handle == parent.Author
		})
	}
	to := named(state, m.Content, tagged)
	// Every message in a thread replies to its root, so the root tells least.
	if to.nobody() && m.Parent != m.Thread {
		to.add(state, append(parent.Asked, parent.Author)...)
	}
	if to.nobody() && m.Thread != "" {
		asked, err := tx.LastAsked(m.Channel, m.Thread)
		if err != nil {
			return to, err
		}
		to.add(state, asked...)
	}
	if to.nobody() {
		to.add(state, parent.Author)
	}
	if to.nobody() {
		channel, _ := state.ChannelByID(m.Channel)
		switch handle, runs := state.Answerer(channel); {
		case runs:
			to.agents = []string{handle}
		case handle != "":
			to.absent = []string{handle}
		}
	}
	return to, nil
}
