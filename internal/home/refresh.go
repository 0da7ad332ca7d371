package home

import (
	"context"
	"reflect"
	"sync"
	"time"
)

const (
	// A file counts as written once it has been left alone for settleTime. A file that
	// looks broken, emptied or removed may be in the middle of a slow save, and gets doubtTime.
	settleTime = 100 * time.Millisecond
	doubtTime  = 600 * time.Millisecond
	// Files that keep changing hold up a caller no longer than this.
	refreshTimeout = 2 * time.Second

	refreshEvery = time.Second
	fetchEvery   = time.Minute
)

// Refresh returns the State that the files now describe. If nothing has changed, it
// costs one stat for each file, and the result is the same pointer as before.
func (h *Home) Refresh(ctx context.Context) *State {
	if s := h.current.Load(); h.fresh(s) {
		return s.state
	}
	ctx, cancel := context.WithTimeout(ctx, refreshTimeout)
	defer cancel()
	select {
	case h.loading <- struct{}{}:
		defer func() { <-h.loading }()
	case <-ctx.Done():
		return h.State()
	}
	last := h.current.Load()
	if h.fresh(last) {
		return last.state
	}
	next := h.loadSettled(ctx, last)
	if next == nil {
		return last.state
	}
	next = h.withNewcomers(next)
	h.publish(last, next)
	return next.state
}

// Fetch is Refresh, after a fetch of a handbook that is a repository.
func (h *Home) Fetch(ctx context.Context) *State {
	h.fetch(ctx, h.State().Config)
	return h.Refresh(ctx)
}

func (h *Home) fresh(s *snapshot) bool {
	return s.checkout == h.checkout.Load() && s.stamps.current()
}

// loadSettled loads until the files that it read stay as they were for a while.
// It returns nil if ctx ends first.
func (h *Home) loadSettled(ctx context.Context, last *snapshot) *snapshot {
	for {
		next := h.load(last)
		wait := settleTime
		if next.worseThan(last) {
			wait = doubtTime
		}
		for next.stamps.current() {
			if wait <= 0 {
				return next
			}
			if !sleep(ctx, settleTime) {
				return nil
			}
			wait -= settleTime
		}
		if ctx.Err() != nil {
			return nil
		}
	}
}

func (h *Home) publish(last, next *snapshot) {
	if reflect.DeepEqual(last.state, next.state) {
		next.state = last.state // an editor's scratch file, or a save with no change
	}
	h.current.Store(next)
	if next.state != last.state {
		select {
		case h.news <- struct{}{}:
		default:
		}
	}
}

// Watch refreshes every second, and fetches a handbook that is a repository
// every minute, until ctx ends. It calls changed with each new State, whoever
// loaded it, one call at a time. Of the States that arrive during a call, only the
// newest is passed on. A Home has one watcher.
func (h *Home) Watch(ctx context.Context, changed func(*State)) {
	var wg sync.WaitGroup
	defer wg.Wait()
	wg.Go(func() {
		for sleep(ctx, refreshEvery) {
			h.Refresh(ctx)
		}
	})
	// A slow fetch must not hold up edits to the other files.
	wg.Go(func() {
		fetched := time.Now()
		for sleep(ctx, refreshEvery) {
			cfg := h.State().Config
			if time.Since(fetched) >= fetchEvery || !h.checkout.Load().of(cfg.Repos[cfg.Handbook]) {
				h.Fetch(ctx)
				fetched = time.Now()
			}
		}
	})
	var told *State
	for {
		select {
		case <-ctx.Done():
			return
		case <-h.news:
			if s := h.State(); s != told {
				told = s
				changed(s)
			}
		}
	}
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
