// Package marker decides what a first line may do. One table of rows yields the
// parser, the permission check, !help and the instructions in each agent's
// prompt, so none of them can drift from the others.
//
// Words carry no authority here: every decision rests on who signed the message
// that caused the turn.
package marker

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Who is a set of those who may write a marker.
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
	// A parameter that ends in "…" takes the rest, as written. One that holds
	// a comma takes a list of names. Any other takes one name.
	Usage string
	Alias string // another spelling of its words
	Help  string // what it does, for people and agents alike
	Who   Who
	// ForGuests lets an agent use it in a turn that someone other than the
	// owner caused.
	ForGuests bool
	// AsksOwner says that it does nothing before a `!yes` of its own, so that a
	// woken turn needs no second one.
	AsksOwner bool
	// OwnersWord makes an agent's use of it a request for the owner's approval.
	OwnersWord bool

	// Cut, if set, finds the end of an agent's argument in place of the first
	// blank line.
	Cut func(text string) (argument, rest string)
	// Scope, if set, says what exactly the caller may use it on, or why the
	// caller cannot use it at all.
	Scope func(Caller) (string, error)
	// Run checks the marker's own rules and writes its effects, with no network
	// I/O: slow work is a session. An error undoes the writes and is posted as
	// the refusal, so it names the rule and the way forward.
	Run func(*store.Tx, Call) error
}

// Caller is who wrote a marker, and why.
type Caller struct {
	*home.State
	Actor  string
	Origin store.Origin
	Turn   store.TurnKind // empty for a person's own command

	Signed   *nostr.Event // a person's command, as it was signed
	Granted  string       // as in store.Turn
	Approved bool         // the owner has said yes to this very marker
}

// Call is a marker that may run.
type Call struct {
	Caller
	// Args has one entry for each parameter, empty if it was left out. Names are
	// in lower case with no # or @, and a list is joined by commas.
	Args []string
}

// IsAgent reports whether the marker is from an agent's answer.
func (c Caller) IsAgent() bool { return c.Turn != "" }

// Say returns a post by the orchestrator at the place of the request.
func (c Caller) Say(kind store.PostType, text string) store.Post {
	return store.Post{Origin: c.Origin, Type: kind, Text: text}
}

// Receipt posts that a session was accepted.
func (c Caller) Receipt(tx *store.Tx, s store.Session) {
	text := fmt.Sprintf("Session %s started (%s).", s.ID, s.Title)
	if s.State == store.Queued {
		text = fmt.Sprintf("Session %s is queued (%s): max_concurrent is %d.", s.ID, s.Title, c.MaxSessions)
	}
	if c.Origin.Channel != store.Terminal {
		text += fmt.Sprintf(" The result comes here; `!stop %s` ends it.", s.ID)
	}
	post := c.Say(store.Receipt, text)
	post.Session = s.ID
	tx.Post(post)
}

// Place names the channel of the request, as "#general".
func (c Caller) Place() string {
	if channel, ok := c.ChannelByID(c.Origin.Channel); ok {
		return "#" + channel.Name
	}
	return "channel " + c.Origin.Channel
}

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
			return "", fmt.Errorf("it needs the owner's word, and %s caused this turn; the owner can ask for it", c.Origin.Person)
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

// Run runs a command or posts its refusal, and logs which it was.
func (cmd *Command) Run(tx *store.Tx, c Caller) {
	if err := cmd.Try(tx, c); err != nil {
		c.Refuse(tx, fmt.Sprintf("`%s` did not run: %s", cmd.line, prose.Sentence(err.Error())))
	}
}

// Try runs a command, or undoes it and returns why it was refused.
func (cmd *Command) Try(tx *store.Tx, c Caller) error {
	return tx.Try(func() error { return cmd.run(tx, c) })
}

var errRehearsed = errors.New("rehearsed")

func (cmd *Command) run(tx *store.Tx, c Caller) error {
	if cmd.Fault != nil {
		return cmd.Fault
	}
	if _, err := cmd.row.permit(c); err != nil {
		return err
	}
	if c.Granted != "" && c.Granted != cmd.row.name()+" "+strings.Join(cmd.args, " ") {
		return c.beyondGrant()
	}
	tx.Log(c.entry("marker", cmd.line))
	call := Call{c, cmd.args}
	unasked := c.Turn == store.Woken && c.Granted == "" && !cmd.row.AsksOwner // text from outside woke this turn
	if c.Approved || !c.IsAgent() || !unasked && !cmd.row.OwnersWord {
		return cmd.row.Run(tx, call)
	}
	// The owner decides. A rehearsal, which is undone, spares the owner a request
	// that could only end in a refusal.
	err := tx.Try(func() error { return cmp.Or(cmd.row.Run(tx, call), errRehearsed) })
	if !errors.Is(err, errRehearsed) {
		return err
	}
	return cmd.table.askOwner(tx, c, cmd.source)
}

// Refuse posts a refusal where the request was made. An agent's also goes to
// the escalation channel.
func (c Caller) Refuse(tx *store.Tx, text string) {
	tx.Log(c.entry("refused", text))
	post := c.Say(store.Refusal, text)
	tx.Post(post)
	if escalation, _ := c.Channel(c.Escalation); c.IsAgent() && escalation.ID != c.Origin.Channel {
		post.Text = fmt.Sprintf("Refused: %s in %s, on message %s from %s. %s",
			c.Actor, c.Place(), prose.Head(c.Origin.Cause(), 12), c.Origin.Person, text)
		tx.Post(post.In(escalation.ID))
	}
}

func (c Caller) entry(kind, text string) store.Entry {
	return store.Entry{Stream: c.Origin.Stream(), Kind: kind, Actor: c.Actor, Cause: c.Origin.Cause(), Text: text}
}
