package doctor

import (
	"context"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/outside"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/roles"
	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// outside asks each MCP server for its tools, and calls none.
func (e *exam) outside(ctx context.Context) {
	const area = "tools"
	for _, name := range slices.Sorted(maps.Keys(e.state.MCPServers)) {
		server := e.state.MCPServers[name]
		switch missing, err := outside.Missing(ctx, server); {
		case err != nil:
			e.note(area, Fault, "%s cannot be reached (%v); check it under mcp_servers in config.yml", name, err)
		case len(missing) > 0:
			e.note(area, Fault, "%s has no tool %s; correct its list under mcp_servers in config.yml",
				name, strings.Join(missing, ", "))
		default:
			e.note(area, OK, "%s has the %s that config.yml lists. None was called",
				name, prose.Count(len(server.Tools), "tool"))
		}
	}
	check := func(holder string, tools []string) {
		if empty := e.state.EmptyGrants(tools); len(empty) > 0 {
			e.note(area, Warning, "%s is granted %s, which gives it nothing; list that under mcp_servers in config.yml",
				holder, strings.Join(empty, ", "))
		}
	}
	for _, a := range e.state.Fleet() {
		check(a.Handle, a.Tools)
	}
	for _, name := range slices.Sorted(maps.Keys(e.state.Types)) {
		check("The session type "+name, e.state.Types[name].Tools)
	}
	for _, name := range roles.Names() {
		if role, err := roles.Load(os.DirFS(e.state.HandbookDir), name); err == nil {
			check("The role "+name, role.Grants)
		}
	}
}
