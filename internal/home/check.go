package home

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/handbook"
)

func (s *State) problem(format string, args ...any) {
	s.Problems = append(s.Problems, fmt.Sprintf(format, args...))
}

// checkOrchestrator checks the orchestrator's key. Without that key the hub can say
// nothing, not even what is wrong.
func (s *State) checkOrchestrator() error {
	id, _ := s.Identity(s.Orchestrator())
	if _, err := s.keyOf(id); err != nil {
		return fmt.Errorf("the hub cannot sign as %s: %w", id.Handle, err)
	}
	return nil
}

// check compares the files with each other, and so finds the fleet. A keyless
// home has no fleet.
func (s *State) check(keyless bool) {
	s.Problems = slices.Concat(s.Problems, s.Warnings, s.Book.Warnings)
	for _, r := range s.Book.Refused {
		s.problem("%s does not start, because the gate refuses %s:\n- %s",
			r.Handle, r.File, strings.Join(r.Reasons, "\n- "))
	}
	for _, a := range s.Book.Agents {
		id, listed := s.Identity(a.Handle)
		if keyless || !a.InChat || listed && !id.Active {
			continue // retiring an agent is no fault
		}
		if err := s.checkKey(a); err != nil {
			s.problem("%s does not start: %v.", a.Handle, err)
			continue
		}
		s.fleet = append(s.fleet, a)
		s.checkReferences(a)
	}
	for _, ch := range s.Channels {
		if !ch.Archived && ch.DefaultAgent != "" && !s.accountedFor(ch.DefaultAgent) {
			s.problem("The default_agent of #%s, %s, is not an active agent in chat; "+
				"name another in channels.yml, or define it in docs/agents/%[2]s.md.", ch.Name, ch.DefaultAgent)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Types)) {
		s.checkType(s.Types[name])
	}
}

var errNotEnrolled = errors.New("it has no entry in identities.yml yet; " +
	"the hub adds one at the next edit after which all files load and can be written")

func (s *State) checkKey(a handbook.Agent) error {
	id, listed := s.Identity(a.Handle)
	if !listed {
		if err := s.enrollable(a); err != nil {
			return err
		}
		return errNotEnrolled
	}
	if !isAgent(id) {
		return fmt.Errorf("identities.yml gives that handle the rol %s; rename the definition, or make it a chat-agent",
			id.Role)
	}
	key, err := s.keyOf(id)
	if err == nil && !matches(a, key) {
		err = wrongNpub(key.Npub())
	}
	return err
}

func wrongNpub(npub string) error {
	return fmt.Errorf("the npub in its definition is not that of its key, %s; correct or remove agent.npub", npub)
}

func (s *State) checkReferences(a handbook.Agent) {
	check := func(key string, names []string) {
		for _, name := range names {
			if _, ok := s.Channel(name); !ok {
				s.problem("%s lists #%s under chat.%s, but there is no such channel; "+
					"add it to channels.yml, or remove it from the definition.", a.Handle, name, key)
			}
		}
	}
	check("channels", a.Channels)
	check("routes", a.Routes)

	named := func(p config.Provider) bool { return p.Name == a.Provider || string(p.Kind) == a.Provider }
	if a.Provider != "" && len(s.Providers) > 0 && !slices.ContainsFunc(s.Providers, named) {
		s.problem("%s asks for the provider %s, which config.yml does not list; "+
			"add it there, or remove agent.provider.", a.Handle, a.Provider)
	}
}

// accountedFor reports whether an agent runs or has a Problem of its own, so
// that one fault is told once.
func (s *State) accountedFor(handle string) bool {
	if id, listed := s.Identity(handle); listed && !id.Active {
		return false
	}
	return s.Defines(handle)
}

// Defines reports whether the handbook means handle to be in the chat, whether
// or not the gate lets the agent start.
func (s *State) Defines(handle string) bool {
	return slices.ContainsFunc(s.Book.Refused, func(r handbook.Refusal) bool { return r.Handle == handle }) ||
		slices.ContainsFunc(s.Book.Agents, func(a handbook.Agent) bool { return a.Handle == handle && a.InChat })
}

func (s *State) checkType(t config.SessionType) {
	for _, handle := range t.Starters {
		if _, listed := s.Identity(handle); !listed && !s.accountedFor(handle) {
			s.problem("The session type %s lists the starter %s, who is not in identities.yml; "+
				"correct or remove that name in sessions.yml.", t.Name, handle)
		}
	}
	if _, ok := s.Signer(t.Identity); t.Identity != "" && !ok && !s.accountedFor(t.Identity) {
		s.problem("The session type %s cannot post as %s, who is not an agent with a key here; "+
			"correct or remove its identity in sessions.yml.", t.Name, t.Identity)
	}
}

// WhyAbsent says why an agent that the handbook defines is not in the Fleet.
func (s *State) WhyAbsent(a handbook.Agent) string {
	if id, listed := s.Identity(a.Handle); listed && !id.Active {
		return "it is not active in identities.yml"
	}
	if !a.InChat {
		return "its definition has no agent.chat, or a status that is not active"
	}
	return fmt.Sprint(s.checkKey(a))
}
