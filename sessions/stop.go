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

// toStop returns the session with the given id; or all that the caller may
// stop; or, with no argument, the only such one.
func toStop(tx *store.Tx, c marker.Call) ([]store.Session, error) {
	id := c.Args[0]
	if id != "" && id != "all" {
		s, err := tx.Session(id)
		switch {
		case errors.Is(err, store.ErrNotFound):
			return nil, fmt.Errorf("there is no session %s; `!status` lists those under way", id)
		case err != nil:
			return nil, err
		case !mayControl(c, s):
			return nil, fmt.Errorf("only the owner, or whoever asked for session %s, can stop it; ask %s", id, s.Origin.Person)
		case s.State.Ended():
			return nil, fmt.Errorf("session %s has already ended as %s", id, s.State)
		}
		return []store.Session{s}, nil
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
