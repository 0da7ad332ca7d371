package factory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/approval"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/landing"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/rolespec"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// closing is the state of a session that closes a role or a channel.
type closing struct {
	What       string            `json:"what"` // "role" or "channel"
	Name       string            `json:"name"`
	Approved   bool              `json:"approved,omitempty"`
	Landing    *landing.Landing  `json:"landing,omitempty"`
	Successors map[string]string `json:"heirs,omitempty"` // by channel: who answers in place of the role
}

// check returns an error if c may not be closed.
func (c closing) check(state *home.State) error {
	switch c.What {
	case "role":
		identity, ok := state.Identity(c.Name)
		switch {
		case identity.Role == config.Hub:
			return errors.New("the hub's own role is never closed from the chat; the owner can retire it in identities.yml")
		case !ok || identity.Role != config.ChatAgent:
			return fmt.Errorf("%q is not an agent's role; name one of the fleet", c.Name)
		case !identity.Active:
			return fmt.Errorf("%s is closed already", c.Name)
		}
	case "channel":
		channel, ok := state.Channel(c.Name)
		hub, _ := state.Agent(state.Hub())
		switch {
		case !ok:
			return fmt.Errorf("there is no channel #%s; channels.yml lists them", c.Name)
		case channel.Archived:
			return fmt.Errorf("#%s is closed already", c.Name)
		case channel.Name == state.Escalation || slices.Contains(hub.Channels, channel.Name):
			return errors.New("the hub's own channel and the escalation channel are never closed from the chat; " +
				"the owner can change them in the home folder")
		}
	}
	return nil
}

func (f *factory) startClosing(what string) func(*store.Tx, marker.Call) error {
	return func(tx *store.Tx, call marker.Call) error {
		c := closing{What: what, Name: call.Args[0]}
		if err := c.check(call.State); err != nil {
			return err
		}
		subject := c.What + " " + c.Name
		return start(tx, call, f.closings, subject, "closing the "+subject, c)
	}
}

func (f *factory) close(ctx context.Context, job *jobs.Job, c *closing) (jobs.Next, error) {
	state := f.landings.Home.State()
	if !c.Approved {
		if err := c.check(state); err != nil {
			return jobs.Next{}, err
		}
		action := fmt.Sprintf("The role %s will be closed: its key loses all rights, "+
			"it leaves its channels, and its definition is marked inactive.", c.Name)
		if c.What == "role" {
			action += c.chooseSuccessors(state)
		} else {
			action = fmt.Sprintf("The channel #%s will be closed: it is archived, and the hub no longer reads it.", c.Name)
		}
		approved, next, err := approval.Await(ctx, job, state.Config, approval.Request{
			Kind: store.ToClose, Action: action, Detail: "Nothing is deleted.",
		})
		c.Approved = approved
		if approved {
			next, job.Kept = jobs.Again(), "The owner's yes stands."
		}
		return next, err
	}
	if c.What == "role" {
		return f.closeRole(ctx, job, state, c)
	}
	if err := config.ArchiveChannel(state.Dir, c.Name, time.Now()); err != nil {
		return unwritten("channels.yml", err), nil
	}
	channel, _ := state.Channel(c.Name)
	return f.settle(ctx, fmt.Sprintf("#%s is closed. Its history stays.", c.Name), channel.ID)
}

// chooseSuccessors picks a new default agent for each channel in which the role answers by default: the channel's next
// running member, or else the hub's agent. It returns the choices as sentences for the request.
func (c *closing) chooseSuccessors(state *home.State) string {
	var words strings.Builder
	c.Successors = map[string]string{}
	for _, channel := range state.Channels {
		if channel.Archived || channel.DefaultAgent != c.Name {
			continue
		}
		members := slices.Clone(channel.Members)
		for _, a := range state.Fleet() {
			if slices.Contains(a.Channels, channel.Name) {
				members = append(members, a.Handle)
			}
		}
		members = slices.DeleteFunc(members, func(handle string) bool {
			_, runs := state.Agent(handle)
			return !runs || handle == c.Name
		})
		successor := append(members, state.Hub())[0]
		if successor != "" {
			c.Successors[channel.Name] = successor
		}
		fmt.Fprintf(&words, " In #%s, %s will answer in its place.", channel.Name, cmp.Or(successor, "nobody"))
	}
	return words.String()
}

// closeRole first takes away the key's rights and its memberships. The role is then closed, even if the change to its
// definition never lands.
func (f *factory) closeRole(ctx context.Context, job *jobs.Job, state *home.State, c *closing) (jobs.Next, error) {
	if err := config.RetireIdentity(state.Dir, c.Name); err != nil {
		return unwritten("identities.yml", err), nil
	}
	for channel, successor := range c.Successors {
		if err := config.PassDefault(state.Dir, channel, c.Name, successor); err != nil {
			return unwritten("channels.yml", err), nil
		}
	}
	closed := fmt.Sprintf("The role %s is closed, and its key has no rights.", c.Name)
	settled, err := f.settle(ctx, closed)
	if err != nil || settled.Waits() {
		return settled, err
	}
	if c.Landing == nil && !f.landings.Home.State().Defines(c.Name) { // the definition is gone, or was marked by hand
		return settled, nil
	}
	outcome, err := f.markInactive(ctx, job, state, c)
	switch {
	case err != nil:
		job.Kept = cmp.Or(job.Kept, "The owner's yes stands.")
		return jobs.Next{}, fmt.Errorf("the role %s is closed, but its definition could not be marked inactive: %w",
			c.Name, err)
	case outcome.Kind != landing.Merged:
		return outcome.Next, nil
	}
	f.landings.Home.Fetch(ctx)
	return jobs.Done(closed + " Its definition stays in the handbook, marked inactive."), nil
}

func (f *factory) markInactive(
	ctx context.Context, job *jobs.Job, state *home.State, c *closing,
) (landing.Outcome, error) {
	target, err := handbookOf(state, c.Name)
	if err != nil {
		return landing.Outcome{}, err
	}
	e := edit{handle: c.Name, title: "Close the role " + c.Name, body: reason(job), agreed: true, apply: rolespec.Retire}
	return f.land(ctx, job, target, e, &c.Landing)
}
