package console

import (
	"context"
	"net/http"

	"github.com/ratatoskr/ratatoskr/internal/coordinate"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/repos"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

const missionsListed = 100

type missionsView struct {
	Missions []missionLine
	Cut      bool
}

type missionLine struct {
	store.MissionTally
	Awaiting int
}

func (c *console) missions(r *http.Request, _ *home.State) (page, error) {
	var v missionsView
	err := c.Store.View(r.Context(), func(tx *store.Tx) error {
		missions, err := tx.MissionsWithFindings(missionsListed)
		v.Missions, v.Cut = make([]missionLine, len(missions)), len(missions) == missionsListed
		for i := 0; i < len(missions) && err == nil; i++ {
			v.Missions[i].MissionTally = missions[i]
			v.Missions[i].Awaiting, err = tx.CountOpenFindings(missions[i].ID)
		}
		return err
	})
	return page{Title: "Findings", Section: "findings", Template: "missions", Data: v}, err
}

type missionView struct {
	coordinate.Brief
	Place    place
	Sections []section
}

// section is the newest of a mission's findings that stand the same way.
type section struct {
	Name     string
	Total    int
	Findings []coordinate.Finding
}

func (c *console) mission(r *http.Request, state *home.State) (page, error) {
	id := r.PathValue("mission")
	if _, err := store.Get(r.Context(), c.Store, func(tx *store.Tx) (store.Mission, error) { return tx.Mission(id) }); err != nil {
		return page{}, missing(err, "mission", id)
	}
	desk := coordinate.Desk{Store: c.Store, Checkouts: func(ctx context.Context, name string) (string, error) {
		repo, err := repos.Listed(state.Config, name)
		if err != nil {
			return "", err
		}
		return c.Mirrors.View(ctx, repo)
	}}
	brief, err := desk.Peek(r.Context(), id)
	v := missionView{Brief: brief, Place: place{Channel: mainChannel(state.Config)}}
	add := func(name string, findings []coordinate.Finding) {
		if len(findings) > 0 {
			v.Sections = append(v.Sections, section{name, brief.Counts[name], findings})
		}
	}
	add("conflicted", brief.Conflicted)
	add("pending", brief.Pending)
	add("accepted", brief.Accepted)
	add("deferred", brief.Deferred)
	add("stale", brief.Stale)
	add("rejected", brief.Rejected)
	return page{Title: "Mission " + id, Section: "findings", Template: "mission", Data: v}, err
}
