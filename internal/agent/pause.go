package agent

import (
	"context"
	"fmt"
	"path"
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
	// noticeableWait is the shortest wait for a provider that pauses the provider, and so tells the owner.
	noticeableWait = 30 * time.Second
	// A request that keeps drawing an internal error may itself be the cause, and
	// must not block its channel for good. Such a request may start maxFaults pauses, which take ten
	// minutes, or only maxFaultsAlone if the provider serves other requests meanwhile.
	maxFaults      = 10
	maxFaultsAlone = 3

	faultEntry = "fault" // in the log: this cause's internal error started a pause
)

// PausedError says that every provider is paused, and which is the first to be
// tried again.
type PausedError struct {
	store.Pause
}

func (e *PausedError) Error() string { return e.Reason }

// Unheard reports whether a channel has yet to be told of this pause, and
// records the channel as told.
func (e *PausedError) Unheard(tx *store.Tx, channel string) bool {
	return tx.Once(pauseTopic(e.Worker, e.Provider), channel)
}

func pauseTopic(worker, provider string) string { return path.Join("pause", worker, provider) }

// pauseOf returns p's trouble on this machine, or the zero Pause. Trouble under other settings
// no longer holds p back.
func (r *Runner) pauseOf(tx *store.Tx, p config.Provider) (store.Pause, error) {
	pauses, err := tx.Pauses(r.Worker)
	i := slices.IndexFunc(pauses, func(pause store.Pause) bool { return pause.Provider == p.Name })
	if i < 0 {
		return store.Pause{}, err
	}
	if pauses[i].Settings != settings(p) {
		return store.Pause{Provider: p.Name}, nil
	}
	return pauses[i], nil
}

// Troubles lists the configured providers whose last call failed on the hub.
func Troubles(tx *store.Tx, cfg *config.Config) ([]store.Pause, error) {
	pauses, err := tx.Pauses("")
	return slices.DeleteFunc(pauses, func(pause store.Pause) bool {
		isListed := slices.ContainsFunc(cfg.Providers, func(p config.Provider) bool { return p.Name == pause.Provider })
		return len(cfg.Providers) > 0 && !isListed
	}), err
}

// pause records a provider's trouble and announces it, once, at o. It returns a
// *PausedError, or trouble itself when the request should be given up.
func (r *Runner) pause(
	ctx context.Context, o store.Origin, p config.Provider, trouble *model.UnavailableError, hasNext bool,
) error {
	var verdict error
	err := r.store.Update(ctx, func(tx *store.Tx) error {
		pause, err := r.pauseOf(tx, p)
		if err != nil {
			return err
		}
		if pause.Strikes == 0 {
			tx.Forget(pauseTopic(r.Worker, p.Name))
		}
		faulty := trouble.Trouble == model.Faulty
		if !pause.Until.After(tx.Now) { // calls that fail together count once
			if faulty {
				actor := path.Join(r.Worker, p.Name) // each machine judges by the faults that it has seen itself
				if own, err := ownFault(tx, o, actor, pause.Provider == ""); own || err != nil {
					verdict = trouble
					return err
				}
				tx.Log(store.Entry{
					Stream: o.Stream(), Kind: faultEntry, Actor: actor, Cause: o.Cause(), Text: "an internal error",
				})
			}
			pause.Strikes++
			pause.Until = tx.Now.Add(min(firstPause<<min(pause.Strikes-1, 16), longestPause))
		}
		reason := strings.TrimSuffix(trouble.Reason, ".")
		pause.Worker, pause.Provider, pause.Settings = r.Worker, p.Name, settings(p)
		pause.Stalls = !hasNext
		name := p.Name
		if r.Worker != "" {
			name += " on " + r.Worker
		}
		pause.Reason = fmt.Sprintf("Provider %s is paused, and is tried again now and then: %s.", name, reason)
		if trouble.Until.After(pause.Until) {
			pause.Until = trouble.Until
			until := pause.Until.Local().Format("2 Jan 15:04:05 MST")
			pause.Reason = fmt.Sprintf("Provider %s is paused until %s: %s.", name, until, reason)
		}
		tx.SavePause(pause)
		paused := &PausedError{pause}
		if faulty { // this request retries last, so that others can show that the provider works
			paused.Until = paused.Until.Add(time.Second)
		}
		verdict = paused

		if tx.Once(pauseTopic(r.Worker, p.Name), fmt.Sprint("trouble/", trouble.Trouble)) {
			consequence := " Nothing is lost: messages and sessions wait until it is back."
			switch {
			case hasNext:
				consequence = " The next provider takes over."
			case r.Worker != "":
				consequence = " Sessions that wait there move to another worker or the hub."
			case faulty:
				consequence = " Messages and sessions wait until it is back. " +
					"A message or session is given up only if it keeps causing this error."
			}
			paused.Unheard(tx, o.Channel)
			tx.Log(store.Entry{Stream: store.HubStream, Kind: "paused", Actor: p.Name, Cause: o.Cause(), Text: pause.Reason})
			tx.Post(store.Post{Origin: o, Type: store.Notice, Ring: true, Text: pause.Reason + consequence})
		}
		return nil
	})
	if err != nil {
		return err
	}
	return verdict
}

// ownFault reports whether o's request looks like the cause of its internal
// errors. The provider is well if its last call succeeded.
func ownFault(tx *store.Tx, o store.Origin, actor string, well bool) (bool, error) {
	entries, err := tx.Entries(o.Cause())
	faults, inARow := 0, 0
	for _, e := range entries {
		switch {
		case e.Kind == faultEntry && e.Actor == actor:
			faults, inARow = faults+1, inARow+1
		case e.Kind == "spend": // the request has been served since
			inARow = 0
		}
	}
	return faults >= maxFaults || well && inARow >= maxFaultsAlone, err
}

func (r *Runner) endPause(tx *store.Tx, p config.Provider) {
	tx.EndPause(r.Worker, p.Name)
	tx.Forget(pauseTopic(r.Worker, p.Name))
}
