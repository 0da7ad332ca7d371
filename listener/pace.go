package listener

import (
	"slices"
	"sync"
	"time"
)

// pace holds turns to concurrent_turns and turns_per_minute. The limits are
// arguments, because an edit changes them.
type pace struct {
	mu      sync.Mutex
	freed   sync.Cond
	running int
	recent  map[string][]time.Time // each person's turns of the last minute
}

func newPace() *pace {
	p := &pace{recent: map[string][]time.Time{}}
	p.freed.L = &p.mu
	return p
}

// enter waits until fewer than limit turns run, and counts one more turn as running until leave is called.
func (p *pace) enter(limit int) (leave func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.running >= limit {
		p.freed.Wait()
	}
	p.running++
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.running--
		p.freed.Broadcast()
	}
}

// take counts a turn for person, unless the last minute has had limit of them.
// A turn that never reached a model is given back.
func (p *pace) take(person string, limit int) (giveBack func(), ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	recent := p.recent[person]
	for len(recent) > 0 && now.Sub(recent[0]) >= time.Minute {
		recent = recent[1:]
	}
	if len(recent) >= limit {
		return nil, false
	}
	p.recent[person] = append(recent, now)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.recent[person] = slices.DeleteFunc(p.recent[person], now.Equal)
	}, true
}
