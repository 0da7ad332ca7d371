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

// missionClient returns a client that sees the ledger as the owner's `!accept` does.
func (c *console) missionClient(state *home.State) coordinate.Client {
	checkouts := func(ctx context.Context, name string) (string, error) {
		repo, err := repos.Listed(state.Config, name)
		if err != nil {
			return "", err
		}
		return c.Mirrors.View(ctx, repo)
	}
	return coordinate.Client{Store: c.Store, By: coordinate.By{Actor: state.Owner}, Checkouts: checkouts}
}

// listed is how many items the address asks for, but no fewer than least. A page that is cut links to twice as many.
func listed(r *http.Request, least int) int {
	n, _ := strconv.Atoi(r.URL.Query().Get("show")) // a value that is not a number counts as zero
	return min(max(n, least), 1<<20)
}

type missionsView struct {
	Missions []missionLine
	More     int // how many missions the link to more asks for; zero if all are shown
}

type missionLine struct {
	store.MissionTally
	coordinate.Standing
}

func (c *console) missions(r *http.Request, state *home.State) (page, error) {
	limit := listed(r, missionsListed)
	missions, err := store.Get(r.Context(), c.Store, func(tx *store.Tx) ([]store.MissionTally, error) {
		return tx.MissionsWithFindings(limit)
	})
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
	Only  string // a finding's id, if only that finding is shown
	More  int
}

func (c *console) mission(r *http.Request, state *home.State) (page, error) {
	id := r.PathValue("mission")
	_, err := store.Get(r.Context(), c.Store, func(tx *store.Tx) (store.Mission, error) { return tx.Mission(id) })
	if err != nil {
		return page{}, missing(err, "mission", id)
	}
	return c.survey(r, state, id, "")
}

func (c *console) finding(r *http.Request, state *home.State) (page, error) {
	f, err := store.Get(r.Context(), c.Store, func(tx *store.Tx) (*store.Finding, error) {
		return tx.Finding(r.PathValue("id"))
	})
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
