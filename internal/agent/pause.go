package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent/model"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

const (
	// With no stated reset, a pause doubles from the first to the longest.
	firstPause   = 2 * time.Second
	longestPause = 2 * time.Minute
	// A request that only ever draws an internal error may itself be the cause,
	// and must not block its channel for good.
	maxFaults = 3
)

// PausedError says that every provider is paused, and which is the first to be
// tried again.
type PausedError struct {
	store.Pause
}

func (e *PausedError) Error() string { return e.Reason }

// Unheard reports whether a channel has yet to be told of this pause, and
// records that it now is.
func (e *PausedError) Unheard(tx *store.Tx, channel string) bool {
	return tx.Once(pauseTopic(e.Provider), channel)
}

func pauseTopic(provider string) string { return "pause/" + provider }

// pauseOf returns p's trouble, or the zero Pause. Trouble under other settings
// no longer holds it back.
func pauseOf(tx *store.Tx, p config.Provider) (store.Pause, error) {
	pauses, err := tx.Pauses()
	i := slices.IndexFunc(pauses, func(pause store.Pause) bool { return pause.Provider == p.Name })
	if i < 0 {
		return store.Pause{}, err
	}
	if pauses[i].Settings != settings(p) {
		return store.Pause{Provider: p.Name}, nil
	}
	return pauses[i], nil
}

// Troubles lists the configured providers whose last call failed.
func Troubles(tx *store.Tx, cfg *config.Config) ([]store.Pause, error) {
	pauses, err := tx.Pauses()
	return slices.DeleteFunc(pauses, func(pause store.Pause) bool {
		return len(cfg.Providers) > 0 && !slices.ContainsFunc(cfg.Providers, func(p config.Provider) bool { return p.Name == pause.Provider })
	}), err
}

// pause records a provider's trouble and announces it, once, at o. It returns a
// *PausedError, or trouble itself when the request should be given up.
func (r *Runner) pause(ctx context.Context, o store.Origin, p config.Provider, trouble *model.UnavailableError, hasNext bool) error {
	var verdict error
	err := r.store.Update(ctx, func(tx *store.Tx) error {
		pause, err := pauseOf(tx, p)
		if err != nil {
			return err
		}
		if pause.Strikes == 0 {
			tx.Forget(pauseTopic(p.Name))
		}
		if !pause.Until.After(tx.Now) { // calls that fail together count once
			pause.Strikes++
			pause.Until = tx.Now.Add(min(firstPause<<min(pause.Strikes-1, 16), longestPause))
		}
		if trouble.Trouble == model.Faulty && pause.Strikes > maxFaults && !hasNext {
			endPause(tx, p)
			verdict = trouble
			return nil
		}
		reason := strings.TrimSuffix(trouble.Reason, ".")
		pause.Provider, pause.Settings = p.Name, settings(p)
		pause.Reason = fmt.Sprintf("Provider %s is paused, and is tried again now and then: %s.", p.Name, reason)
		if trouble.Until.After(pause.Until) {
			pause.Until = trouble.Until
			pause.Reason = fmt.Sprintf("Provider %s is paused until %s: %s.", p.Name, pause.Until.Local().Format("2 Jan 15:04:05 MST"), reason)
		}
		tx.SavePause(pause)
		paused := &PausedError{pause}
		verdict = paused

		if tx.Once(pauseTopic(p.Name), fmt.Sprint("trouble/", trouble.Trouble)) {
			sequel := " Nothing is lost: messages and sessions wait until it is back."
			if hasNext {
				sequel = " The next provider takes over."
			}
			paused.Unheard(tx, o.Channel)
			tx.Log(store.Entry{Stream: store.HubStream, Kind: "paused", Actor: p.Name, Cause: o.Cause(), Text: pause.Reason})
			tx.Post(store.Post{Origin: o, Type: store.Notice, Ring: true, Text: pause.Reason + sequel})
		}
		return nil
	})
	if err != nil {
		return err
	}
	return verdict
}

func endPause(tx *store.Tx, p config.Provider) {
	tx.EndPause(p.Name)
	tx.Forget(pauseTopic(p.Name))
}
