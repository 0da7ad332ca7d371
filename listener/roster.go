package listener

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/relay"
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

// forget drops a channel's roster, so that the relay is asked for the members again.
func (rs *rosters) forget(channel string) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	delete(rs.all, channel)
}

// enrol makes sure that a channel exists on the relay with keys among its
// members. A relay that says no is not asked again.
func (l *Listener) enrol(ctx context.Context, state *home.State, id string, keys ...string) error {
	channel, ok := state.ChannelByID(id)
	if !ok || channel.Archived {
		return nil
	}
	owner, client := orchestrator(state), l.parts.Relay
	r := l.rosters.of(id)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.members == nil {
		// Adding someone who is a member already could take their role away.
		members, err := l.ensureChannel(ctx, owner, channel)
		if err != nil {
			return err
		}
		r.members = append([]string{owner.Key.Public()}, members...)
	}
	for _, key := range keys {
		if slices.Contains(r.members, key) {
			continue
		}
		if err := l.ignoreRejection(channel, client.AddMember(ctx, owner, id, key)); err != nil {
			return err
		}
		r.members = append(r.members, key)
	}
	return nil
}

// ensureChannel creates a channel that the relay does not show, and returns the members of a channel
// that it does show. A channel that the hub has created is made private.
func (l *Listener) ensureChannel(ctx context.Context, owner relay.Identity, channel config.Channel) ([]string, error) {
	client := l.parts.Relay
	found, err := client.Describe(ctx, owner, channel.ID)
	missing := isRejected(err) || err == nil && len(found.Members) == 0
	if missing {
		err = client.CreateChannel(ctx, owner, channel.ID, channel.Name, channel.Purpose)
	}
	if missing && err == nil {
		found, err = client.Describe(ctx, owner, channel.ID)
		if isRejected(err) {
			err = nil // the relay need not describe a channel to make it private
		}
	}
	if err == nil && (found.Privacy == relay.Open || found.Privacy == relay.Unstated && missing) {
		err = client.Seclude(ctx, owner, channel.ID, channel.Name, channel.Purpose, missing)
	}
	return found.Members, l.ignoreRejection(channel, err)
}

// SyncChannel brings a channel on the relay in line with the settings: its standing
// members are in, retired agents are out, and a closed channel is archived. An error
// is worth another try.
func (l *Listener) SyncChannel(ctx context.Context, id string) error {
	state := l.parts.Home.State()
	channel, _ := state.ChannelByID(id)
	if channel.Archived {
		return l.ignoreRejection(channel, l.parts.Relay.ArchiveChannel(ctx, orchestrator(state), id))
	}
	if err := l.enrol(ctx, state, id, state.Members(id)...); err != nil {
		return err
	}
	r := l.rosters.of(id)
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, key := range slices.Clone(r.members) {
		if identity, _ := state.Author(key); identity.Role != config.ChatAgent || identity.Active {
			continue
		}
		if err := l.ignoreRejection(channel, l.parts.Relay.RemoveMember(ctx, orchestrator(state), id, key)); err != nil {
			return err
		}
		r.members = slices.DeleteFunc(r.members, func(member string) bool { return member == key })
	}
	return nil
}

// ignoreRejection logs a relay's refusal and drops the error: the relay may have no groups, or
// an admin of its own. If a post then fails, that failure is reported.
func (l *Listener) ignoreRejection(channel config.Channel, err error) error {
	if isRejected(err) {
		l.parts.Log.Warn("the relay refused to set up a channel", "channel", channel.Name, "err", err)
		return nil
	}
	return err
}

// Furnish is the earlier name of SyncChannel.
//
// Deprecated: Use [Listener.SyncChannel].
func (l *Listener) Furnish(ctx context.Context, id string) error { return l.SyncChannel(ctx, id) }

// keepSyncing repeats SyncChannel until the relay answers.
func (l *Listener) keepSyncing(ctx context.Context, id string) {
	for first := true; ; first = false {
		err := l.SyncChannel(ctx, id)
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

// publishProfiles publishes a profile for each of the hub's keys that has no name on the relay. It is
// best effort, and tried once in a run: some relays take no profiles.
func (l *Listener) publishProfiles(ctx context.Context, state *home.State) {
	about := map[string]string{state.Orchestrator(): "Ratatoskr's own voice: receipts, refusals and notices."}
	for _, agent := range state.Fleet() {
		about[agent.Handle] = agent.Mandate
	}
	for handle, text := range about {
		signer, _ := state.Signer(handle)
		if _, tried := l.profileTried.LoadOrStore(signer.Key.Public(), true); tried {
			continue
		}
		if err := l.parts.Relay.SetProfile(ctx, signer, handle, text); err != nil {
			l.parts.Log.Debug("no profile", "identity", handle, "err", err)
		}
	}
}
