package sessions

import (
	"fmt"
	"slices"

	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// openSteps lists the sessions under way that are steps of a plan.
func openSteps(tx *store.Tx, plan store.Session) ([]store.Session, error) {
	open, err := tx.OpenSessions()
	return slices.DeleteFunc(open, func(s store.Session) bool { return s.Origin.Step.Plan != plan.Work }), err
}

// withoutSteps leaves out each step whose plan is in the list too.
func withoutSteps(list []store.Session) []store.Session {
	return slices.DeleteFunc(slices.Clone(list), func(s store.Session) bool {
		return slices.ContainsFunc(list, func(plan store.Session) bool { return plan.Work == s.Origin.Step.Plan })
	})
}

// resumePlan goes on with a plan, and with each of its steps that has failed or was stopped.
func (s *sessions) resumePlan(tx *store.Tx, c marker.Call, work string) error {
	plan, err := tx.LatestOfWork(work)
	if err != nil {
		return err
	}
	steps, err := tx.Steps(work)
	steps = slices.DeleteFunc(steps, func(s store.Session) bool { return s.State == store.Done || !s.State.Ended() })
	switch {
	case err != nil:
		return err
	case plan.State == store.Done:
		return fmt.Errorf("session %s is done; ask anew for more", plan.ID)
	case plan.State.Ended():
		if plan, err = s.jobs.Resume(tx, c.Actor, c.Origin, plan); err != nil {
			return err
		}
		c.Receipt(tx, plan)
	case len(steps) == 0:
		return fmt.Errorf("no step of session %s has failed or was stopped; `!status` tells what it waits for", plan.ID)
	}
	for _, step := range steps {
		err := tx.Try(func() error {
			resumed, err := s.jobs.Resume(tx, c.Actor, c.Origin, step)
			c.Receipt(tx, resumed)
			return err
		})
		if err != nil {
			tx.Post(c.Say(store.Refusal,
				fmt.Sprintf("Step %d cannot go on: %s", step.Origin.Step.Number, prose.Sentence(err.Error()))))
		}
	}
	return nil
}
