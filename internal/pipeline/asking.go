package pipeline

import (
	"context"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Amended notes that caller's words have changed a session's task; how is "steered it" or
// the like. A build that an agent has amended is no longer what the owner asked for, so
// it must ask before it merges, unless the agent may dispatch there anyway.
func (c *Conductor) Amended(tx *store.Tx, caller marker.Caller, s store.Session, how string) error {
	b, isBuild, err := c.builds.State(s)
	if err == nil && isBuild && caller.IsAgent() && !caller.Repos[b.Repo].AllowsDispatch() {
		tx.MustAsk(s, caller.Actor, caller.Actor+" "+how)
	}
	return err
}

// withStoredReasons adds to why, which may be empty, the stored reasons to ask before a merge.
func (s *step) withStoredReasons(ctx context.Context, why string) (string, error) {
	var reasons []string
	err := s.job.View(ctx, func(tx *store.Tx) (err error) {
		reasons, err = tx.ReasonsToAsk(s.job.Work)
		return err
	})
	if why != "" {
		reasons = append(reasons, why)
	}
	return strings.Join(reasons, ", and "), err
}
