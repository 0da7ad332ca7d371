package relay

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// pace holds one key within Buzz's quotas of 50 frames in 5 s and 60 stored events a minute.
type pace struct {
	frames *frameWindow
	stored *rate.Limiter // its burst and a minute's refill together stay under the quota
}

func newPace(paced bool) pace {
	if !paced {
		return pace{&frameWindow{}, rate.NewLimiter(rate.Inf, 1)}
	}
	return pace{&frameWindow{span: 5500 * time.Millisecond}, rate.NewLimiter(rate.Every(time.Minute/40), 18)}
}

func (p pace) event(ctx context.Context) error {
	if err := p.stored.Wait(ctx); err != nil {
		return err
	}
	return p.frames.wait(ctx, 1)
}

// subscription pays for the CLOSE too, so that ending a subscription never waits.
func (p pace) subscription(ctx context.Context) error { return p.frames.wait(ctx, 2) }

// spare takes a frame only if that cannot hold up an answer.
func (p pace) spare() bool {
	w := p.frames
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Since(w.sent[framesPerSpan/2]) < w.span {
		return false
	}
	w.book(1)
	return true
}

const framesPerSpan = 40

// frameWindow allows framesPerSpan frames in any span of time. They may all go at once, as catching up after a
// start needs; a token bucket would have to keep half of them for its refill.
type frameWindow struct {
	span time.Duration // zero for no limit
	mu   sync.Mutex
	sent [framesPerSpan]time.Time // when the latest frames went or will go, oldest first
}

// book returns when n more frames may go. The caller holds mu.
func (w *frameWindow) book(n int) time.Time {
	at := time.Now()
	if free := w.sent[n-1].Add(w.span); free.After(at) {
		at = free
	}
	copy(w.sent[:], append(w.sent[n:], slices.Repeat([]time.Time{at}, n)...))
	return at
}

func (w *frameWindow) wait(ctx context.Context, n int) error {
	w.mu.Lock()
	delay := time.Until(w.book(n))
	w.mu.Unlock()
	if delay <= 0 {
		return ctx.Err()
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(delay):
		return nil
	}
}
