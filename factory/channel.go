package factory

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// channel is the state of a session that creates a channel.
type channel struct {
	Name    string   `json:"name"`
	ID      string   `json:"id"`
	Purpose string   `json:"purpose"`
	Agents  []string `json:"agents"` // the first answers by default
}

var channelName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]*$`)

func (f *factory) startChannel(tx *store.Tx, c marker.Call) error {
	ch := channel{Name: c.Args[0], ID: uuid.NewString(), Purpose: prose.Line(c.Args[2], 300)}
	var faults []string
	if !channelName.MatchString(ch.Name) || len(ch.Name) > 64 {
		faults = append(faults, fmt.Sprintf(
			"%q is no channel name: use up to 64 letters, digits, hyphens and underscores", prose.Line(ch.Name, 70)))
	} else if _, taken := c.Channel(ch.Name); taken {
		faults = append(faults, fmt.Sprintf("#%s exists or was closed: choose a new name", ch.Name))
	}
	for _, handle := range append(strings.Split(c.Args[1], ","), c.Hub()) {
		_, isAgent := c.Agent(handle)
		switch {
		case isAgent && !slices.Contains(ch.Agents, handle):
			ch.Agents = append(ch.Agents, handle)
		case !isAgent && handle != "":
			faults = append(faults, fmt.Sprintf(
				"%q is not an agent that runs: create it first with `!role`", prose.Line(handle, 70)))
		}
	}
	if len(faults) > 0 || len(ch.Agents) == 0 {
		return errors.New(strings.Join(append(faults, "the form is `!channel <name> <agent,agent> <purpose>`"), "; "))
	}
	return start(tx, c, f.channels, "channel "+ch.Name, "new channel #"+ch.Name, ch)
}

func (f *factory) makeChannel(ctx context.Context, _ *jobs.Job, ch *channel) (jobs.Next, error) {
	state := f.landings.Home.State()
	err := config.AddChannel(state.Dir, config.Channel{
		Name: ch.Name, ID: ch.ID, Purpose: prose.Scrub(ch.Purpose, f.landings.Secrets(state)),
		DefaultAgent: ch.Agents[0], Members: ch.Agents,
	})
	if err != nil {
		return jobs.Next{}, err
	}
	if _, loaded := f.landings.Home.Refresh(ctx).ChannelByID(ch.ID); !loaded {
		return jobs.Wait(retryAfter, "The channel is listed, but the settings do not load; `!status` names the problem."), nil
	}
	return f.settle(ctx, fmt.Sprintf("#%s is live, with %s and %s. %s answers there.",
		ch.Name, state.Owner, strings.Join(ch.Agents, ", "), ch.Agents[0]))
}
