package pipeline

import (
	"crypto/sha256"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/agent"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Mode is how far the pipeline goes.
type Mode string

// The modes, as `pipeline` in sessions.yml spells them.
const (
	toCode     Mode = ""
	planOnly   Mode = "plan"        // it ends with the reviewed plan
	reviewPlan Mode = "review-plan" // the task is a plan, to be judged
)

// Order is what a build is asked to do.
type Order struct {
	Repo   string `json:"repo,omitempty"`   // a listed repository's name,
	Path   string `json:"path,omitempty"`   // or any repository's absolute path
	Task   string `json:"task,omitempty"`   // in a person's or an agent's words,
	Change string `json:"change,omitempty"` // or an OpenSpec change on the base
	Chat   string `json:"chat,omitempty"`   // what led up to the task
	Mode   Mode   `json:"mode,omitempty"`

	// From a session type: the first two are for the planner and the executors.
	System  string        `json:"system,omitempty"`
	Model   string        `json:"model,omitempty"`
	Timeout time.Duration `json:"timeout,omitempty"` // of each agent run

	Wake   string `json:"wake,omitempty"`   // the agent that hears of the outcome
	Owners bool   `json:"owners,omitempty"` // the owner gave or approved this very order
}

// WithChat returns o with the recent history of the place where c was written.
func (o Order) WithChat(tx *store.Tx, c marker.Caller) (Order, error) {
	var err error
	if o.Chat, err = tx.History(c.Origin, math.MaxInt64); err != nil || !c.IsAgent() {
		return o, err
	}
	causes, err := tx.Causes(c.Origin)
	for _, m := range causes {
		o.Chat += m.Quoted()
	}
	return o, err
}

// subject is the same for two orders that ask for the same change.
func (o Order) subject() string {
	if o.Mode != toCode {
		return ""
	}
	if o.Change != "" {
		return "change " + o.Repo + " " + o.Change // as a proposal has it, so the two take turns
	}
	words := strings.Join(strings.Fields(strings.ToLower(o.Task)), " ")
	return fmt.Sprintf("task %s%s %.8x", o.Repo, o.Path, sha256.Sum256([]byte(words)))
}

// Start starts a build for caller, within the day's limits, and posts its receipt.
func (c *Conductor) Start(tx *store.Tx, caller marker.Caller, title, voice string, o Order) (store.Session, error) {
	s := store.Session{Subject: o.subject(), Title: title, Origin: caller.Origin, Voice: voice, Slot: true, Portable: o.Path == ""}
	if len(agent.Providers(caller.Config)) == 0 {
		return s, agent.ErrNoModel
	}
	o.Owners = caller.Actor == caller.Owner || caller.Approved
	if err := c.withinLimits(tx, caller, o); err != nil {
		return s, err
	}
	s, err := c.builds.Start(tx, caller.Actor, s, Build{Order: o, Phase: priming})
	if err == nil {
		caller.Receipt(tx, s)
	}
	return s, err
}

func (c *Conductor) withinLimits(tx *store.Tx, caller marker.Caller, o Order) error {
	if o.Mode != toCode {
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
		if b.Mode == toCode && !b.Owners {
			counted++
		}
		if s.Subject == o.subject() && s.State != store.Done {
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
