package pipeline

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/agent"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// WithChat returns o with the conversation that led up to c's message. A person's own command is left out, since it
// is the task.
func WithChat(tx *store.Tx, c marker.Caller, o build.Order) (build.Order, error) {
	var err error
	o.Chat, err = tx.Conversation(c.Origin, c.IsAgent())
	return o, err
}

// subject is the same for two orders that ask for the same change.
func subject(o build.Order) string {
	if o.Mode != build.ToCode {
		return ""
	}
	if o.Issue != 0 {
		return issueSubject(o.Repo, o.Issue)
	}
	if o.Change != "" {
		return "change " + o.Repo + " " + o.Change // a proposal of the change has the same subject, so the two take turns
	}
	words := strings.Join(strings.Fields(strings.ToLower(o.Task)), " ")
	return fmt.Sprintf("task %s%s %.8x", o.Repo, o.Path, sha256.Sum256([]byte(words)))
}

// Start starts a build for caller, within the day's limits, and posts its receipt.
func (c *Conductor) Start(
	tx *store.Tx, caller marker.Caller, title, voice string, o build.Order,
) (store.Session, error) {
	s := store.Session{
		Subject: subject(o), Title: title, Origin: caller.Origin, Voice: voice,
		Slot: build.New(o).NeedsModel(), Portable: o.Path == "" && o.Mode != build.ReviewPull,
	}
	if len(agent.Providers(caller.Config)) == 0 {
		return s, agent.ErrNoModel
	}
	o.Owners = caller.Actor == caller.Owner || caller.Approved
	if err := c.withinLimits(tx, caller, o); err != nil {
		return s, err
	}
	var err error
	if o.After, err = c.buildsAmong(tx, caller.After); err != nil {
		return s, err
	}
	s, err = c.builds.Start(tx, caller.Actor, s, build.New(o))
	if err == nil {
		caller.Receipt(tx, s)
	}
	return s, err
}
