package agent

import (
	"cmp"
	"context"
	"sync"
	"time"
)

// clock ends a run that takes too long. The time that the run waits for its provider does not count.
type clock struct {
	mu       sync.Mutex
	deadline time.Time
	alarm    *time.Timer
}

// startClock returns a context that ends with overdue after limit, and the function that frees it.
// With no limit, only ctx ends the run.
func startClock(ctx context.Context, limit time.Duration, overdue error) (context.Context, *clock, func()) {
	limit = cmp.Or(limit, 365*24*time.Hour)
	ctx, cancel := context.WithCancelCause(ctx)
	c := &clock{deadline: time.Now().Add(limit), alarm: time.AfterFunc(limit, func() { cancel(overdue) })}
	return ctx, c, func() {
		c.alarm.Stop()
		cancel(nil)
	}
}

func (c *clock) extend(by time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.deadline = c.deadline.Add(by)
	c.alarm.Reset(time.Until(c.deadline))
}
