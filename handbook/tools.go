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

// Tools returns those of an agent in chat: the base tools and its skills', less
// those that it denies.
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

// overlap also holds between the grant of a whole MCP server and that of one of its tools.
func overlap(a, b string) bool {
	return a == b || strings.HasPrefix(a, "mcp__") && (strings.HasPrefix(a, b+"__") || strings.HasPrefix(b, a+"__"))
}

// WritingTools returns the skill's tools that write or run commands. With any,
// no agent in chat may have the skill.
func (s Skill) WritingTools() []string {
	return slices.DeleteFunc(slices.Clone(s.Tools), func(tool string) bool { return !writes(tool) })
}

// toolName gives a tool one spelling, so that no other slips past a deny list.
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
