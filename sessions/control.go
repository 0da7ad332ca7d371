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
	targets, err := toStop(tx, c)
	if err != nil {
		return err
	}
	if len(targets) == 1 { // a mission's workers go with it
		workers, err := s.workers(tx, targets[0])
		if targets = append(targets, workers...); err != nil {
			return err
		}
	}
	tx.Post(c.Say(store.Receipt, "Stopping "+describe(targets)+"."))
	for _, target := range targets {
		if err := s.jobs.Stop(tx, target, c.Actor); err != nil {
			return err
		}
	}
	return nil
}

func mayControl(c marker.Call, s store.Session) bool {
	return c.Actor == c.Owner || c.Actor == s.Origin.Person
}

// controlled returns a session that the caller may control.
func controlled(tx *store.Tx, c marker.Call, id string) (store.Session, error) {
	s, err := tx.Session(id)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return s, fmt.Errorf("there is no session %s; `!status` lists those under way", id)
	case err == nil && !mayControl(c, s):
		return s, fmt.Errorf("only the owner, or whoever asked for session %s, controls it; ask %s", id, s.Origin.Person)
	}
	return s, err
}

// toStop returns the session with the given id; or all that the caller may
// stop; or, with no argument, the only such one.
func toStop(tx *store.Tx, c marker.Call) ([]store.Session, error) {
	id := c.Args[0]
	if id != "" && id != "all" {
		s, err := controlled(tx, c, id)
		if err == nil && s.State.Ended() {
			err = fmt.Errorf("session %s has already ended as %s", id, s.State)
		}
		return []store.Session{s}, err
	}
	open, err := tx.OpenSessions()
	if err != nil {
		return nil, err
	}
	open = slices.DeleteFunc(open, func(s store.Session) bool { return !mayControl(c, s) })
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
	target, err := controlled(tx, c, c.Args[0])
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
	post := c.Say(store.Receipt, fmt.Sprintf("Session %s takes that in from its next agent run on.", target.ID))
	post.Session = target.ID
	tx.Post(post)
	return s.jobs.Nudge(tx, target.ID)
}

func (s *sessions) resume(tx *store.Tx, c marker.Call) error {
	id := c.Args[0]
	if request, err := tx.Approval(id); err == nil {
		id = request.Session
	}
	old, err := controlled(tx, c, id)
	switch {
	case err != nil:
		return err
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
