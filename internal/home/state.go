package home

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/handbook"
	"github.com/ratatoskr/ratatoskr/internal/relay"
)

// State is the home folder at one moment. Nothing in it may be changed.
type State struct {
	*config.Config
	Book           *handbook.Book
	HandbookDir    string
	Problems       []string  // for the owner, each with its fix
	ChannelsEdited time.Time // when channels.yml was written

	keys  keyring
	fleet []handbook.Agent
}

// Fleet returns the agents that can chat, by handle. Each passed the gate, is
// in chat, is an active agent in identities.yml, and has its key here.
func (s *State) Fleet() []handbook.Agent { return slices.Clone(s.fleet) }

// Agent returns the member of the fleet with this handle, in any letter case.
func (s *State) Agent(handle string) (handbook.Agent, bool) {
	id, _ := s.Identity(handle)
	if i := slices.IndexFunc(s.fleet, func(a handbook.Agent) bool { return a.Handle == id.Handle }); i >= 0 {
		return s.fleet[i], true
	}
	return handbook.Agent{}, false
}

// Stalled reports whether handle is an agent that a Problem keeps from running.
// A retired agent is not stalled.
func (s *State) Stalled(handle string) bool {
	_, runs := s.Agent(handle)
	return !runs && s.accountedFor(handle)
}

// Signer returns the key of an agent or the orchestrator. The identity need not be
// active, so that what an agent said before it was retired can still be sent.
func (s *State) Signer(handle string) (relay.Identity, bool) {
	id, _ := s.Identity(handle)
	if !isAgent(id) && id.Role != config.Orchestrator {
		return relay.Identity{}, false
	}
	key, err := s.keyOf(id)
	if err != nil {
		return relay.Identity{}, false
	}
	return relay.Identity{Name: id.Handle, Key: key, AuthTag: id.AuthTag}, true
}

// Secrets returns both spellings of every secret key that was found, usable or
// not, the owner's among them.
func (s *State) Secrets() []string { return slices.Clone(s.keys.secrets) }

// StrayKeys returns the files and variables that hold a key with which the
// hub never signs.
func (s *State) StrayKeys() (sources []string) {
	var used []string
	use := func(handle string) {
		found, _ := s.keys.find(handle)
		used = append(used, found.source)
	}
	for _, id := range s.Identities {
		if isAgent(id) || id.Role == config.Orchestrator {
			use(id.Handle)
		}
	}
	for _, a := range s.Book.Agents {
		use(a.Handle)
	}
	for _, keys := range []map[string]foundKey{s.keys.files, s.keys.env} {
		for _, found := range keys {
			if !slices.Contains(used, found.source) {
				sources = append(sources, found.source)
			}
		}
	}
	slices.Sort(sources)
	return sources
}

func isAgent(id config.Identity) bool { return id.Role == config.Hub || id.Role == config.ChatAgent }

func (s *State) keyPath(handle string) string { return filepath.Join(s.Dir, KeysDir, handle) }

func (s *State) keyOf(id config.Identity) (relay.Key, error) {
	switch found, ok := s.keys.find(id.Handle); {
	case !ok:
		return relay.Key{}, s.missingKey(id.Handle)
	case found.err != nil:
		return relay.Key{}, found.err
	case found.key.Public() != id.Keys[0]:
		return relay.Key{}, fmt.Errorf("%s holds the key of %s, and identities.yml lists another for %s; "+
			"correct one of them", found.source, found.key.Npub(), id.Handle)
	default:
		return found.key, nil
	}
}

func (s *State) missingKey(handle string) error {
	return fmt.Errorf("its secret key is missing; put it in %s with mode 600, or in %s",
		s.keyPath(handle), keyVariable(handle))
}

// matches reports whether key is the one that a definition asks for, if any.
func matches(a handbook.Agent, key relay.Key) bool {
	return a.Npub == "" || strings.EqualFold(a.Npub, key.Npub()) || strings.EqualFold(a.Npub, key.Public())
}
