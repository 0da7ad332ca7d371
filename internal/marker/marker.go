// Package marker decides what a first line may do. One table of rows yields the
// parser, the permission check, !help and the instructions in each agent's
// prompt, so none of them can drift from the others.
//
// Words carry no authority here: every decision rests on who signed the message
// that caused the turn.
package marker

import (
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Who is a set of the kinds of caller that may write a marker.
type Who uint8

// The owner is also one of the People, and the hub one of the Agents.
const (
	Owner Who = 1 << iota
	People
	Programs
	Hub
	Agents
)

func (w Who) String() string {
	var names []string
	for i, name := range []string{"the owner", "people", "outside programs", "the hub's agent", "agents"} {
		if w&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, " and ")
}

// Row is one marker.
type Row struct {
	// Usage is both the form that is shown and the grammar that is parsed:
	// "!" and the marker's words, then <required> and [optional] parameters.
	// A parameter that ends in "…" takes the rest, as written. A parameter that
	// holds a comma takes a list of names. Any other parameter takes one name.
	Usage string
	Alias string // another spelling of its words
	Help  string // what it does, for people and agents alike
	Who   Who
	// ForGuests lets an agent use the marker in a turn that someone other than the
	// owner caused.
	ForGuests bool
	// AsksOwner says that the marker does nothing before a `!yes` of its own, so that a
	// woken turn needs no second `!yes`.
	AsksOwner bool
	// OwnersWord turns an agent's use of the marker into a request for the owner's approval.
	OwnersWord bool
	// Allowed, if set, reports whether the settings give that approval in advance.
	Allowed func(Call) bool
	// Answers, if set, is a type of post to which a person's plain reply stands for
	// this marker, with the post's session and the reply as its arguments.
	Answers store.PostType

	// Cut, if set, finds the end of an agent's argument in place of the first
	// blank line.
	Cut func(text string) (argument, rest string)
	// Scope, if set, says what exactly the caller may use the marker on, or why the
	// caller cannot use it at all.
	Scope func(Caller) (string, error)
	// Run checks the marker's own rules and writes its effects, with no network
	// I/O: slow work is a session. An error undoes the writes and is posted as
	// the refusal, so it names the rule and the way forward.
	Run func(*store.Tx, Call) error
}
