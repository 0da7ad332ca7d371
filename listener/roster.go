package listener

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/relay"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// roster is who the hub knows to be in a channel on the relay.
type roster struct {
	mu      sync.Mutex
	members []string // nil until the relay has been asked
}

type rosters struct {
	mu  sync.Mutex
	all map[string]*roster
}

func (rs *rosters) of(channel string) *roster {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if rs.all == nil {
		rs.all = map[string]*roster{}
	}
	if rs.all[channel] == nil {
		rs.all[channel] = &roster{}
	}
	return rs.all[channel]
}

// forget has the relay asked again.
func (rs *rosters) forget(channel string) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	delete(rs.all, channel)
}

// enrol makes sure that a channel exists on the relay with keys among its
// members. A relay that says no is not asked again: it may have no groups, or
// an admin of its own, and a post that then fails says so.
func (l *Listener) enrol(ctx context.Context, state *home.State, id string, keys ...string) error {
	channel, ok := state.ChannelByID(id)
	if !ok || channel.Archived {
		return nil
	}
	owner, client := orchestrator(state), l.parts.Relay
	tolerate := func(err error) error {
		if _, refused := errors.AsType[*relay.RejectedError](err); refused {
			l.parts.Log.Warn("the relay refused to set up a channel", "channel", channel.Name, "err", err)
			return nil
		}
		return err
	}
	r := l.rosters.of(id)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.members == nil {
		// Adding someone who is a member already could take their role away.
		members, err := client.Members(ctx, owner, id)
		if _, refused := errors.AsType[*relay.RejectedError](err); refused || err == nil && len(members) == 0 {
			err = tolerate(client.CreateChannel(ctx, owner, id, channel.Name, channel.Purpose))
		}
		if err != nil {
			return err
		}
		r.members = append(members, owner.Key.Public())
	}
	for _, key := range keys {
		if slices.Contains(r.members, key) {
			continue
		}
		if err := tolerate(client.AddMember(ctx, owner, id, key)); err != nil {
			return err
		}
		r.members = append(r.members, key)
	}
	return nil
}

// furnish enrols a channel's standing members, and tries until the relay answers.
func (l *Listener) furnish(ctx context.Context, id string) {
	for first := true; ; first = false {
		state := l.parts.Home.State()
		err := l.enrol(ctx, state, id, standingMembers(state, id)...)
		if err == nil || ctx.Err() != nil {
			return
		}
		if first {
			l.parts.Log.Warn("cannot set up a channel yet; trying again", "channel", id, "err", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(retryAfter):
		}
	}
}

// standingMembers returns the keys of the owner and the channel's agents. On the
// embedded relay it adds the other people and programs, who have no other way
// in; an outside relay has its own admin to decide where they belong.
func standingMembers(state *home.State, id string) []string {
	channel, _ := state.ChannelByID(id)
	var keys []string
	for _, identity := range state.Identities {
		agent, isAgent := state.Agent(identity.Handle)
		guest := identity.Role == config.Person || identity.Role == config.Program
		switch {
		case !identity.Active:
		case identity.Handle == state.Owner, guest && state.Relay == "":
			keys = append(keys, identity.Keys...)
		case isAgent && (agent.Handle == channel.DefaultAgent || slices.Contains(agent.Channels, channel.Name)):
			keys = append(keys, identity.Keys[0])
		}
	}
	return keys
}

// introduce gives each of the hub's keys a name on the relay, once. It is best
// effort: some relays take no profiles.
func (l *Listener) introduce(ctx context.Context, state *home.State) {
	about := map[string]string{state.Orchestrator(): "Ratatoskr's own voice: receipts, refusals and notices."}
	for _, agent := range state.Fleet() {
		about[agent.Handle] = agent.Mandate
	}
	for handle, text := range about {
		signer, _ := state.Signer(handle)
		topic, what := "profile", state.Relay+" "+signer.Key.Public()
		done, err := store.Get(ctx, l.parts.Store, func(tx *store.Tx) (bool, error) { return tx.Said(topic, what) })
		if err == nil && !done {
			if err = l.parts.Relay.SetProfile(ctx, signer, handle, text); err == nil {
				err = l.parts.Store.Update(ctx, func(tx *store.Tx) error {
					tx.Once(topic, what)
					return nil
				})
			}
		}
		if err != nil {
			l.parts.Log.Debug("no profile", "identity", handle, "err", err)
		}
	}
}
