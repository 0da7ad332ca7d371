package openspec

import (
	"slices"
	"strings"
)

// A delta is what one file of a change does to one capability's spec.
type delta struct {
	purpose         string
	added, modified []group
	removed         []string
	renamed         []rename
}

type rename struct{ from, to string }

// A reporter records a problem of one file. Line 0 is the file as a whole.
type reporter func(line int, format string, args ...any)

var (
	deltaTitle  = pattern(`(?i)^(added|modified|removed|renamed) requirements$`)
	removedItem = pattern("^[-*+]\\s*`?###\\s*Requirement:\\s*(.+?)`?$")
	renamedItem = pattern("^[-*+]?\\s*(FROM|TO):\\s*`?###\\s*Requirement:\\s*(.+?)`?$")
	obligation  = pattern(`\b(?:SHALL|MUST)\b`)
	labelled    = pattern(`^\*\*[^*]+\*\*:`)
)

// operation returns ADDED, MODIFIED, REMOVED or RENAMED if p opens such a section.
func (p part) operation() string {
	if m := deltaTitle().FindStringSubmatch(p.title); m != nil && p.level == 2 {
		return strings.ToUpper(m[1])
	}
	return ""
}

func parseDelta(text string, report reporter) delta {
	parts, openFence := parse(text)
	if openFence > 0 {
		report(openFence, "this code block never ends; close it")
	}
	var d delta
	var operation string
	for _, g := range groups(parts) {
		head, name := g[0], g.name()
		switch {
		case head.level == 2:
			operation = head.operation()
			if head.isSection("Purpose") {
				d.purpose = strings.Trim(head.body(), "\n") // indentation keeps a line from being a heading
			}
		case name == "" && operation != "":
			report(head.line, "the heading %q is no requirement; "+
				"write `### Requirement: <name>` or `#### Scenario: <name>`, or make it plain text", head.title)
		case name == "":
		case operation == "ADDED":
			d.added = append(d.added, checkRequirement(g, report))
		case operation == "MODIFIED":
			d.modified = append(d.modified, checkRequirement(g, report))
		case operation == "REMOVED":
			d.removed = append(d.removed, name)
		case operation == "RENAMED":
			report(head.line, "a rename has no heading; "+
				"write `- FROM: ### Requirement: <old>` and `- TO: ### Requirement: <new>`")
		default:
			report(head.line, "the requirement %q is in no delta section; "+
				"put it under `## ADDED Requirements` or `## MODIFIED Requirements`", name)
		}
		for _, p := range g {
			if p.level > 0 && p.title == "" {
				report(p.line, "this heading has no text; give it some, or remove it")
			}
			d.readItems(operation, p, report)
		}
	}
	if len(d.added)+len(d.modified)+len(d.removed)+len(d.renamed) == 0 {
		report(0, "it changes no requirement; write `## ADDED Requirements` (or MODIFIED, REMOVED, RENAMED) "+
			"with a `### Requirement: <name>` under it, or remove the file")
	}
	d.checkOverlap(report)
	return d
}

func checkRequirement(g group, report reporter) group {
	// Lines such as "**Priority**: high" are the statement only if nothing else is.
	statement := slices.DeleteFunc(slices.Clone(g[0].prose), labelled().MatchString)
	if len(statement) == 0 {
		statement = g[0].prose
	}
	if !slices.ContainsFunc(statement, obligation().MatchString) {
		report(g[0].line, "the requirement %q states no obligation; "+
			"use SHALL or MUST in a sentence right under its heading", g.name())
	}
	if _, steps := g.scenarios(); !steps {
		report(g[0].line, "the requirement %q has no scenario with steps; "+
			"add `#### Scenario: <name>` with `- **WHEN** …` and `- **THEN** …` under it", g.name())
	}
	return g.named(g.name())
}

// readItems takes the removals and renames that are written as a list.
func (d *delta) readItems(operation string, p part, report reporter) {
	var from string
	unpaired := func(name string) {
		if name != "" {
			report(p.line, "the rename of %q is half written; give a FROM line and then its TO line", name)
		}
	}
	for _, line := range p.prose {
		if m := removedItem().FindStringSubmatch(line); m != nil && operation == "REMOVED" {
			d.removed = append(d.removed, bare(m[1]))
		}
		switch m := renamedItem().FindStringSubmatch(line); {
		case m == nil || operation != "RENAMED":
		case m[1] == "FROM":
			unpaired(from)
			from = bare(m[2])
		case from == "":
			unpaired(bare(m[2]))
		default:
			d.renamed, from = append(d.renamed, rename{from, bare(m[2])}), ""
		}
	}
	unpaired(from)
}

// checkOverlap allows each name one operation, so that their order in the file
// cannot matter. Only a rename's new name may be modified too.
func (d delta) checkOverlap(report reporter) {
	seen := map[string]string{}
	claim := func(name, operation string) {
		if earlier := seen[name]; earlier != "" && (earlier != "RENAMED TO" || operation != "MODIFIED") {
			report(0, "the requirement %q is under %s and again under %s; "+
				"keep one, and after a rename use the new name", name, earlier, operation)
		}
		seen[name] = operation
	}
	for _, r := range d.renamed {
		claim(r.from, "RENAMED FROM")
		claim(r.to, "RENAMED TO")
	}
	for _, name := range d.removed {
		claim(name, "REMOVED")
	}
	for _, g := range d.modified {
		claim(g.name(), "MODIFIED")
	}
	for _, g := range d.added {
		claim(g.name(), "ADDED")
	}
}
