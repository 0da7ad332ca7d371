package doctor

import (
	"encoding/json"
	"os"
	"slices"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent"
	"github.com/ratatoskr/ratatoskr/internal/agent/anthropic"
	"github.com/ratatoskr/ratatoskr/internal/agent/openai"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/roles"
)

func modelID(p config.Provider, name string) string {
	if p.Kind == config.Anthropic {
		return anthropic.ModelID(p, name)
	}
	return openai.ModelID(p, name)
}

// modelsAt returns the ids that agents, session types and roles would ask p for. Any provider may
// stand in for haiku, sonnet or opus, but a model id is meant only for the provider of first choice.
func (e *exam) modelsAt(p config.Provider) (ids []string) {
	providers := agent.Providers(e.state.Config)
	ask := func(wanted, name string) {
		first := slices.IndexFunc(providers, func(p config.Provider) bool { return p.Name == wanted })
		if first < 0 {
			first = max(0, slices.IndexFunc(providers, func(p config.Provider) bool { return string(p.Kind) == wanted }))
		}
		if slices.Contains([]string{"haiku", "sonnet", "opus"}, name) || providers[first].Name == p.Name {
			ids = append(ids, modelID(p, name))
		}
	}
	for _, a := range e.state.Fleet() {
		ask(a.Provider, a.Model)
	}
	for _, t := range e.state.Types {
		ask("", t.Model)
	}
	for _, name := range roles.Names() {
		if role, err := roles.Load(os.DirFS(e.state.HandbookDir), name); err == nil {
			ask(role.ModelOn(providers))
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// unlisted returns the ids that a list of models lacks. It returns none if the list is incomplete.
func unlisted(body []byte, ids []string) []string {
	type entry struct{ ID string }
	var list struct {
		Data    []entry
		HasMore bool `json:"has_more"`
	}
	if json.Unmarshal(body, &list) != nil || list.Data == nil || list.HasMore {
		return nil
	}
	return slices.DeleteFunc(ids, func(id string) bool { return slices.Contains(list.Data, entry{id}) })
}
