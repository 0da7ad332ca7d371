package console

import (
	"net/http"
	"slices"

	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/plan"
	"github.com/ratatoskr/ratatoskr/internal/status"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

type sessionView struct {
	summary
	Related  []store.Session // that it resumed, or that resumed it
	WorkCost store.Cost      // of them all
	Cards    []*card
	Ending   string // the start of its result
	Chain    status.Chain
	ChainErr error

	Transcripts    []transcriptFile
	TranscriptsErr error

	Build  *build.Build
	Phases []phase
	Waves  [][]todo
	Diff   *diff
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
	var requests []store.Approval
	err := c.Store.View(r.Context(), func(tx *store.Tx) error {
		s, err := tx.Session(r.PathValue("id"))
		if err != nil {
			return missing(err, "session", r.PathValue("id"))
		}
		if v.summary, err = c.summarise(tx, state.Config, s); err != nil {
			return err
		}
		if v.Related, err = tx.SessionsOfWork(s.Work); err != nil {
			return err
		}
		v.Related = slices.DeleteFunc(v.Related, func(other store.Session) bool { return other.ID == s.ID })
		if v.WorkCost, err = tx.SpentOnWork(s.Work); err != nil {
			return err
		}
		v.Chain, v.ChainErr = status.Why(tx, s.ID)
		for _, step := range v.Chain.Steps {
			if step.Session == s.ID && step.Kind == string(s.State) && s.State.Ended() {
				v.Ending = step.Text
			}
		}
		requests, err = tx.ApprovalsOf(s.ID)
		return err
	})
	if err != nil {
		return page{}, err
	}
	if v.Cards, err = c.cards(r.Context(), state.Config, requests); err != nil {
		return page{}, err
	}
	v.Transcripts, v.TranscriptsErr = transcripts(state.Config, v.Work)
	b, isBuild, err := c.Conductor.Build(v.Session)
	if isBuild && err == nil {
		v.Build, v.Phases, v.Waves = &b, phases(b, v.State), waves(b)
		if !slices.ContainsFunc(v.Cards, func(k *card) bool { return k.Diff != nil }) {
			v.Diff = parseDiff(c.Conductor.Diff(r.Context(), b))
		}
	}
	return page{Title: v.Title, Section: "work", Template: "session", Data: v}, err
}

// phases places a build on the pipeline's road.
func phases(b build.Build, state store.State) (list []phase) {
	road := build.Phases()
	if !slices.Contains(road, b.Phase) {
		road = []build.Phase{b.Phase}
	}
	at := slices.Index(road, b.Phase)
	for i, name := range road {
		standing := "ahead"
		switch {
		case i < at && name == "consult" && len(b.Advice) == 0:
			continue // a small task goes without
		case i < at, i == at && state == store.Done:
			standing = "past"
		case i == at:
			standing = "now"
		}
		list = append(list, phase{name, standing})
	}
	return list
}

func waves(b build.Build) (list [][]todo) {
	if b.Plan == nil {
		return nil
	}
	for _, ids := range b.Plan.Waves() {
		var wave []todo
		for _, planned := range b.Plan.Todos {
			if !slices.Contains(ids, planned.ID) {
				continue
			}
			progress := b.Todos[planned.ID]
			t := todo{Todo: planned, Word: progress.Word()}
			if !progress.Done {
				t.Problem = progress.Problem
			}
			wave = append(wave, t)
		}
		list = append(list, wave)
	}
	return list
}
