package store

import (
	"errors"
	"fmt"
)

// MaxTurns is how many turns one message may cause in all.
const MaxTurns = 8

// ErrTooManyTurns says that a message has used up its MaxTurns.
var ErrTooManyTurns = fmt.Errorf("one message causes at most %d turns", MaxTurns)

// TurnKind is why an agent gets a turn. It decides what the turn may do.
type TurnKind string

// The kinds of turn.
const (
	Asked     TurnKind = "asked"     // by a person's message
	Consulted TurnKind = "consulted" // by the hub
	FollowUp  TurnKind = "follow-up" // the hub's turn after a consult
	Woken     TurnKind = "woken"     // by a session's outcome, and so by text from outside
	Scheduled TurnKind = "scheduled" // by a schedule's question
)

// Unattended reports whether no person has just asked for a turn of this kind. Its
// marker waits for the owner's yes.
func (k TurnKind) Unattended() bool { return k == Woken || k == Scheduled }

// Turn is a model call that an agent owes.
type Turn struct {
	ID       int64
	Position int64 // Seq of the first message that caused it
	Origin   Origin
	Kind     TurnKind
	Agent    string
	Note     string // what the agent is told besides the messages
	// Granted is, for a woken turn, the one marker that it may write with no
	// approval, without its "!". With a grant it may write no other.
	Granted string
}

// QueueTurns adds turns that share an origin: all of them, or none with
// ErrTooManyTurns. They take the place of their first cause in the channel's
// order, so what follows from a message runs before later messages do.
func (tx *Tx) QueueTurns(o Origin, turns ...Turn) error {
	if len(o.Causes) == 0 {
		return errors.New("a turn needs a cause")
	}
	return tx.Try(func() error {
		for _, id := range o.Causes {
			counted := tx.exec(`UPDATE messages SET turns = turns + $2 WHERE id = $1 AND turns + $2 <= $3`,
				id, len(turns), MaxTurns)
			if counted == 0 && tx.err == nil {
				return ErrTooManyTurns
			}
		}
		for _, t := range turns {
			tx.exec(`INSERT INTO turns (channel, position, cause, origin, kind, agent, note, granted)
				VALUES ($1, (SELECT seq FROM messages WHERE id = $2), $3, $4, $5, $6, $7, $8)`,
				o.Channel, o.Causes[0], o.Cause(), jsonOf(&o), t.Kind, t.Agent, t.Note, t.Granted)
		}
		return tx.err
	})
}

const selectTurn = `SELECT id, position, origin, kind, agent, note, granted FROM turns `

func turnFields(t *Turn) []any {
	return []any{&t.ID, &t.Position, jsonOf(&t.Origin), &t.Kind, &t.Agent, &t.Note, &t.Granted}
}

// Turns returns the first n turns that wait or run in a channel, in order.
func (tx *Tx) Turns(channel string, n int) ([]Turn, error) {
	return all(tx, turnFields, selectTurn+`WHERE channel = $1 ORDER BY position, id LIMIT $2 + 0`, channel, n)
}

// AllTurns returns the turns that wait or run in any channel, in order.
func (tx *Tx) AllTurns() ([]Turn, error) {
	return all(tx, turnFields, selectTurn+`ORDER BY position, id`)
}

// sameTurn matches on more than the id, because SQLite gives an id out again once a turn has ended.
const sameTurn = ` FROM turns WHERE id = $1 AND cause = $2 AND kind = $3 AND agent = $4`

// Owed reports whether all of turns have yet to end. A stop, or the deletion of its
// message, ends a turn while it runs.
func (tx *Tx) Owed(turns ...Turn) (bool, error) {
	for _, t := range turns {
		owed, err := one(tx, column[bool], `SELECT EXISTS (SELECT 1`+sameTurn+`)`,
			t.ID, t.Origin.Cause(), t.Kind, t.Agent)
		if !owed {
			return false, err
		}
	}
	return true, nil
}

// EndTurn removes a turn whose outcome this transaction records.
func (tx *Tx) EndTurn(t Turn) {
	tx.exec(`DELETE`+sameTurn, t.ID, t.Origin.Cause(), t.Kind, t.Agent)
}

// Backlog is what a channel still has to do.
type Backlog struct {
	Channel      string
	Turns, Posts int
}

// Backlogs lists the channels with turns to run or posts to send.
func (tx *Tx) Backlogs() ([]Backlog, error) {
	fields := func(b *Backlog) []any { return []any{&b.Channel, &b.Turns, &b.Posts} }
	return all(tx, fields, `SELECT channel, SUM(turn), SUM(1 - turn)
		FROM (SELECT channel, 1 AS turn FROM turns UNION ALL SELECT channel, 0 FROM outbox) AS work
		GROUP BY channel ORDER BY channel`)
}

// UnderWay reports whether a turn or session that follows from a message has
// yet to end.
func (tx *Tx) UnderWay(cause string) (bool, error) {
	return one(tx, column[bool], `SELECT EXISTS (SELECT 1 FROM turns WHERE cause = $1)
		OR EXISTS (SELECT 1 FROM sessions WHERE cause = $1 AND ended_at IS NULL)`, cause)
}
