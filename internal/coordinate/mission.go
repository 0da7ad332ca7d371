package coordinate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Roster is a mission and who works on it.
type Roster struct {
	store.Mission
	Workers []store.Worker `json:"workers"`
}

func (r Roster) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "Mission %s", r.ID)
	if r.Repo != "" {
		fmt.Fprintf(&b, " on %s", r.Repo)
	}
	fmt.Fprintf(&b, ": %s", line(r.Objective))
	for _, w := range r.Workers {
		fmt.Fprintf(&b, "\n- %s: %s", w.ID, cmp.Or(line(strings.Join(w.Assignments, "; ")), "no assignment"))
	}
	return b.String()
}

// Join starts m and adds workers and their assignments, as far as they are not
// there yet. A mission that exists keeps its objective and its settings. A
// long objective is cut, because a session must start whatever it was asked.
func Join(tx *store.Tx, by By, m store.Mission, workers ...store.Worker) error {
	m.Objective = prose.Head(m.Objective, maxText)
	return tx.Try(func() error {
		_, err := tx.Mission(m.ID)
		if errors.Is(err, store.ErrNotFound) {
			if err = cmp.Or(CheckID("a mission", m.ID), require("objective", &m.Objective, maxText)); err == nil {
				tx.AddMission(by.entry(kindMission, m.Objective, m), m)
			}
		}
		for _, w := range workers {
			if err == nil {
				err = enrol(tx, by, m.ID, w)
			}
		}
		return err
	})
}

func enrol(tx *store.Tx, by By, mission string, wanted store.Worker) error {
	if err := CheckID("a worker", wanted.ID); err != nil {
		return err
	}
	w, err := tx.Worker(mission, wanted.ID)
	if errors.Is(err, store.ErrNotFound) {
		w = store.Worker{ID: wanted.ID, Assignments: []string{}}
		tx.PutWorker(by.entry(kindWorker, w.ID, w), mission, w)
	} else if err != nil {
		return err
	}
	for _, task := range wanted.Assignments {
		if err := require("assignment", &task, maxText); err != nil {
			return err
		}
		if slices.Contains(w.Assignments, task) {
			continue
		}
		if len(w.Assignments) == maxAssignments {
			return fmt.Errorf("%s has %d assignments, which is the limit: give this one to another worker", w.ID, maxAssignments)
		}
		w.Assignments = append(w.Assignments, task)
		added := store.Worker{ID: w.ID, Assignments: []string{task}}
		tx.PutWorker(by.entry(kindAssignment, w.ID+": "+task, added), mission, w)
	}
	return nil
}

// Start is Join, but refuses a long objective, and an id that a different mission has.
func (d Client) Start(ctx context.Context, m store.Mission, workers ...store.Worker) (Roster, error) {
	return d.changeRoster(ctx, m.ID, func(tx *store.Tx) error {
		if err := require("objective", &m.Objective, maxText); err != nil {
			return err
		}
		if err := Join(tx, d.By, m, workers...); err != nil {
			return err
		}
		have, err := tx.Mission(m.ID)
		have.Briefed = 0
		if err == nil && have != m {
			return fmt.Errorf("the mission %s exists, with another objective or other settings (%s): choose another id",
				m.ID, quoted(have.Objective))
		}
		return err
	})
}

// AddWorker adds a worker to a mission, unless the mission has that worker.
func (d Client) AddWorker(ctx context.Context, mission, worker string) (Roster, error) {
	return d.changeRoster(ctx, mission, func(tx *store.Tx) error {
		if _, err := findMission(tx, mission); err != nil {
			return err
		}
		return enrol(tx, d.By, mission, store.Worker{ID: worker})
	})
}

// Assign gives a worker a task, unless the worker has that task.
func (d Client) Assign(ctx context.Context, mission, worker, task string) (Roster, error) {
	return d.changeRoster(ctx, mission, func(tx *store.Tx) error {
		if _, err := findWorker(tx, mission, worker); err != nil {
			return err
		}
		return enrol(tx, d.By, mission, store.Worker{ID: worker, Assignments: []string{task}})
	})
}

func (d Client) changeRoster(ctx context.Context, mission string, fn func(*store.Tx) error) (r Roster, err error) {
	err = d.Store.Update(ctx, func(tx *store.Tx) error {
		if err := refuseSession(tx, mission); err != nil {
			return err
		}
		if err := fn(tx); err != nil {
			return err
		}
		r, err = roster(tx, mission)
		return err
	})
	return r, err
}

// refuseSession keeps outside workers out of a session's mission. The hub names its own
// workers as their runs begin, so any outside name could collide with one. Outside workers are
// also kept out of the owner's notes, where a finding passes for the owner's word.
func refuseSession(tx *store.Tx, mission string) error {
	if mission == notesMission {
		return errors.New("that mission holds the owner's own words, and only `!remember` adds to it: start another")
	}
	_, err := tx.Session(mission)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return cmp.Or(err, fmt.Errorf("the mission %s is a session of the hub, "+
		"and only the hub's own workers work in it: start another mission on the same repository", mission))
}

func roster(tx *store.Tx, mission string) (Roster, error) {
	m, err := findMission(tx, mission)
	if err != nil {
		return Roster{}, err
	}
	workers, err := tx.Workers(mission)
	return Roster{m, append([]store.Worker{}, workers...)}, err
}

func findMission(tx *store.Tx, id string) (store.Mission, error) {
	m, err := tx.Mission(id)
	if errors.Is(err, store.ErrNotFound) {
		return m, fmt.Errorf("there is no mission %s: check the id, or start it first", quoted(id))
	}
	return m, err
}

// findWorker returns the mission, if it has that worker.
func findWorker(tx *store.Tx, mission, worker string) (store.Mission, error) {
	m, err := findMission(tx, mission)
	if err == nil {
		_, err = tx.Worker(mission, worker)
	}
	if errors.Is(err, store.ErrNotFound) {
		return m, fmt.Errorf("the mission %s has no worker %s: check the id, or create the worker first",
			mission, quoted(worker))
	}
	return m, err
}
