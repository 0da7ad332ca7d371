package marker

import (
	"errors"
	"fmt"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/bug"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

func (c Caller) who() Who {
	id, ok := c.Identity(c.Actor)
	switch {
	case !ok || !id.Active:
		return 0
	case c.IsAgent() && id.Role == config.Hub:
		return Hub | Agents
	case c.IsAgent() && id.Role == config.ChatAgent:
		return Agents
	case c.IsAgent():
		return 0
	case c.Actor == c.Owner:
		return Owner | People
	case id.Role == config.Person:
		return People
	case id.Role == config.Program:
		return Programs
	}
	return 0
}

// permit applies the rules that all markers share, and returns the row's scope.
func (r *row) permit(c Caller) (string, error) {
	if r.Who&c.who() == 0 {
		return "", fmt.Errorf("it is only for %s; `!help` lists what a person may write", r.Who)
	}
	if c.IsAgent() {
		person, ok := c.Identity(c.Origin.Person)
		switch {
		case !ok || !person.Active:
			return "", fmt.Errorf("%s, who caused this turn, is no longer active in identities.yml", c.Origin.Person)
		case c.Turn == store.Consulted:
			return "", errors.New("a consulted agent only answers; ask that agent directly if it should act")
		case c.Granted != "" && !strings.HasPrefix(c.Granted, r.name()+" "):
			return "", c.beyondGrant()
		case c.Origin.Person != c.Owner && !r.ForGuests && c.Turn != store.Woken:
			return "", fmt.Errorf("it needs the owner's word, and %s caused this turn; the owner can ask for it",
				c.Origin.Person)
		}
	}
	if r.Scope == nil {
		return "", nil
	}
	return r.Scope(c)
}

func (c Caller) beyondGrant() error {
	return fmt.Errorf("this turn was woken for `!%s` and nothing else; the owner can ask for more", c.Granted)
}

// Run runs a command or posts its refusal, and logs the outcome.
func (cmd *Command) Run(tx *store.Tx, c Caller) {
	if err := cmd.Try(tx, c); err != nil {
		c.Refuse(tx, fmt.Sprintf("`%s` did not run: %s", cmd.line, prose.Sentence(err.Error())))
	}
}

// Try runs a command, or undoes it and returns why it was refused. A panic in a
// handler counts as a refusal.
func (cmd *Command) Try(tx *store.Tx, c Caller) error {
	return bug.Guard(func() error {
		return tx.Try(func() error { return cmd.run(tx, c) })
	})
}

// minCommandBytes is what an agent's marker may hold, however low message_bytes is.
const minCommandBytes = 64 << 10

// check applies the rules that need no store.
func (cmd *Command) check(c Caller) error {
	if cmd.Fault != nil {
		return cmd.Fault
	}
	if _, err := cmd.row.permit(c); err != nil {
		return err
	}
	// A row that cuts its own argument also bounds it.
	if limit := max(c.Limits.MessageBytes, minCommandBytes); len(cmd.source) > limit && cmd.row.Cut == nil {
		return fmt.Errorf("it has %d bytes, and the limit is %d; shorten it", len(cmd.source), limit)
	}
	if c.Granted != "" && c.Granted != cmd.row.name()+" "+strings.Join(cmd.args, " ") {
		return c.beyondGrant()
	}
	return nil
}

func (cmd *Command) run(tx *store.Tx, c Caller) error {
	if err := cmd.check(c); err != nil {
		return err
	}
	tx.Log(c.entry("marker", cmd.line))
	call := Call{c, cmd.args}
	if !cmd.row.waitsForOwner(call) {
		return cmd.row.Run(tx, call)
	}
	// The owner decides. A rehearsal, which is undone, spares the owner a request
	// that could only end in a refusal.
	if err := cmd.row.rehearse(tx, call); err != nil {
		return err
	}
	return cmd.table.askOwner(tx, c, cmd.source)
}

// waitsForOwner reports whether a call becomes a request for the owner's approval.
func (r *row) waitsForOwner(c Call) bool {
	switch {
	case c.Approved || !c.IsAgent():
		return false
	case c.Turn.Unattended() && c.Granted == "" && !r.AsksOwner:
		return true
	}
	return r.OwnersWord && (r.Allowed == nil || !r.Allowed(c))
}
