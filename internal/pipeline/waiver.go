package pipeline

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/approval"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// stopError ends a build at a gate.
type stopError struct {
	gate, detail string
	subject      string // the plan or commit for which the owner may waive it, if any
}

func (e *stopError) Error() string {
	return fmt.Sprintf("it stopped at the gate %s, and nothing was merged.\n%s", e.gate, prose.Quote(e.detail))
}

func (e *stopError) waivable() bool { return e.subject != "" }

func (r *run) stop(gate, detail string) error {
	r.tripped(gate, detail)
	stop := &stopError{gate: gate, detail: detail}
	switch {
	case r.Mode == planOnly && r.Plan != nil:
		stop.detail += "\n\nThe last plan:\n" + r.Plan.String()
	case r.Mode != toCode, gate == lintGate, gate == verifyGate: // past these there is nothing to go on with
	case gate == reviewGate:
		stop.subject = "the plan " + r.Plan.Hash()
	default:
		stop.subject = "the commit " + r.Head
	}
	return stop
}

// waiver is the state of a session that asks the owner to let a stopped build
// pass one gate. It is apart from the build so that the failure is an outcome, and
// a new try need not wait for an answer.
type waiver struct {
	Build   string           `json:"build"` // its session
	Gate    string           `json:"gate"`
	Request approval.Request `json:"request"`
}

func (r *run) offerWaiver(tx *store.Tx, stop *stopError) error {
	w := waiver{r.job.ID, stop.gate, approval.Request{
		Kind:   store.ToWaive,
		Action: fmt.Sprintf("The gate %s will be waived for %s, on record, and %s will go on.", stop.gate, stop.subject, r.job.Title),
		Detail: fmt.Sprintf("Every other gate still holds. A `!no` with a reason sends it back to work; `ratatoskr sessions show %s` has the plan and the diff.", r.job.ID),
	}}
	_, err := r.waivers.Start(tx, "", store.Session{Title: fmt.Sprintf("waiver of %s for session %s", stop.gate, r.job.ID), Origin: r.job.Origin}, w)
	return err
}

func (c *Conductor) awaitWaiver(ctx context.Context, job *jobs.Job, w *waiver) (jobs.Next, error) {
	state := c.dock.Home.State()
	var resumed bool
	err := job.View(ctx, func(tx *store.Tx) (err error) {
		resumed, err = jobs.WasResumed(tx, w.Build)
		return err
	})
	if err != nil || resumed {
		return jobs.Stopped(fmt.Sprintf("No waiver is needed: session %s was resumed.", w.Build)), err
	}
	approved, next, err := approval.Await(ctx, job, state.Config, w.Request)
	if err != nil || !approved && next.Waits() {
		return next.Within(time.Minute), err // to see a resume
	}
	objection, err := approval.Objection(ctx, job, w.Request)
	if err != nil || !approved && objection == "" {
		return next, err
	}
	text := fmt.Sprintf("The owner sent session %s back to work.", w.Build)
	if approved {
		text = fmt.Sprintf("The owner waived the gate %s for session %s.", w.Gate, w.Build)
	}
	return jobs.Done(text).Then(func(tx *store.Tx) error {
		post := store.Post{Origin: job.Origin, Type: store.Receipt}
		err := tx.Try(func() error {
			s, err := c.goOn(tx, job, state.Owner, w, objection)
			post.Session, post.Text = s.ID, fmt.Sprintf("Session %s goes on from there (%s).", s.ID, s.Title)
			return err
		})
		if err != nil {
			post = store.Post{Origin: job.Origin, Type: store.Refusal, Text: "It cannot go on: " + prose.Sentence(err.Error())}
		}
		tx.Post(post)
		return nil
	}), nil
}

// goOn resumes the build: past the gate, or with the owner's objection as a correction.
func (c *Conductor) goOn(tx *store.Tx, job *jobs.Job, owner string, w *waiver, objection string) (store.Session, error) {
	s, err := tx.Session(w.Build)
	if err != nil {
		return s, err
	}
	b, _, err := c.builds.State(s)
	switch {
	case err != nil:
		return s, err
	case objection != "":
		tx.Steer(s, owner, objection)
	case w.Gate == reviewGate:
		b.adopt()
	default:
		b.Gates[slices.IndexFunc(b.Gates, func(g Gate) bool { return g.Name == w.Gate })].Waived = true
	}
	if objection == "" {
		b.Waivers = append(b.Waivers, fmt.Sprintf("%s, by the owner's signed yes in session %s", w.Gate, job.ID))
	}
	s.Origin = job.Origin
	return c.builds.Resume(tx, owner, s, b)
}
