package jobs

import (
	"cmp"
	"fmt"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// settle records the result of a step. Work that was finished before a request to
// stop reached it counts as done.
func (r *Runner) settle(tx *store.Tx, job *Job, next Next) error {
	s, err := tx.Session(job.ID)
	if err != nil || s.Epoch != job.Epoch || s.State.Ended() {
		return err
	}
	if err := job.flush(tx); err != nil {
		return err
	}
	hadSlot := s.Slot
	s.Data, s.Kept, s.Slot = job.Data, job.Kept, job.Slot
	if s.State == store.Stopping && next.state != store.Done {
		next = stopped(s)
	}
	isNews := next.Ends() || next.Waits() && next.text != s.Note
	switch next.state {
	case store.Running:
		if s.Slot && !hadSlot {
			s.State = store.Queued
		}
		tx.SaveSession(s)
		if s.Holder != "" && !s.Slot {
			r.enqueue(tx, s) // giving up the slot moves the session from its worker to the hub
		}
	case store.Waiting:
		if next.text != s.Note && !next.quiet {
			progress(tx, s, fmt.Sprintf("Session %s waits. %s", s.ID, next.text))
			tx.Log(store.Entry{Stream: s.Stream(), Kind: "waiting", Cause: s.Origin.Cause(), Text: next.text})
		}
		nudged := s.Nudged
		s.State, s.Note, s.Nudged = store.Waiting, next.text, false
		tx.SaveSession(s)
		if nudged {
			r.enqueue(tx, s)
		}
	default:
		err = end(tx, s, next)
	}
	for _, effect := range next.effects {
		if err == nil {
			err = effect(tx, s)
		}
	}
	if err == nil && isNews {
		err = r.tellPlan(tx, s)
	}
	if err != nil {
		return err
	}
	return r.admit(tx)
}

// end records and posts a session's outcome, with time and cost if it was work
// for a model.
func end(tx *store.Tx, s store.Session, next Next) error {
	spent, err := tx.SpentOn(s.ID)
	if err != nil {
		return err
	}
	text := next.text
	if next.state != store.Done && s.Kept != "" {
		text += fmt.Sprintf("\n%s `%s %s` goes on from there.", s.Kept, command(s, "resume"), s.ID)
	}
	findings, err := tx.CountOpenFindings(s.Work)
	if err != nil {
		return err
	}
	if findings > 0 {
		text += fmt.Sprintf("\n\nAwaiting the owner's decision: %s, which `!findings` lists.",
			prose.Count(findings, "finding"))
	}
	if s.Slot || spent != (store.Cost{}) {
		text += fmt.Sprintf("\n\n(session %s: %s, %s)", s.ID, tx.Now.Sub(s.Created).Round(time.Second), spent)
	}
	s.State = next.state
	tx.SaveSession(s)
	tx.VoidApprovals(s.ID)
	if s.Origin.InPlan() {
		tx.KeepResult(s, cmp.Or(next.gist, next.text))
	}
	// The log gets the gist too, because !why quotes it in the chat.
	tx.Log(store.Entry{
		Stream: s.Stream(), Kind: string(s.State), Cause: s.Origin.Cause(),
		Text: prose.Line(cmp.Or(next.gist, next.text), 300),
	})
	result := store.Post{
		Origin: s.Origin, Type: store.Result, Author: s.Voice, Session: s.ID,
		Outcome: s.State, Ring: s.State == store.Failed, Text: text, Gist: next.gist,
	}
	tx.Post(result)
	if s.Kind == store.PlanKind && s.State == store.Done {
		tx.Notify(result)
	}
	return nil
}

func progress(tx *store.Tx, s store.Session, text string) {
	tx.Post(store.Post{Origin: s.Origin, Type: store.Progress, Session: s.ID, Text: text})
}

// command spells a verb such as "stop" as it is typed where the session began: in a terminal or in the chat.
func command(s store.Session, verb string) string {
	if s.Origin.AtTerminal() {
		return "ratatoskr sessions " + verb
	}
	return "!" + verb
}
