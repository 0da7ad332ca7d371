package pipeline

import (
	"context"
	"fmt"

	"github.com/ratatoskr/ratatoskr/internal/approval"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// waiver is the state of a session that asks the owner to let a stopped build pass one gate. It is a separate session
// so that the build can end as failed, and a new try need not wait for the owner's answer.
type waiver struct {
	Build   string           `json:"build"` // the stopped build's session
	Gate    string           `json:"gate"`
	Request approval.Request `json:"request"`
}

func (w waiver) needless() string {
	return fmt.Sprintf("Nothing is waived, and the request is void: session %s was resumed.", w.Build)
}

// Subject returns the session whose work the requests of s are about: a waiver's build, or else s itself.
func (c *Conductor) Subject(tx *store.Tx, s store.Session) (store.Session, error) {
	w, isWaiver, err := c.waivers.State(s)
	if err != nil || !isWaiver {
		return s, err
	}
	return tx.Session(w.Build)
}

func (c *Conductor) offerWaiver(tx *store.Tx, stopped store.Session, offer build.Waiver) error {
	w := waiver{stopped.ID, offer.Gate, approval.Request{
		Kind: store.ToWaive, Commit: offer.Commit,
		Action: fmt.Sprintf("The gate %s will be waived for %s, on record, and %s will go on.",
			offer.Gate, offer.Subject, stopped.Title),
		Detail: fmt.Sprintf("What failed:\n%s\nEvery other gate still holds. A `!no` with a reason sends it back to work; "+
			"`ratatoskr sessions show %s` has the plan and the diff.",
			prose.Fenced("", prose.Ends(offer.Failure, 4000)), stopped.ID),
	}}
	title := fmt.Sprintf("waiver of %s for session %s", offer.Gate, stopped.ID)
	_, err := c.waivers.Start(tx, "", store.Session{Title: title, Origin: stopped.Origin}, w)
	return err
}

// withdrawWaivers ends the waiver sessions of a build that is resumed, which voids their requests.
func (c *Conductor) withdrawWaivers(tx *store.Tx, resumed store.Session) error {
	open, err := tx.OpenSessions()
	if err != nil {
		return err
	}
	for _, s := range open {
		w, _, err := c.waivers.State(s)
		if err == nil && w.Build == resumed.ID {
			err = jobs.Withdraw(tx, s, w.needless())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Conductor) awaitWaiver(ctx context.Context, job *jobs.Job, w *waiver) (jobs.Next, error) {
	state := c.landings.Home.State()
	// The build may already be resumed, as when this offer expired and was itself resumed later.
	var resumed bool
	err := job.View(ctx, func(tx *store.Tx) (err error) {
		resumed, err = jobs.WasResumed(tx, w.Build)
		return err
	})
	if err != nil || resumed {
		return jobs.Stopped(w.needless()), err
	}
	approved, next, err := approval.Await(ctx, job, state.Config, w.Request)
	if err != nil || next.Waits() {
		return next, err
	}
	answer, err := approval.Find(ctx, job, w.Request)
	if err != nil || !approved && answer.Reason == "" {
		return next, err
	}
	text := fmt.Sprintf("The owner sent session %s back to work.", w.Build)
	if approved {
		text = fmt.Sprintf("The owner waived the gate %s for session %s.", w.Gate, w.Build)
	}
	return jobs.Done(text).Then(func(tx *store.Tx) error {
		post := store.Post{Origin: job.Origin, Type: store.Receipt}
		err := tx.Try(func() error {
			s, err := c.resumeAfterAnswer(tx, job, state.Owner, w, answer.Reason)
			post.Session = s.ID
			post.Text = fmt.Sprintf("Session %s goes on from there (%s). `!stop %[1]s` ends it.", s.ID, s.Title)
			return err
		})
		if err != nil {
			post = store.Post{Origin: job.Origin, Type: store.Refusal, Text: "It cannot go on: " + prose.Sentence(err.Error())}
		}
		tx.Post(post)
		return nil
	}), nil
}

// resumeAfterAnswer resumes the build: past the gate, or with the owner's objection as a correction.
func (c *Conductor) resumeAfterAnswer(
	tx *store.Tx, job *jobs.Job, owner string, w *waiver, objection string,
) (store.Session, error) {
	s, err := tx.Session(w.Build)
	if err != nil {
		return s, err
	}
	b, _, err := c.builds.State(s)
	if err != nil {
		return s, err
	}
	if objection != "" {
		tx.Steer(s, owner, objection)
	} else {
		b, _ = build.Next(b, build.Waived{Gate: w.Gate, Session: job.ID}) // Waived has no effects
	}
	s.Origin = job.Origin
	return c.builds.Resume(tx, owner, s, b)
}
