package sessions

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

func (s *sessions) stop(tx *store.Tx, c marker.Call) error {
	if ended, err := c.Controlled(tx, c.Args[0]); err == nil { // on an error, toStop says what is wrong
		if followed, err := s.conductor.StopFollowing(tx, c.Config, ended); followed || err != nil {
			text := fmt.Sprintf("Session %s has ended, and now no review or conflict sends it back to work.", ended.ID)
			tx.Post(c.Say(store.Receipt, text))
			return err
		}
	}
	targets, err := toStop(tx, c)
	if err != nil {
		return err
	}
	if len(targets) == 1 { // a mission's workers stop with the mission, and a plan's steps with the plan
		workers, workersErr := s.workers(tx, targets[0])
		steps, stepsErr := openSteps(tx, targets[0])
		if err := errors.Join(workersErr, stepsErr); err != nil {
			return err
		}
		targets = slices.Concat(targets, workers, steps)
	}
	tx.Post(c.Say(store.Receipt, "Stopping "+describe(targets)+"."))
	for _, target := range targets {
		if err := s.jobs.Stop(tx, target, c.Actor); err != nil {
			return err
		}
	}
	return nil
}

// toStop returns the session with the given id. For "all" it returns every session that the
// caller may stop and, with no argument, the only such session.
func toStop(tx *store.Tx, c marker.Call) ([]store.Session, error) {
	id := c.Args[0]
	if id == "" && c.IsAgent() { // by the time the marker runs, another session may be the only one
		return nil, errors.New("an agent must say what to stop; write `!stop <id>` or `!stop all`")
	}
	if id != "" && id != "all" {
		s, err := c.Controlled(tx, id)
		if err != nil || !s.State.Ended() {
			return []store.Session{s}, err
		}
		held, err := openSteps(tx, s) // a plan that has failed may still have open steps
		if err == nil && len(held) == 0 {
			err = fmt.Errorf("session %s has already ended as %s", id, s.State)
		}
		return held, err
	}
	open, err := tx.OpenSessions()
	if err != nil {
		return nil, err
	}
	open = slices.DeleteFunc(open, func(s store.Session) bool { return !c.MayControl(s) })
	if id == "" {
		open = withoutSteps(open)
	}
	switch {
	case len(open) == 0:
		return nil, errors.New("no session that you may stop is under way")
	case len(open) > 1 && id == "":
		return nil, fmt.Errorf("several sessions are under way: %s; write `!stop <id>` or `!stop all`", describe(open))
	}
	return open, nil
}

func describe(list []store.Session) string {
	names := make([]string, len(list))
	for i, s := range list {
		names[i] = fmt.Sprintf("%s (%s)", s.ID, s.Title)
	}
	return strings.Join(names, ", ")
}

func (s *sessions) steer(tx *store.Tx, c marker.Call) error {
	target, err := c.Controlled(tx, c.Args[0])
	if err != nil {
		return err
	}
	_, isBuild, err := s.conductor.Build(target)
	switch {
	case err != nil:
		return err
	case target.State.Ended():
		return fmt.Errorf("session %s has ended as %s; `!resume` it first, or ask anew", target.ID, target.State)
	case !target.Slot && !isBuild:
		return fmt.Errorf("no agent is left to steer in session %s; `!stop` it, and ask anew", target.ID)
	}
	tx.Steer(target, c.Actor, c.Args[1])
	tx.PassFiles(c.Origin, target.Work)
	if err := s.conductor.Amended(tx, c.Caller, target, "steered it"); err != nil {
		return err
	}
	if isBuild && !target.Slot {
		tx.VoidApprovals(target.ID) // the approvals are for work that will be done again
	}
	post := c.Say(store.Receipt, fmt.Sprintf("Session %s takes that in from its next agent run on.", target.ID))
	post.Text += c.Words(c.Args[1])
	post.Session = target.ID
	tx.Post(post)
	return s.jobs.Nudge(tx, target.ID)
}

func (s *sessions) resume(tx *store.Tx, c marker.Call) error {
	id := c.Args[0]
	if request, err := tx.Approval(id); err == nil {
		id = request.Session
	}
	old, err := c.Controlled(tx, id)
	if err != nil {
		return err
	}
	switch {
	case old.Kind == store.PlanKind:
		return s.resumePlan(tx, c, old.Work)
	case old.State == store.Done:
		return fmt.Errorf("session %s is done; ask anew for more", id)
	case !old.State.Ended():
		return fmt.Errorf("session %s is still %s; `!status` tells what it waits for", id, old.State)
	}
	resumed, err := s.jobs.Resume(tx, c.Actor, c.Origin, old)
	if err != nil {
		return err
	}
	c.Receipt(tx, resumed)
	return nil
}
