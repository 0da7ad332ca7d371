package pipeline

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/agent"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// WithChat returns o with what has led up to it at the place where c was written. A
// person's own command is left out, since it is the task.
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
	if o.Change != "" {
		return "change " + o.Repo + " " + o.Change // as a proposal has it, so the two take turns
	}
	words := strings.Join(strings.Fields(strings.ToLower(o.Task)), " ")
	return fmt.Sprintf("task %s%s %.8x", o.Repo, o.Path, sha256.Sum256([]byte(words)))
}

// Start starts a build for caller, within the day's limits, and posts its receipt.
func (c *Conductor) Start(tx *store.Tx, caller marker.Caller, title, voice string, o build.Order) (store.Session, error) {
	s := store.Session{Subject: subject(o), Title: title, Origin: caller.Origin, Voice: voice, Slot: true, Portable: o.Path == ""}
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

func (c *Conductor) withinLimits(tx *store.Tx, caller marker.Caller, o build.Order) error {
	if o.Mode != build.ToCode {
		return nil
	}
	today, err := c.builds.StartedToday(tx)
	if err != nil {
		return err
	}
	counted, attempts := 0, 0
	for _, s := range today {
		b, _, err := c.builds.State(s)
		if err != nil {
			return err
		}
		if b.Mode == build.ToCode && !b.Owners {
			counted++
		}
		if s.Subject == subject(o) && s.State != store.Done {
			attempts++
		}
	}
	switch limits := caller.Limits; {
	case attempts >= limits.AttemptsPerChange:
		return fmt.Errorf("this change has had %s today, which is limits.attempts_per_change; find the cause in the last result, "+
			"then change the task or `!resume` that session", prose.Count(attempts, "attempt"))
	case counted >= limits.BuildsPerDay && !o.Owners:
		return fmt.Errorf("today has had %s, which is limits.builds_per_day; the owner can give the command, or raise that in config.yml", prose.Count(counted, "build"))
	}
	return nil
}
