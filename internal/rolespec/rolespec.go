// Package rolespec turns the YAML spec of `!role` into an agent's definition.
//
// Cut finds the spec in a message, and Parse checks it against the fleet and
// names every fault at once. Render writes a new definition; Apply and Retire
// change one and keep the rest of it. Nothing here touches a file.
//
// A spec may come from a model, so it chooses only among the models, channels
// and skills that exist. Tools derive from the skills, and routes are never
// given. Its text stays text: no mandate, contract or prompt can add front
// matter or a section.
package rolespec

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/handbook"
)

// Spec is a role that Parse accepted. In an update, a zero field stays as it
// is, and a list that is empty but not nil is cleared.
type Spec struct {
	Name     string   `json:"name"`
	Model    string   `json:"model,omitzero"`
	Channels []string `json:"channels,omitzero"`
	Skills   []string `json:"skills,omitzero"`
	Mandate  string   `json:"mandate,omitzero"`
	Contract string   `json:"contract,omitzero"` // Markdown
	Prompt   string   `json:"prompt,omitzero"`
}

var (
	specKeys = []string{"name", "model", "channels", "skills", "mandate", "contract", "prompt"}
	required = []string{"name", "model", "mandate", "prompt"}
	sizes    = []string{"haiku", "sonnet", "opus"}

	// A name becomes a file's name and a mention.
	roleName = regexp.MustCompile(`^[a-z0-9](?:[a-z0-9_-]*[a-z0-9])?$`)
)

// Parse reads a spec, fenced or not. updating is the handle of the role to
// change, or empty for a new one. The error holds every fault, each with its fix.
func Parse(spec string, cfg *config.Config, book *handbook.Book, updating string) (Spec, error) {
	var r reader
	s, given := r.read(spec)
	updating = strings.ToLower(updating)
	if updating != "" {
		if s.Name != "" && s.Name != updating {
			r.fault("an update cannot rename a role: leave `name` out")
		}
		if given != nil && !slices.ContainsFunc(specKeys[1:], func(key string) bool { return given[key] != nil }) {
			r.fault("the update changes nothing: give at least one of %s", strings.Join(specKeys[1:], ", "))
		}
		s.Name = updating
		r.note(checkSubject(updating, cfg, book))
	} else {
		for _, key := range required {
			if given != nil && given[key] == nil {
				r.fault("`%s` is missing: add it", key)
			}
		}
		if s.Name != "" {
			r.note(checkNewName(s.Name, cfg, book))
		}
	}
	if s.Model != "" {
		s.Model = r.model(s.Model, cfg)
	}
	r.checkChannels(s.Channels, cfg)
	for i, slug := range s.Skills {
		skill, err := chatSkill(slug, book)
		s.Skills[i] = skill.Slug
		r.note(err)
	}
	if len(r.faults) > 0 {
		return Spec{}, errors.New(strings.Join(r.faults, "; "))
	}
	return s, nil
}

func checkNewName(name string, cfg *config.Config, book *handbook.Book) error {
	identity, listed := cfg.Identity(name)
	switch {
	case len(name) > 64 || !roleName.MatchString(name):
		return fmt.Errorf("%s is no name for a role: "+
			"use up to 64 of a-z and 0-9, with hyphens or underscores between them", quoted(name))
	case slices.Contains([]string{cfg.Owner, cfg.Hub(), cfg.Orchestrator(), "orchestrator", "index"}, name):
		return fmt.Errorf("the name %q is reserved: choose another", name)
	case listed && !identity.Active:
		return fmt.Errorf("%q was closed, and a name is never used twice: choose another", name)
	case defined(name, book):
		return fmt.Errorf("the role %q exists: choose another name, or use `!role update %[1]s`", name)
	case listed:
		return fmt.Errorf("the name %q is taken in identities.yml: choose another", name)
	}
	return nil
}

func checkSubject(name string, cfg *config.Config, book *handbook.Book) error {
	identity, listed := cfg.Identity(name)
	switch {
	case identity.Role == config.Hub:
		return fmt.Errorf("%s is the hub, whose definition is never changed from the chat: "+
			"the owner can edit it in the handbook", name)
	case !defined(name, book) || listed && identity.Role != config.ChatAgent:
		return fmt.Errorf("%s is not an agent's role: name one of the fleet, or create it with `!role`", quoted(name))
	case listed && !identity.Active:
		return fmt.Errorf("%s was closed: create a role with another name", name)
	case slices.ContainsFunc(book.Agents, func(a handbook.Agent) bool { return a.Handle == name && !a.InChat }):
		return fmt.Errorf("%s is not in chat: the owner can edit its definition in the handbook", name)
	}
	return nil
}

// defined counts a refused definition too: its file exists, and an update may mend it.
func defined(name string, book *handbook.Book) bool {
	return slices.ContainsFunc(book.Agents, func(a handbook.Agent) bool { return a.Handle == name }) ||
		slices.ContainsFunc(book.Refused, func(r handbook.Refusal) bool { return r.Handle == name })
}

// model accepts an id only if the owner has written it down, since any other id
// would fail at the role's first turn.
func (r *reader) model(name string, cfg *config.Config) string {
	if size := strings.ToLower(name); slices.Contains(sizes, size) {
		return size
	}
	for _, p := range cfg.Providers {
		if _, priced := p.Prices[name]; priced || slices.Contains(slices.Collect(maps.Values(p.Models)), name) {
			return name
		}
	}
	r.fault("the model %s is unknown: use haiku, sonnet, opus, or an id that a provider in config.yml names", quoted(name))
	return ""
}

func (r *reader) checkChannels(names []string, cfg *config.Config) {
	var open []string
	for _, channel := range cfg.Channels {
		if !channel.Archived {
			open = append(open, channel.Name)
		}
	}
	for _, name := range names {
		if !slices.Contains(open, name) {
			r.fault("there is no open channel %s: choose from %s, or create it first with `!channel`", quoted(name), flow(open))
		}
	}
}
