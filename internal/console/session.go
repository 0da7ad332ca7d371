package console

import (
	"net/http"
	"slices"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/plan"
	"github.com/ratatoskr/ratatoskr/internal/plans"
	"github.com/ratatoskr/ratatoskr/internal/status"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

type sessionView struct {
	summary
	Related  []store.Session // the other sessions of the same work
	Question *question
	Graph    *graph
	Cards    []*card
	Ending   string // its result
	Chain    chain
	ChainErr error

	Transcripts    []transcriptFile
	TranscriptsErr error

	Build  *build.Build
	Phases []phase
	Waves  [][]todo
	Diff   *diff

	requests []store.Approval
	steps    []plans.Step
}

type phase struct {
	Name     build.Phase
	Standing string // past, now or ahead
}

type todo struct {
	plan.Todo
	Word    string
	Problem string
}

func (c *console) session(r *http.Request, state *home.State) (page, error) {
	v := &sessionView{}
	err := c.Store.View(r.Context(), func(tx *store.Tx) error {
		return c.readSession(tx, state.Config, v, r.PathValue("id"))
	})
	if err != nil {
		return page{}, err
	}
	if v.Cards, err = c.cards(r.Context(), state.Config, v.requests); err != nil {
		return page{}, err
	}
	if v.steps != nil {
		v.Graph = drawPlan(v.steps, v.Cards)
	}
	v.Transcripts, v.TranscriptsErr = transcripts(state.Config, v.Work)
	b, isBuild, err := c.Conductor.Build(v.Session)
	if isBuild && err == nil {
		v.Build, v.Phases, v.Waves = &b, phases(b, v.State), waves(b)
		if !slices.ContainsFunc(v.Cards, func(k *card) bool { return k.Diff != nil }) {
			v.Diff = c.readDiff(c.Conductor.Diff(r.Context(), b))
			v.Diff.fit(ownRoom(r), Path+"work/"+v.ID)
		}
	}
	return page{Title: v.Title, Section: "work", Template: "session", Data: v}, err
}

func (c *console) readSession(tx *store.Tx, cfg *config.Config, v *sessionView, id string) error {
	s, err := tx.Session(id)
	if err != nil {
		return missing(err, "session", id)
	}
	if v.summary, err = c.summarise(tx, cfg, s); err != nil {
		return err
	}
	if v.Related, err = tx.SessionsOfWork(s.Work); err != nil {
		return err
	}
	v.Related = slices.DeleteFunc(v.Related, func(other store.Session) bool { return other.ID == s.ID })
	v.Chain, v.ChainErr = readChain(tx, s.Work) // a later session's own cause is only its `!resume`
	if s.ID != s.Work && v.ChainErr == nil {
		v.Chain.Steps, v.ChainErr = withLaterSteps(tx, v.Chain, s)
	}
	if s.State.Ended() {
		if v.Ending, err = tx.ResultOf(s); err != nil {
			return err
		}
	}
	if v.Question, err = c.openQuestion(tx, cfg, s); err != nil {
		return err
	}
	if v.requests, err = tx.ApprovalsOf(s.ID); err != nil {
		return err
	}
	v.steps, err = c.Plans.Steps(tx, cfg, s)
	for _, step := range v.steps {
		if step.Ready.Code != "" {
			v.requests = append(v.requests, step.Ready)
		}
	}
	return err
}

// withLaterSteps extends the chain of some work with the steps of s, a session that has resumed the work.
func withLaterSteps(tx *store.Tx, first chain, s store.Session) ([]status.Step, error) {
	later, err := status.Why(tx, s.ID)
	if later.Message == first.Message {
		return first.Steps, err
	}
	return append(first.Steps, later.Steps...), err
}

// phases lists the pipeline's phases, each marked as past, now or ahead for a build.
func phases(b build.Build, state store.State) (list []phase) {
	order := build.Phases()
	if !slices.Contains(order, b.Phase) {
		order = []build.Phase{b.Phase}
	}
	at := slices.Index(order, b.Phase)
	for i, name := range order {
		standing := "ahead"
		switch {
		case i < at && name == "consult" && len(b.Advice) == 0:
			continue // a small task skips this phase
		case i < at, i == at && state == store.Done:
			standing = "past"
		case i == at:
			standing = "now"
		}
		list = append(list, phase{name, standing})
	}
	return list
}

// waves groups a build's todos by wave. If the commit was sent back, the rework is the last wave.
func waves(b build.Build) (list [][]todo) {
	if b.Plan == nil {
		return nil
	}
	standing := func(planned plan.Todo) todo {
		progress := b.Todos[planned.ID]
		t := todo{Todo: planned, Word: progress.Word()}
		if !progress.Done {
			t.Problem = progress.Problem
		}
		return t
	}
	for _, ids := range b.Plan.Waves() {
		var wave []todo
		for _, planned := range b.Plan.Todos {
			if slices.Contains(ids, planned.ID) {
				wave = append(wave, standing(planned))
			}
		}
		list = append(list, wave)
	}
	if rework, has := b.Reworked(); has {
		list = append(list, []todo{standing(rework)})
	}
	return list
}
