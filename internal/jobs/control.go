package jobs

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Start adds a session with the Subject, Title, Origin, Voice, Slot and Portable of s. The new
// session is Running, or Queued when it needs a slot and none is free.
func (k Kind[S]) Start(tx *store.Tx, actor string, s store.Session, state S) (store.Session, error) {
	data, err := json.Marshal(state)
	if err != nil {
		return s, err
	}
	s.Kind, s.Data = k.name, string(data)
	return k.runner.start(tx, actor, s)
}

// StartedToday lists today's sessions of this kind.
func (k Kind[S]) StartedToday(tx *store.Tx) ([]store.Session, error) { return tx.StartedToday(k.name) }

// Is reports whether a session is of this kind.
func (k Kind[S]) Is(s store.Session) bool { return s.Kind == k.name }

// State returns a session's own state, if it is of this kind.
func (k Kind[S]) State(s store.Session) (state S, ok bool, err error) {
	if !k.Is(s) {
		return state, false, nil
	}
	return state, true, json.Unmarshal([]byte(s.Data), &state)
}

// Resume is Runner.Resume with the session's state replaced. The new session keeps the cause of s.
func (k Kind[S]) Resume(tx *store.Tx, actor string, s store.Session, state S) (store.Session, error) {
	data, err := json.Marshal(state)
	if err != nil {
		return s, err
	}
	s.Data = string(data)
	return k.runner.Resume(tx, actor, s.Origin, s)
}

// Resume goes on with unfinished work, at its last step, because of the message
// at. The work gets a new session, so that each session has one outcome. The new session posts where the message
// was written, except that work from the chat stays in the chat when a terminal resumes it.
func (r *Runner) Resume(tx *store.Tx, actor string, at store.Origin, s store.Session) (store.Session, error) {
	if !tx.Once(resumed, s.ID) {
		return s, fmt.Errorf("session %s was resumed before; `!why %[1]s` tells how that went", s.ID)
	}
	if at.Cause() != s.Origin.Cause() {
		tx.Log(store.Entry{Stream: s.Stream(), Kind: store.Joined, Actor: actor, Cause: s.Origin.Cause(), Text: at.Cause()})
		s.Origin.Causes = append(s.Origin.Causes, at.Cause())
	}
	if !at.AtTerminal() {
		s.Origin.Channel, s.Origin.Thread = at.Channel, at.Thread
	}
	if settle := r.beforeResume[s.Kind]; settle != nil {
		if err := settle(tx, s); err != nil {
			return s, err
		}
	}
	s.Note, s.Nudged = "", false
	s, err := r.start(tx, actor, s)
	if err != nil {
		return s, err
	}
	return s, r.tellPlan(tx, s)
}

// WatchSteps registers changed, which is called in the same transaction for each session of a
// plan's step that is resumed, begins to wait for something else, or ends.
func (r *Runner) WatchSteps(changed func(*store.Tx, store.Session) error) { r.stepChanged = changed }

func (r *Runner) tellPlan(tx *store.Tx, s store.Session) error {
	if !s.Origin.InPlan() || r.stepChanged == nil {
		return nil
	}
	return r.stepChanged(tx, s)
}

// BeforeResume registers settle, which is called for each session of this kind that is resumed, in
// the same transaction.
func (k Kind[S]) BeforeResume(settle func(*store.Tx, store.Session) error) {
	k.runner.beforeResume[k.name] = settle
}

// Withdraw ends a session at once, as stopped, and voids its requests. It is for a
// session that only waits: a step that is running can write nothing more, but is
// not waited for.
func Withdraw(tx *store.Tx, s store.Session, text string) error {
	s.Epoch++
	return end(tx, s, Stopped(text))
}

const resumed = "resumed"

// WasResumed reports whether another session has taken up the work of the session id.
func WasResumed(tx *store.Tx, id string) (bool, error) { return tx.WasSaid(resumed, id) }

func (r *Runner) start(tx *store.Tx, actor string, s store.Session) (store.Session, error) {
	open, err := tx.OpenSessions()
	if err != nil {
		return s, err
	}
	i := slices.IndexFunc(open, func(o store.Session) bool { return o.Subject == s.Subject })
	if i >= 0 && s.Subject != "" {
		return s, fmt.Errorf("session %s (%s) is already working on that; wait for its result, or `%s %[1]s`",
			open[i].ID, open[i].Title, command(open[i], "stop"))
	}
	if s.ID, err = newID(tx); err != nil {
		return s, err
	}
	s.Work, s.Created, s.State = cmp.Or(s.Work, s.ID), tx.Now, store.Queued
	tx.SaveSession(s)
	tx.Log(store.Entry{Stream: s.Stream(), Kind: "started", Actor: actor, Cause: s.Origin.Cause(), Text: s.Title})
	if err := r.admit(tx); err != nil {
		return s, err
	}
	return tx.Session(s.ID)
}

func newID(tx *store.Tx) (string, error) {
	for {
		var b [4]byte
		rand.Read(b[:])
		id := hex.EncodeToString(b[:])
		if _, err := tx.Session(id); errors.Is(err, store.ErrNotFound) {
			return id, nil
		} else if err != nil {
			return "", err
		}
	}
}

// Stop ends a session at the request of by. A running session posts its result once its
// step, with all of the step's processes, has really ended.
func (r *Runner) Stop(tx *store.Tx, s store.Session, by string) error {
	s.Note = by
	hasStep := r.cancelJobs(tx, s)
	if s.State == store.Running || s.State == store.Stopping {
		s.State = store.Stopping
		tx.SaveSession(s)
		if !hasStep {
			r.enqueue(tx, s) // this job only records the outcome
		}
		return nil
	}
	if err := end(tx, s, stopped(s)); err != nil {
		return err
	}
	return r.tellPlan(tx, s)
}

// Nudge has a session run its step again, because what it waits for has happened.
func (r *Runner) Nudge(tx *store.Tx, id string) error {
	s, err := tx.Session(id)
	switch {
	case err != nil:
	case s.State == store.Waiting:
		r.enqueue(tx, s)
	case s.State == store.Running:
		s.Nudged = true
		tx.SaveSession(s)
	}
	return err
}
