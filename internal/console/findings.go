package console

import (
	"context"
	"net/http"
	"strconv"

	"github.com/ratatoskr/ratatoskr/internal/coordinate"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/repos"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

const missionsListed, findingsListed = 100, 20

// missionClient is the ledger as the owner's `!accept` finds it.
func (c *console) missionClient(state *home.State) coordinate.Client {
	return coordinate.Client{Store: c.Store, By: coordinate.By{Actor: state.Owner}, Checkouts: func(ctx context.Context, name string) (string, error) {
		repo, err := repos.Listed(state.Config, name)
		if err != nil {
			return "", err
		}
		return c.Mirrors.View(ctx, repo)
	}}
}

// listed is how many items the address asks for, and at least least. A page that is cut links to twice as many.
func listed(r *http.Request, least int) int {
	n, _ := strconv.Atoi(r.URL.Query().Get("show")) // any other asks for none
	return min(max(n, least), 1<<20)
}

type missionsView struct {
	Missions []missionLine
	More     int // to show, if some may be left out
}

type missionLine struct {
	store.MissionTally
	coordinate.Standing
}

func (c *console) missions(r *http.Request, state *home.State) (page, error) {
	limit := listed(r, missionsListed)
	missions, err := store.Get(r.Context(), c.Store, func(tx *store.Tx) ([]store.MissionTally, error) { return tx.MissionsWithFindings(limit) })
	if err != nil {
		return page{}, err
	}
	var v missionsView
	var ids []string
	for _, m := range missions {
		ids = append(ids, m.ID)
	}
	standings, err := c.missionClient(state).Standings(r.Context(), ids)
	for i, standing := range standings {
		v.Missions = append(v.Missions, missionLine{missions[i], standing})
	}
	if len(missions) == limit {
		v.More = 2 * limit
	}
	return page{Title: "Findings", Section: "findings", Template: "missions", Data: v}, err
}

type missionView struct {
	coordinate.Survey
	Place place
	Only  string // the one finding that is shown, if so
	More  int
}

func (c *console) mission(r *http.Request, state *home.State) (page, error) {
	id := r.PathValue("mission")
	if _, err := store.Get(r.Context(), c.Store, func(tx *store.Tx) (store.Mission, error) { return tx.Mission(id) }); err != nil {
		return page{}, missing(err, "mission", id)
	}
	return c.survey(r, state, id, "")
}

func (c *console) finding(r *http.Request, state *home.State) (page, error) {
	f, err := store.Get(r.Context(), c.Store, func(tx *store.Tx) (*store.Finding, error) { return tx.Finding(r.PathValue("id")) })
	if err != nil {
		return page{}, missing(err, "finding", r.PathValue("id"))
	}
	return c.survey(r, state, f.Mission, f.ID)
}

func (c *console) survey(r *http.Request, state *home.State, mission, only string) (page, error) {
	limit := listed(r, findingsListed)
	survey, err := c.missionClient(state).Survey(r.Context(), mission, only, limit)
	v := missionView{survey, place{Channel: mainChannel(state.Config)}, only, 2 * limit}
	return page{Title: "Mission " + mission, Section: "findings", Template: "mission", Data: v}, err
}
