// Package factory is the markers that change the fleet: !role, !role update,
// !channel and !close. A definition lands in the handbook as a pull request;
// keys, files and memberships follow it with no restart.
//
// Each step converges, so one that a crash cut short is finished at the next
// start. Closing waits for the owner's `!yes`, archives, and deletes nothing.
package factory

import (
	"context"
	"fmt"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/landing"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/rolespec"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// retryAfter is the wait before a step that is half done is tried again.
const retryAfter = 5 * time.Second

type factory struct {
	landings    *landing.Service
	syncChannel func(ctx context.Context, channel string) error

	roles, updates jobs.Kind[role]
	channels       jobs.Kind[channel]
	closings       jobs.Kind[closing]
}

const specHelp = "The YAML spec follows on the next lines, in a code block: `name`, `model` (haiku, sonnet or opus), " +
	"`channels`, `skills`, `mandate` (one paragraph), `contract` (a map of `takes`, " +
	"`produces`, `done_when`, `hands_off_to`, `not_mine`) " +
	"and `prompt`. Tools follow from the skills."

// Markers defines the factory's sessions and returns its rows. syncChannel brings a
// channel on the relay in line with the settings.
func Markers(
	runner *jobs.Runner, landings *landing.Service, syncChannel func(ctx context.Context, channel string) error,
) []marker.Row {
	f := &factory{landings: landings, syncChannel: syncChannel}
	f.roles = jobs.Define(runner, "role", f.makeRole)
	f.updates = jobs.Define(runner, "role-update", f.makeRole)
	f.channels = jobs.Define(runner, "channel", f.makeChannel)
	f.closings = jobs.Define(runner, "close", f.close)
	const who = marker.Hub | marker.Owner
	return []marker.Row{{
		Usage: "!role <spec…>",
		Help:  "Creates an agent, which is live at once. " + specHelp,
		Who:   who, Cut: rolespec.Cut, Scope: choices, Run: f.startRole,
	}, {
		Usage: "!role update <name> <spec…>",
		Help:  "Changes an agent after the owner's `!yes`. Its spec holds only the keys that change.",
		Who:   who, Cut: rolespec.Cut, Run: f.startUpdate,
	}, {
		Usage: "!channel <name> <agent,agent> <purpose…>",
		Help:  "Creates a channel with those agents in it. The first answers by default.",
		Who:   who, Run: f.startChannel,
	}, {
		Usage: "!close role <name>",
		Help:  "Retires an agent after the owner's `!yes`.",
		Who:   who, AsksOwner: true, Run: f.startClosing("role"),
	}, {
		Usage: "!close channel <name>",
		Help:  "Archives a channel after the owner's `!yes`.",
		Who:   who, AsksOwner: true, Run: f.startClosing("channel"),
	}}
}

// start begins the one session that may work on subject, and posts its receipt.
func start[S any](tx *store.Tx, c marker.Call, kind jobs.Kind[S], subject, title string, state S) error {
	session := store.Session{Subject: subject, Title: title, Origin: c.Origin, Voice: c.Hub()}
	session, err := kind.Start(tx, c.Actor, session, state)
	if err != nil {
		return err
	}
	c.Receipt(tx, session)
	return nil
}

// settle brings every channel on the relay in line, and then ends with result.
// Until the relay answers, the session waits.
func (f *factory) settle(ctx context.Context, result string, also ...string) (jobs.Next, error) {
	for _, channel := range f.landings.Home.Refresh(ctx).Channels {
		if !channel.Archived {
			also = append(also, channel.ID)
		}
	}
	for _, id := range also {
		if err := f.syncChannel(ctx, id); err != nil {
			return jobs.Wait(retryAfter, "The relay has yet to take the change of members; it goes on by itself."), ctx.Err()
		}
	}
	return jobs.Done(result), nil
}

// unwritten is the wait after a home file could not be changed.
func unwritten(file string, err error) jobs.Next {
	return jobs.Wait(retryAfter, fmt.Sprintf("It goes on when %s can be changed: %v", file, err))
}
