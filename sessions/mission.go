package sessions

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/agent"
	"github.com/ratatoskr/ratatoskr/internal/coordinate"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/repos"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// mission is the state of a session that runs a template: it waits for its
// workers, which are reading sessions, and its result is the brief.
type mission struct {
	Repo string `json:"repo"`
}

func missionScope(c marker.Caller) (string, error) {
	scope, err := repos.Scope(c)
	var names []string
	for _, t := range coordinate.Templates() {
		names = append(names, t.Name)
	}
	return "Templates: " + strings.Join(names, ", ") + ". " + scope, err
}

func (s *sessions) startMission(tx *store.Tx, c marker.Call) error {
	template, err := coordinate.FindTemplate(c.Args[0])
	if err != nil {
		return err
	}
	repo, err := repos.Listed(c.Config, c.Args[1])
	if err != nil {
		return err
	}
	t := c.Types[strings.ToLower(repo.Name)]
	if t.Repo != repo.Name || t.Writes || t.Pipeline != "" {
		return fmt.Errorf("workers are sessions of the type %s, "+
			"which sessions.yml has made something else than a look into that repository; rename that type", t.Name)
	}
	if err := mayStart(c.Caller, t); err != nil {
		return err
	}
	if len(agent.Providers(c.Config)) == 0 {
		return agent.ErrNoModel
	}
	objective := c.Args[2]
	lead, err := s.missions.Start(tx, c.Actor, store.Session{
		Title:  fmt.Sprintf("%s of %s: %s", template.Name, repo.Name, prose.Line(objective, 80)),
		Origin: c.Origin, Voice: c.Hub(),
	}, mission{repo.Name})
	if err != nil {
		return err
	}
	record := store.Mission{ID: lead.Work, Objective: objective, Repo: repo.Name}
	err = coordinate.Join(tx, coordinate.By{Actor: c.Actor}, record, template.Workers...)
	if err != nil {
		return err
	}
	for _, w := range template.Workers {
		task := fmt.Sprintf("You are one of several who look into this:\n%s\n\nYour part: %s\n\n"+
			"Report each thing that you establish with %s, citing files and lines. "+
			"Only those reports reach the brief, so end with one sentence.",
			prose.Quote(objective), strings.Join(w.Assignments, " "), coordinate.ToolName)
		_, err := s.reading.Start(tx, c.Actor, store.Session{
			Title:  fmt.Sprintf("%s in mission %s", w.ID, lead.Work),
			Origin: c.Origin, Voice: c.Hub(), Slot: true, Portable: true,
		}, reading{Type: t.Name, Task: task, Mission: lead.Work, Worker: w.ID})
		if err != nil {
			return err
		}
	}
	c.Receipt(tx, lead)
	return nil
}

// workers lists the sessions under way that work for the mission which lead runs.
func (s *sessions) workers(tx *store.Tx, lead store.Session) (workers []store.Session, err error) {
	open, err := tx.OpenSessions()
	for _, session := range open {
		r, _, err := s.reading.State(session)
		if err != nil {
			return nil, err
		}
		if r.Mission == lead.Work {
			workers = append(workers, session)
		}
	}
	return workers, err
}

// outcomes counts a mission's workers that finished, and names the others. For a worker
// that was resumed, the latest session counts.
func (s *sessions) outcomes(tx *store.Tx, lead store.Session) (finished int, others []string, err error) {
	later, err := tx.SessionsAfter(lead.Work)
	latest := map[string]store.Session{}
	for _, session := range later {
		r, _, err := s.reading.State(session)
		if err != nil {
			return 0, nil, err
		}
		if r.Mission == lead.Work {
			latest[r.Worker] = session
		}
	}
	for _, worker := range slices.Sorted(maps.Keys(latest)) {
		if session := latest[worker]; session.State != store.Done {
			others = append(others, fmt.Sprintf("%s (session %s, %s)", worker, session.ID, session.State))
		}
	}
	return len(latest) - len(others), others, err
}

func (s *sessions) brief(ctx context.Context, job *jobs.Job, m *mission) (jobs.Next, error) {
	working, err := store.Get(ctx, s.memory.Store, func(tx *store.Tx) ([]store.Session, error) {
		return s.workers(tx, job.Session)
	})
	if err != nil || len(working) > 0 {
		return jobs.Poll(time.Second, "It waits for "+prose.Count(len(working), "worker")+"."), err
	}
	var finished int
	var others []string
	err = s.memory.Store.View(ctx, func(tx *store.Tx) (err error) {
		finished, others, err = s.outcomes(tx, job.Session)
		return err
	})
	if err != nil {
		return jobs.Next{}, err
	}
	var lacking string
	if names := strings.Join(others, ", "); finished == 0 {
		return jobs.Next{}, fmt.Errorf("no worker finished: %s; see `!why <session>`, and then start the mission again",
			names)
	} else if names != "" {
		lacking = "The brief is incomplete, because these workers did not finish: " + names + ".\n\n"
	}
	files := s.memory.Files(ctx, s.home.State().Config, m.Repo)
	brief, err := store.Get(ctx, s.memory.Store, func(tx *store.Tx) (coordinate.Brief, error) {
		return coordinate.ReadBrief(tx, job.Work, files)
	})
	if err != nil {
		return jobs.Next{}, err
	}
	return jobs.Done(lacking + strings.TrimSpace(brief.String())).WithGist(lacking + brief.Gist()), nil
}
