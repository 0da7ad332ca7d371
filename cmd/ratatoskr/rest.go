package main

import (
	"context"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/store"
)

// rest gives memory back each time the hub falls idle, which is most of its life.
func rest(ctx context.Context, st *store.Store) {
	var seen, rested int64
	for tick := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		commits := st.Commits()
		if commits == seen && commits != rested {
			runtime.GC() // pooled buffers go only in a second collection
			debug.FreeOSMemory()
			unmapProgram()
			rested = commits
		}
		seen = commits
	}
}
