// Package consult is the !consult marker: the hub asks one or two agents, who
// answer under their own keys, and then gets one turn to weigh what they said.
package consult

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

const maxAgents = 2

// Marker returns the row for !consult.
func Marker() marker.Row {
	return marker.Row{
		Usage: "!consult <agent,agent> <question…>",
		Help: "Asks one or two agents of the fleet, who see the person's message and answer here. " +
			"You then get one more turn to conclude.",
		Who:       marker.Hub,
		ForGuests: true,
		Scope:     scope,
		Run:       consult,
	}
}

func scope(c marker.Caller) (string, error) {
	if c.Turn == store.FollowUp {
		return "", errors.New("the turn that follows a consult cannot consult again; a new message can")
	}
	if len(others(c)) == 0 {
		return "", errors.New("there is no other agent; the owner can add one to the handbook")
	}
	return "", nil
}

func others(c marker.Caller) []string {
	var handles []string
	for _, agent := range c.Fleet() {
		if agent.Handle != c.Actor {
			handles = append(handles, agent.Handle)
		}
	}
	return handles
}

func consult(tx *store.Tx, c marker.Call) error {
	names, question := strings.Split(c.Args[0], ","), c.Args[1]
	slices.Sort(names)
	names = slices.Compact(names)
	if len(names) > maxAgents {
		return fmt.Errorf("at most two agents can be consulted, and %d were named; choose two", len(names))
	}
	var turns []store.Turn
	for _, name := range names {
		if fleet := others(c.Caller); !slices.Contains(fleet, name) {
			return fmt.Errorf("%q is not an agent that %s can consult; choose from %s",
				name, c.Actor, strings.Join(fleet, ", "))
		}
		turns = append(turns, store.Turn{Kind: store.Consulted, Agent: name, Note: fmt.Sprintf(
			"%s consults you about this. Answer its question, from your own field:\n%s", c.Actor, prose.Quote(question))})
	}
	asked := strings.Join(names, " and ")
	followUp := store.FollowUp
	if c.Turn.Unattended() { // a yes to the consult does not approve the follow-up's marker
		followUp = c.Turn
	}
	turns = append(turns, store.Turn{Kind: followUp, Agent: c.Actor, Note: fmt.Sprintf(
		"You have consulted %s about this, and the outcome is at the end of the history. "+
			"Now conclude, without repeating what was said. You asked:\n%s", asked, prose.Quote(question))})
	if err := tx.QueueTurns(c.Origin, turns...); err != nil {
		return fmt.Errorf("%w; ask again in a new message", err)
	}
	tx.Post(c.Say(store.Receipt, fmt.Sprintf("%s consults %s:\n%s", c.Actor, asked, prose.Quote(question))))
	return nil
}
