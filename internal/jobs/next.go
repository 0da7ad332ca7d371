package jobs

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Next is what a step wants to happen after it.
type Next struct {
	state   store.State
	text    string
	gist    string
	after   time.Duration
	quiet   bool
	effects []func(*store.Tx, store.Session) error
}

// Done ends the session well, with text as its result.
func Done(text string) Next { return Next{state: store.Done, text: text} }

// Stopped ends the session unfinished, through nobody's fault.
func Stopped(text string) Next { return Next{state: store.Stopped, text: text} }

// Failed turns a step's error into a Next, so that the step can add effects to it. A full disk
// or a lost database is no fault of the work, so it gives a wait instead of a failure.
func (j *Job) Failed(err error) Next {
	if errors.Is(err, syscall.ENOSPC) || store.IsFull(err) {
		return Wait(time.Minute, "The disk is full; it goes on by itself once there is room.")
	}
	if errors.Is(err, store.ErrUnreachable) {
		return Poll(2*time.Second, "The database could not be reached; it goes on by itself.")
	}
	return Next{state: store.Failed, text: fmt.Sprintf("Failed (%s): %s", j.Title, prose.Sentence(err.Error()))}
}

// WithGist keeps an outcome's text for people: a model that reads the chat gets gist.
func (n Next) WithGist(gist string) Next {
	n.gist = gist
	return n
}

// Again saves the state and runs the step again at once.
func Again() Next { return Next{state: store.Running} }

// Wait runs the step again after d, or sooner when the settings change or the
// session is nudged. The reason is posted unless the last wait had the same reason.
func Wait(d time.Duration, reason string) Next {
	return Next{state: store.Waiting, text: reason, after: max(d, 0)}
}

// Poll is a routine Wait: only the status shows its reason.
func Poll(d time.Duration, reason string) Next {
	next := Wait(d, reason)
	next.quiet = true
	return next
}

// Waits reports whether n is a Wait or a Poll.
func (n Next) Waits() bool { return n.state == store.Waiting }

// Ends reports whether n is an outcome.
func (n Next) Ends() bool { return n.state.Ended() }

// Text is the result of an outcome, or the reason for a wait.
func (n Next) Text() string { return n.text }

// Within shortens a wait to d at most.
func (n Next) Within(d time.Duration) Next {
	n.after = min(n.after, d)
	return n
}

func (n Next) with(effect func(*store.Tx, store.Session) error) Next {
	n.effects = append(slices.Clip(n.effects), effect)
	return n
}

// Then adds an effect to the transaction that records n, so that it happens once.
// When a stop overtakes the step, n and its effects are dropped: see Job.Write.
func (n Next) Then(effect func(*store.Tx) error) Next {
	return n.with(func(tx *store.Tx, _ store.Session) error { return effect(tx) })
}

// Waking gives an agent a turn when n is recorded, if there is an agent and a chat.
// A step of a plan wakes nobody: the plan's summary does.
func (n Next) Waking(t store.Turn) Next {
	return n.with(func(tx *store.Tx, s store.Session) error {
		if t.Agent == "" || s.Origin.AtTerminal() || s.Origin.InPlan() {
			return nil
		}
		t.Kind = store.Woken
		err := tx.QueueTurns(s.Origin, t)
		if errors.Is(err, store.ErrTooManyTurns) {
			text := fmt.Sprintf("%s is not woken, because %v. Send a new message to continue.", t.Agent, err)
			tx.Post(store.Post{Origin: s.Origin, Type: store.Notice, Text: text})
			return nil
		}
		return err
	})
}

func stopped(s store.Session) Next {
	return Stopped(fmt.Sprintf("Stopped by %s: %s", s.Note, s.Title))
}
