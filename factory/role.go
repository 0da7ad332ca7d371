package factory

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/landing"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/rolespec"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// role is the state of a session that creates or updates an agent.
type role struct {
	Spec    rolespec.Spec    `json:"spec"`
	Update  bool             `json:"update,omitempty"`
	Landing *landing.Landing `json:"landing,omitempty"`
}

// choices lists what a spec may name.
func choices(c marker.Caller) (string, error) {
	var channels, skills []string
	for _, channel := range c.Channels {
		if !channel.Archived {
			channels = append(channels, channel.Name)
		}
	}
	for _, skill := range c.Book.Skills {
		skills = append(skills, skill.Slug)
	}
	return fmt.Sprintf("Channels: %s. Skills: %s.",
		strings.Join(channels, ", "), cmp.Or(strings.Join(skills, ", "), "none")), nil
}

func (f *factory) startRole(tx *store.Tx, c marker.Call) error {
	spec, err := rolespec.Parse(c.Args[0], c.Config, c.Book, "")
	if err != nil {
		return err
	}
	made, err := f.roles.StartedToday(tx)
	if err != nil {
		return err
	}
	if len(made) >= c.Limits.RolesPerDay {
		return fmt.Errorf("limits.roles_per_day is reached, with %s today; "+
			"ask tomorrow, or the owner can raise the limit in config.yml", prose.Count(len(made), "new role"))
	}
	return role{Spec: spec}.start(tx, c, f.roles, "new role "+spec.Name)
}

func (f *factory) startUpdate(tx *store.Tx, c marker.Call) error {
	spec, err := rolespec.Parse(c.Args[1], c.Config, c.Book, c.Args[0])
	if err != nil {
		return err
	}
	return role{Spec: spec, Update: true}.start(tx, c, f.updates, "update of the role "+spec.Name)
}

func (r role) start(tx *store.Tx, c marker.Call, kind jobs.Kind[role], title string) error {
	if _, err := handbookOf(c.State, r.Spec.Name); err != nil {
		return err
	}
	return start(tx, c, kind, "role "+r.Spec.Name, title, r)
}

func (f *factory) makeRole(ctx context.Context, job *jobs.Job, r *role) (jobs.Next, error) {
	state, name := f.landings.Home.State(), r.Spec.Name
	target, err := handbookOf(state, name)
	if err != nil {
		return jobs.Next{}, err
	}
	e := edit{handle: name, isNew: true, title: "Add the role " + name, body: reason(job)}
	e.apply = func([]byte) ([]byte, error) { return r.Spec.Render(state.Book) }
	if r.Update {
		e.isNew, e.title, e.why = false, "Update the role "+name, "it changes a role that exists"
		e.apply = func(existing []byte) ([]byte, error) { return r.Spec.Apply(existing, state.Book) }
	}
	if outcome, err := f.land(ctx, job, target, e, &r.Landing); outcome.Kind != landing.Merged {
		return outcome.Next, err
	}

	// The home gives a key to a definition that has none.
	state = f.landings.Home.Fetch(ctx)
	agent, live := state.Agent(name)
	switch {
	case r.Update:
		result := fmt.Sprintf("The role %s is updated, as %s.", name, r.Landing.MergedAs())
		return f.settle(ctx, result+overlap(agent, state.Fleet()))
	case !live:
		return jobs.Wait(time.Minute, fmt.Sprintf("The definition of %s is merged, but it does not run yet; "+
			"`!status` names the problem, and it starts once that is solved.", name)), nil
	}
	result := fmt.Sprintf("The role %s is live: mention @%[1]s in any channel. "+
		"Its definition is %s/%[1]s.md in the handbook.", name, definitions)
	if len(agent.Channels) > 0 {
		result += " It is a member of #" + strings.Join(agent.Channels, ", #") + "."
	}
	return f.settle(ctx, result+overlap(agent, state.Fleet()))
}

func reason(job *jobs.Job) string {
	return fmt.Sprintf("It follows from message %s by %s.", prose.Head(job.Origin.Cause(), 12), job.Origin.Person)
}
