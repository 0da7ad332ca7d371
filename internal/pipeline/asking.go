package pipeline

import (
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Amended notes that caller's words have changed a session's task; how is "steered it" or the like. The build is then
// no longer what the owner asked for or approved, so it must ask before it merges. It need not ask if the words came
// from the owner, or from an agent that may dispatch builds in that repository anyway.
func (c *Conductor) Amended(tx *store.Tx, caller marker.Caller, s store.Session, how string) error {
	b, isBuild, err := c.builds.State(s)
	if err != nil || !isBuild {
		return err
	}
	byAgent := caller.IsAgent() && !caller.Repos[b.Repo].AllowsDispatch()
	byGuest := !caller.IsAgent() && caller.Actor != caller.Owner && b.Owners
	if byAgent || byGuest {
		tx.MustAsk(s, caller.Actor, caller.Actor+" "+how)
	}
	return nil
}
