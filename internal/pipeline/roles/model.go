package roles

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
)

var sizes = []string{"haiku", "sonnet", "opus"}

// ModelOn returns the model to ask for, and the name of the provider that has it, or "" when any provider will do.
// OpenCode's provider/id form is kept only if that provider is configured. Other providers do not know the id, so
// they are asked for a size.
func (r Role) ModelOn(providers []config.Provider) (provider, model string) {
	model, _, _ = strings.Cut(r.Model, "#") // OpenCode's variant, such as #high
	prefix, id, qualified := strings.Cut(model, "/")
	if !qualified {
		return "", spell(model)
	}
	i := slices.IndexFunc(providers, func(p config.Provider) bool { return strings.EqualFold(p.Name, prefix) })
	if i < 0 {
		i = slices.IndexFunc(providers, func(p config.Provider) bool { return strings.EqualFold(string(p.Kind), prefix) })
	}
	if i >= 0 {
		return providers[i].Name, spell(id)
	}
	for _, size := range sizes {
		if strings.Contains(strings.ToLower(id), size) {
			return "", size
		}
	}
	return "", "sonnet"
}

// OnShortRoad returns the role as it runs for a small task: on sonnet in place of opus.
// A model that the owner has chosen stays, and so does the security reviewer's.
func (r Role) OnShortRoad() Role {
	if r.Model == "opus" && !r.ownModel && r.Name != "security-reviewer" {
		r.Model = "sonnet"
	}
	return r
}

// spell puts a size in lower case and leaves an id alone.
func spell(model string) string {
	if size := strings.ToLower(model); slices.Contains(sizes, size) {
		return size
	}
	return cmp.Or(model, "sonnet")
}
