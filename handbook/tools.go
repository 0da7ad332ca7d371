package handbook

import (
	"slices"
	"strings"
)

const readShell = "ReadShell"

var (
	baseTools    = []string{"Read", "Grep", "Glob"}
	writingTools = []string{"Write", "Edit", "MultiEdit", "NotebookEdit", "Bash"}
	knownTools   = slices.Concat(baseTools, writingTools, []string{"WebFetch", "WebSearch", readShell})
)

// Tools returns the tools of an agent in chat: the base tools and the tools of its skills,
// without the denied tools.
func Tools(skills []Skill, denied []string) []string {
	all := list(slices.Clone(baseTools))
	for _, skill := range skills {
		all = append(all, skill.Tools...)
	}
	denied = list(denied).normal(toolName)
	return slices.DeleteFunc(all.normal(toolName), func(tool string) bool {
		return slices.ContainsFunc(denied, func(name string) bool { return overlap(name, tool) })
	})
}

// overlap reports whether two names share a tool: they are equal, or one grants a whole MCP server and
// the other a tool of that server.
func overlap(a, b string) bool {
	return a == b || strings.HasPrefix(a, "mcp__") && (strings.HasPrefix(a, b+"__") || strings.HasPrefix(b, a+"__"))
}

// WritingTools returns the skill's tools that write or run commands. No agent in chat
// may have a skill with such a tool.
func (s Skill) WritingTools() []string {
	return slices.DeleteFunc(slices.Clone(s.Tools), func(tool string) bool { return !writes(tool) })
}

// toolName gives a tool one spelling, so that no other spelling slips past a deny list.
func toolName(name string) string {
	if name == "Bash(python3 agents/readshell.py:*)" {
		return readShell
	}
	if i := slices.IndexFunc(knownTools, func(known string) bool { return strings.EqualFold(known, name) }); i >= 0 {
		return knownTools[i]
	}
	return name
}

func writes(tool string) bool {
	base, _, _ := strings.Cut(tool, "(")
	return slices.Contains(writingTools, toolName(strings.TrimSpace(base)))
}
