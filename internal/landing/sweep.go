package landing

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/store"
)

// keepFor is how long the worktree of unfinished work stays for a look by hand.
// Its branch stays for as long as it holds anything that was not pushed.
const keepFor = 7 * 24 * time.Hour

// Sweep removes old worktrees, now and each hour, until ctx ends.
func (d *Dock) Sweep(ctx context.Context, st *store.Store) {
	for tick := time.Tick(time.Hour); ; {
		inUse := func(dir string) bool {
			open, err := store.Get(ctx, st, (*store.Tx).OpenSessions)
			return err != nil || slices.ContainsFunc(open, func(s store.Session) bool {
				id, _, _ := strings.Cut(filepath.Base(dir), ".") // a build has several
				return s.Work == id || s.ID == id
			})
		}
		if err := d.Forges.Mirrors.Sweep(ctx, filepath.Join(d.Home.State().Dir, "work"), keepFor, inUse); err != nil && ctx.Err() == nil {
			d.Log.Warn("some old worktrees stay", "err", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}
