package marker

import (
	"errors"
	"fmt"

	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Caller is who wrote a marker, and why.
type Caller struct {
	*home.State
	Actor  string
	Origin store.Origin
	Turn   store.TurnKind // empty for a person's own command

	Signed   *nostr.Event // a person's command, as it was signed
	Granted  string       // as in store.Turn
	Approved bool         // the owner has said yes to this very marker
	After    []string     // for a plan's step: the work of all earlier steps, earliest first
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

// MayControl reports whether the caller is the owner, or asked for the session. An
// agent stands for the person who caused its turn.
func (c Caller) MayControl(s store.Session) bool {
	person := c.Actor
	if c.IsAgent() {
		person = c.Origin.Person
	}
	return person == c.Owner || person == s.Origin.Person
}

// Words quotes a text for a receipt if an agent wrote it, since an agent's marker is not posted.
func (c Caller) Words(text string) string {
	if !c.IsAgent() {
		return ""
	}
	return fmt.Sprintf(" %s wrote:\n%s", c.Actor, prose.Quote(text))
}

// Controlled returns a session that the caller may control.
func (c Caller) Controlled(tx *store.Tx, id string) (store.Session, error) {
	s, err := tx.Session(id)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return s, fmt.Errorf("there is no session %s; `!status` lists those under way", id)
	case err == nil && !c.MayControl(s):
		return s, fmt.Errorf("only the owner, or whoever asked for session %s, controls it; ask %s", id, s.Origin.Person)
	}
	return s, err
}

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
	if !c.Origin.AtTerminal() {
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

// Refuse posts a refusal where the request was made. The refusal of an agent's marker
// also goes to the escalation channel.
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
