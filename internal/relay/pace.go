package relay

import (
	"context"
	"time"

	"golang.org/x/time/rate"
)

// pace holds one key within Buzz's quotas of 50 frames in 5 s and 60 stored
// events a minute. Each burst plus a window's refill stays under its quota.
type pace struct {
	frames, stored *rate.Limiter
}

const frameBurst = 20

func newPace(paced bool) pace {
	if !paced {
		return pace{rate.NewLimiter(rate.Inf, frameBurst), rate.NewLimiter(rate.Inf, 1)}
	}
	return pace{rate.NewLimiter(5, frameBurst), rate.NewLimiter(rate.Every(time.Minute/40), 18)}
}

func (p pace) event(ctx context.Context) error {
	if err := p.stored.Wait(ctx); err != nil {
		return err
	}
	return p.frames.Wait(ctx)
}

// subscription pays for the CLOSE too, so that ending a subscription never waits.
func (p pace) subscription(ctx context.Context) error {
	return p.frames.WaitN(ctx, 2)
}

// spare takes a frame only if that cannot hold up an answer.
func (p pace) spare() bool {
	return p.frames.Tokens() > frameBurst/2 && p.frames.Allow()
}
