package plans

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// inputBytes bounds the earlier results that one step gets, together.
const inputBytes = 24 << 10

// run is one look at a plan, in one transaction.
type run struct {
	*Plans
	plan
	tx    *store.Tx
	job   *jobs.Job
	state *home.State
}

// look starts the steps that are due. Each change in a step nudges the plan, so the timed wait is only for trying a
// refused step again.
func (p *Plans) look(ctx context.Context, job *jobs.Job, pl *plan) (next jobs.Next, err error) {
	err = job.Update(ctx, func(tx *store.Tx, _ store.Session) error {
		session, err := tx.Session(job.ID)
		if err != nil || session.State == store.Stopping {
			next = jobs.Again()
			return err
		}
		next, err = run{p, *pl, tx, job, p.home.State()}.advance()
		return err
	})
	return next, err
}

func (r run) advance() (jobs.Next, error) {
	steps, err := r.survey(r.tx, r.state.Config, r.job.Work, r.plan)
	if err != nil {
		return jobs.Next{}, err
	}
	for _, s := range steps {
		if s.standing == due {
			s.refusal = r.tx.Try(func() error { return r.begin(s) })
		}
		if s.refusal != nil && r.tx.Once("refused/"+r.job.ID, fmt.Sprint(s.Number)) {
			r.post(store.Refusal, fmt.Sprintf("Step %d of plan %s cannot start, so the steps after it are held: %s",
				s.Number, r.job.ID, prose.Sentence(s.refusal.Error())))
		}
		s.judge(r.isBuild(r.state.Config, s.Step))
	}
	r.job.Kept = fmt.Sprintf("Done: %d of %s.", steps.count(done), prose.Count(len(steps), "step"))
	if steps.over() {
		return r.summary(steps)
	}
	if steps.count(working) == 0 {
		err = r.tellOfRequests(steps)
	}
	return jobs.Poll(time.Minute, steps.tally()), err
}

func (r run) post(kind store.PostType, text string) {
	r.tx.Post(store.Post{Origin: r.job.Origin, Type: kind, Session: r.job.ID, Text: text})
}

// begin runs a step's marker as its author's, under the rules that hold now.
func (r run) begin(s *step) error {
	caller := marker.Caller{State: r.state, Actor: r.Author, Origin: r.job.Origin, Turn: r.Turn, Approved: r.Approved}
	caller.Origin.Step = store.PlanStep{Plan: r.job.Work, Number: s.Number, Chat: r.Chat}
	for _, earlier := range s.before {
		caller.After = append(caller.After, earlier.session.Work)
	}
	cmd := r.table.Parse(s.Marker)
	if cmd.WaitsForOwner(caller) {
		return errors.New("it now needs the owner's `!yes`, which this plan never had; ask for it anew")
	}
	if err := cmd.Try(r.tx, caller); err != nil {
		return err
	}
	open, err := r.tx.OpenSessions()
	if err != nil {
		return err
	}
	i := slices.IndexFunc(open, func(session store.Session) bool { return session.Origin.Step == caller.Origin.Step })
	if i < 0 {
		return errors.New("its marker has started no session, which is a bug in Ratatoskr; please report it")
	}
	input, err := r.input(s)
	if err != nil {
		return err
	}
	r.tx.BeginStep(open[i], input)
	if web := slices.IndexFunc(s.before, r.readWeb); web >= 0 {
		r.tx.MustAsk(open[i], r.Author,
			fmt.Sprintf("text from the web may have reached it, from step %d of its plan", s.before[web].Number))
	}
	s.session = open[i]
	return nil
}

func (r run) readWeb(s *step) bool {
	return slices.Contains(r.Web, s.Number) || r.reachesWeb(r.state.Config, s.Step)
}

// input quotes the results of the steps that s names.
func (r run) input(s *step) (string, error) {
	var text strings.Builder
	for _, earlier := range s.before {
		if !slices.Contains(s.After, earlier.Number) {
			continue
		}
		result := "It is built and checked, and has yet to merge. " +
			"If it is in your repository, its changes are already in your folder."
		if earlier.standing == done {
			var err error
			if result, err = r.tx.Result(earlier.session.Work); err != nil {
				return "", err
			}
		}
		fmt.Fprintf(&text, "Step %d (%s):\n%s\n", earlier.Number, prose.Line(earlier.Marker, 200),
			prose.Quote(prose.Clip(result, inputBytes/len(s.After))))
	}
	return text.String(), nil
}

// tellOfRequests posts the open requests of a plan that can go no further, if any of the requests is new.
func (r run) tellOfRequests(steps survey) error {
	var merges []string
	isNew := false
	for _, s := range steps {
		if s.standing != asking {
			continue
		}
		if r.tx.Once("gathered/"+r.job.Work, s.request.Code) {
			isNew = true
		}
		if s.request.Kind == store.ToMerge {
			merges = append(merges, s.request.Code)
		}
	}
	if !isNew {
		return nil
	}
	list, err := steps.list(r.tx)
	text := fmt.Sprintf("Session %s (%s) has gone as far as it can without the owner.\n%s", r.job.ID, r.job.Title, list)
	if len(merges) > 0 {
		text += fmt.Sprintf("\n\nEach request has its own diff. `!yes %s` merges them, in order.",
			strings.Join(merges, " "))
	}
	r.post(store.Notice, text)
	return err
}

// summary ends the plan. The hub's agent is told, unless the owner wrote the plan and every step is done.
func (r run) summary(steps survey) (jobs.Next, error) {
	list, err := steps.list(r.tx)
	next := jobs.Done(fmt.Sprintf("The %s is done.\n%s", r.job.Title, list))
	switch {
	case steps.count(done) < len(steps):
		next = r.job.Failed(fmt.Errorf("not every step is done.\n%s\n\n%s", list, steps.tally()))
	case r.Turn == "":
		return next, err
	}
	hub, _ := r.state.Agent(r.state.Hub())
	return next.Waking(store.Turn{Agent: hub.Handle, Note: fmt.Sprintf(
		"You are woken because session %s (%s) has ended, and its summary is in the history. "+
			"Say in a few lines what that means and what should happen next, without repeating it.",
		r.job.ID, r.job.Title)}), err
}

// stepChanged nudges a changed step's plan, and the steps that come after it. A plan that has failed is resumed when
// one of its steps goes on again.
func (p *Plans) stepChanged(tx *store.Tx, changed store.Session) error {
	session, err := tx.LatestOfWork(changed.Origin.Step.Plan)
	if err != nil {
		return err
	}
	pl, _, err := p.kind.State(session)
	if err != nil {
		return err
	}
	state := p.home.State()
	steps, err := p.survey(tx, state.Config, session.Work, pl)
	if err != nil {
		return err
	}
	isChanged := func(s *step) bool { return s.session.Work == changed.Work }
	for _, s := range steps {
		if s.begun() && slices.ContainsFunc(s.before, isChanged) {
			if err := p.jobs.Nudge(tx, s.session.ID); err != nil {
				return err
			}
		}
	}
	goesOn := slices.ContainsFunc(steps, func(s *step) bool { return isChanged(s) && !s.broken() && s.standing != held })
	if session.State != store.Failed || !goesOn {
		return p.jobs.Nudge(tx, session.ID)
	}
	revived, err := p.jobs.Resume(tx, "", changed.Origin, session)
	if err == nil {
		marker.Caller{State: state, Origin: revived.Origin}.Receipt(tx, revived)
	}
	return err
}
