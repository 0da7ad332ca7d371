package sessions

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// stopWork is `!stop`. With no argument it stops the agent that is answering before any session,
// since a session can be named and a turn cannot.
func (s *sessions) stopWork(tx *store.Tx, c marker.Call) error {
	turns, err := turnsToStop(tx, c)
	if err != nil {
		return err
	}
	if len(turns) == 0 {
		return s.stop(tx, c)
	}
	open, err := tx.OpenSessions()
	if err != nil {
		return err
	}
	open = slices.DeleteFunc(open, func(s store.Session) bool { return !c.MayControl(s) })
	text := fmt.Sprintf("Stopped %s of %s.", prose.Count(len(turns), "turn"), endTurns(tx, c, turns))
	if len(open) > 0 && c.Args[0] == "" {
		text += fmt.Sprintf(" Still under way: %s; write `!stop <id>` or `!stop all`.", describe(open))
	}
	tx.Post(c.Say(store.Receipt, text))
	if len(open) > 0 && c.Args[0] == "all" {
		return s.stop(tx, c)
	}
	return nil
}

// turnsToStop returns, for "all", every turn that the caller may stop. With no argument it returns
// the caller's own turns in this channel or, for an owner who has none, anyone's turns there.
// An agent stops no turns, because the waiting turns are for messages that it has not seen.
func turnsToStop(tx *store.Tx, c marker.Call) ([]store.Turn, error) {
	everywhere := c.Args[0] == "all"
	if c.IsAgent() || c.Args[0] != "" && !everywhere {
		return nil, nil
	}
	turns, err := tx.AllTurns()
	turns = slices.DeleteFunc(turns, func(t store.Turn) bool {
		return !everywhere && t.Origin.Channel != c.Origin.Channel
	})
	own := slices.DeleteFunc(slices.Clone(turns), func(t store.Turn) bool { return t.Origin.Person != c.Actor })
	if c.Actor == c.Owner && (everywhere || len(own) == 0) {
		return turns, err
	}
	return own, err
}

// endTurns ends turns, tells each message that it gets no answer, and names the agents.
func endTurns(tx *store.Tx, c marker.Call, turns []store.Turn) string {
	var agents, told []string
	for _, t := range turns {
		cause := t.Origin.Cause()
		tx.EndTurn(t)
		tx.Log(store.Entry{
			Stream: t.Origin.Stream(), Kind: string(store.Stopped), Actor: c.Actor, Cause: cause,
			Text: t.Agent + "'s turn",
		})
		if !slices.Contains(agents, t.Agent) {
			agents = append(agents, t.Agent)
		}
		if !slices.Contains(told, cause) {
			told = append(told, cause)
			tx.Post(store.Post{Origin: t.Origin, Type: store.Notice, Outcome: store.Stopped, Text: fmt.Sprintf(
				"%s was stopped by %s: message %s gets no more answers.", t.Agent, c.Actor, prose.Head(cause, 12))})
		}
	}
	return strings.Join(agents, " and ")
}
