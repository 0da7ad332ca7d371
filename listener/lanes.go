package listener

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

// idle is what a lane's step returns when its queue is empty.
const idle time.Duration = -1

// lanes works off a queue for each channel: in order within a channel, and in
// parallel across channels.
type lanes struct {
	ctx context.Context
	wg  *sync.WaitGroup
	log *slog.Logger
	// step does the next piece of work and returns how long to wait before the
	// one after it. A kick ends any wait.
	step func(ctx context.Context, channel string) (time.Duration, error)

	mu    sync.Mutex
	kicks map[string]chan struct{}
}

func newLanes(
	ctx context.Context, wg *sync.WaitGroup, log *slog.Logger, step func(context.Context, string) (time.Duration, error),
) *lanes {
	return &lanes{ctx: ctx, wg: wg, log: log, step: step, kicks: map[string]chan struct{}{}}
}

// kick says that a channel may have work.
func (l *lanes) kick(channel string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	kicked, ok := l.kicks[channel]
	if ok {
		signal(kicked)
		return
	}
	kicked = make(chan struct{}, 1)
	l.kicks[channel] = kicked
	l.wg.Go(func() { l.run(channel, kicked) })
}

// hurry ends a channel's wait, if it has ever had work.
func (l *lanes) hurry(channel string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	signal(l.kicks[channel])
}

// signal never waits. On a nil channel it does nothing.
func signal(to chan<- struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

func (l *lanes) run(channel string, kicked <-chan struct{}) {
	failures := 0
	for l.ctx.Err() == nil {
		wait, err := l.step(l.ctx, channel)
		if err == nil {
			failures = 0
		} else if l.ctx.Err() == nil {
			if failures == 0 {
				l.log.Warn("work is held up, and will be tried again", "channel", channel, "err", err)
			}
			wait = retryAfter << min(failures, 5)
			failures++
		}
		var over <-chan time.Time
		switch wait {
		case 0:
			continue
		case idle:
		default:
			over = time.After(wait)
		}
		select {
		case <-l.ctx.Done():
		case <-kicked:
		case <-over:
		}
	}
}
