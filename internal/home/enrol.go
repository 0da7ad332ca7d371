package home

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/handbook"
)

// Newcomers returns the agents in chat that lack only an entry in
// identities.yml. An agent that has an entry, even a revoked entry, is never new.
func (s *State) Newcomers() []handbook.Agent {
	return slices.DeleteFunc(slices.Clone(s.Book.Agents), func(a handbook.Agent) bool {
		_, listed := s.Identity(a.Handle)
		return listed || !a.InChat || s.enrollable(a) != nil
	})
}

func (s *State) enrollable(a handbook.Agent) error {
	found, ok := s.keys.find(a.Handle)
	switch {
	case !ok && a.Npub != "":
		return fmt.Errorf("%w; or remove agent.npub to get a new key", s.missingKey(a.Handle))
	case !ok:
		return nil
	case found.err != nil:
		return found.err
	case !matches(a, found.key):
		return wrongNpub(found.key.Npub())
	}
	if other, taken := s.Author(found.key.Public()); taken {
		return fmt.Errorf("%s holds the key of %s; remove it to get a new key", found.source, other.Handle)
	}
	return nil
}

// enrol gives each newcomer a key and an entry. The agent whose handle is hub becomes
// the meta-agent, and the others chat agents. The key comes first, so after a crash
// the next run finds the key and adds the entry.
func (s *State) enrol(hub string) error {
	var faults []error
	for _, a := range s.Newcomers() {
		id := config.Identity{Handle: a.Handle, Role: config.ChatAgent, Active: true}
		if a.Handle == hub {
			id.Role = config.Hub
		}
		key, err := s.keys.ensure(s.Dir, a.Handle)
		if err == nil {
			id.Keys = []string{key.Public()}
			err = config.AddIdentity(s.Dir, id)
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("cannot give %s a key and an entry in identities.yml: %w", a.Handle, err))
		}
	}
	return errors.Join(faults...)
}

// withNewcomers enrols the agents that s found to be new, and loads the result.
func (h *Home) withNewcomers(s *snapshot) *snapshot {
	if h.keyless || s.err != nil || len(s.state.Newcomers()) == 0 {
		return s
	}
	err := s.state.enrol("")
	s = h.load(s)
	if err != nil {
		s.state.problem("%v", err)
	}
	return s
}
