package factory

import (
	"context"
	"errors"
	"fmt"
	"slices"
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
	What     string           `json:"what"` // "role" or "channel"
	Name     string           `json:"name"`
	Approved bool             `json:"approved,omitempty"`
	Landing  *landing.Landing `json:"landing,omitempty"`
	Marked   string           `json:"marked,omitempty"` // how it went with the role's definition
}

// check says why c may not be closed, if so.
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
			return errors.New("the hub's own channel and the escalation channel are never closed from the chat; the owner can change them in the home folder")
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
		session, err := f.closings.Start(tx, call.Actor, store.Session{Subject: subject, Title: "closing the " + subject, Origin: call.Origin, Voice: call.Hub()}, c)
		if err != nil {
			return err
		}
		call.Receipt(tx, session)
		return nil
	}
}

func (f *factory) close(ctx context.Context, job *jobs.Job, c *closing) (jobs.Next, error) {
	state := f.dock.Home.State()
	if !c.Approved {
		if err := c.check(state); err != nil {
			return jobs.Next{}, err
		}
		action := fmt.Sprintf("The role %s will be closed: its key loses all rights, it leaves its channels, and its definition is marked inactive.", c.Name)
		if c.What == "channel" {
			action = fmt.Sprintf("The channel #%s will be closed: it is archived, and the hub no longer reads it.", c.Name)
		}
		approved, next, err := approval.Await(ctx, job, state.Config, approval.Request{Kind: store.ToClose, Action: action, Detail: "Nothing is deleted."})
		if c.Approved = approved; approved {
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

// closeRole takes the key's rights first, which closes the role whatever then
// becomes of the change to its definition.
func (f *factory) closeRole(ctx context.Context, job *jobs.Job, state *home.State, c *closing) (jobs.Next, error) {
	if err := config.RetireIdentity(state.Dir, c.Name); err != nil {
		return unwritten("identities.yml", err), nil
	}
	f.dock.Home.Refresh(ctx)
	if c.Marked == "" {
		next, err := f.markInactive(ctx, job, state, c)
		switch {
		case err != nil && ctx.Err() == nil:
			c.Marked = fmt.Sprintf("Its definition could not be marked, so set `status: inactief` there by hand: %v", err)
		case err != nil || !c.Landing.Merged:
			return next, err
		default:
			c.Marked = "Its definition stays in the handbook, marked inactive."
			f.dock.Home.Fetch(ctx)
		}
	}
	return f.settle(ctx, fmt.Sprintf("The role %s is closed, and its key has no rights. %s", c.Name, c.Marked))
}

func (f *factory) markInactive(ctx context.Context, job *jobs.Job, state *home.State, c *closing) (jobs.Next, error) {
	target, err := handbookOf(state, c.Name)
	if err != nil {
		return jobs.Next{}, err
	}
	if c.Landing != nil {
		return f.dock.Land(ctx, job, target, c.Landing)
	}
	c.Landing, err = f.commit(ctx, job, target, edit{handle: c.Name, title: "Close the role " + c.Name, body: reason(job), apply: rolespec.Retire})
	if err == nil {
		c.Landing.Agreed = true
	}
	return jobs.Again(), err
}
