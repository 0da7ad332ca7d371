package openspec

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// minPurpose is the fewest characters that OpenSpec's strict rules take as a purpose.
const minPurpose = 50

var placeholder = pattern(`(?im)^\s*(?:TBD|TODO)\b`)

// A spec is a capability's file, cut around the requirements in it.
type spec struct {
	name                        string
	before, requirements, after []group
}

// newSpec returns the text that a capability starts with.
func newSpec(capability, id, purpose string) string {
	if placeholder().MatchString(purpose) {
		purpose = ""
	}
	if utf8.RuneCountInString(strings.TrimSpace(purpose)) < minPurpose {
		origin := fmt.Sprintf("This spec holds the requirements for %s, which began with the change %s.", capability, id)
		purpose = strings.TrimLeft(purpose+"\n\n"+origin, "\n")
	}
	return fmt.Sprintf("# %s Specification\n\n## Purpose\n\n%s\n\n## Requirements\n", capability, purpose)
}

// apply returns the spec in the file name as the delta leaves it, or "" if no
// requirement is left. The rest of the file stays as it is written.
func (d delta) apply(name, text string, report reporter) string {
	parts, openFence := parse(text)
	all := groups(parts)
	start := 1 + slices.IndexFunc(all, func(g group) bool { return g[0].isSection("Requirements") })
	if start == 0 || openFence > 0 {
		report(0, "it cannot be applied until %s has a `## Requirements` section "+
			"and closes its code blocks; mend that file first", name)
		return text
	}
	end := start
	for end < len(all) && all[end][0].level == 3 {
		end++
	}
	s := spec{name, all[:start], slices.Clone(all[start:end]), all[end:]}

	for _, r := range d.renamed {
		if i := s.find("RENAMED", r.from, report); i >= 0 && (alike(r.from, r.to) || s.free(r.to, report)) {
			s.requirements[i] = s.requirements[i].named(r.to)
		}
	}
	for _, name := range d.removed {
		if i := s.find("REMOVED", name, report); i >= 0 {
			s.requirements = slices.Delete(s.requirements, i, i+1)
		}
	}
	for _, g := range d.modified {
		if i := s.find("MODIFIED", g.name(), report); i >= 0 {
			checkScenariosKept(s.requirements[i], g, report)
			s.requirements[i] = g
		}
	}
	for _, g := range d.added {
		// A spec may have been brought up to date ahead of the archiving.
		there := slices.ContainsFunc(s.requirements, func(old group) bool {
			return strings.TrimSpace(old.source()) == strings.TrimSpace(g.source())
		})
		if !there && s.free(g.name(), report) {
			s.requirements = append(s.requirements, g)
		}
	}
	return s.text(strings.HasPrefix(text, bom), strings.Contains(text, "\r\n"))
}

func (s spec) find(operation, name string, report reporter) int {
	names := make([]string, len(s.requirements))
	for i, g := range s.requirements {
		names[i] = g.name()
	}
	i := slices.Index(names, name)
	if i < 0 || name == "" {
		report(0, "%s names %q, which is not in %s; use one of its exact names, %q, or put a new requirement under ADDED",
			operation, name, s.name, names)
		return -1
	}
	return i
}

func (s spec) free(name string, report reporter) bool {
	i := slices.IndexFunc(s.requirements, func(g group) bool { return alike(g.name(), name) })
	if i >= 0 {
		report(0, "%s already has the requirement %q; change it under MODIFIED, or choose another name",
			s.name, s.requirements[i].name())
	}
	return i < 0
}

func checkScenariosKept(old, modified group, report reporter) {
	had, _ := old.scenarios()
	has, _ := modified.scenarios()
	for _, name := range had {
		if i := slices.Index(has, name); i >= 0 {
			has = slices.Delete(has, i, i+1)
		} else {
			report(modified[0].line, "the requirement %q would lose its scenario %q; "+
				"repeat that here, because MODIFIED replaces all of it", modified.name(), name)
		}
	}
}

func (s spec) text(withBOM, crlf bool) string {
	if !slices.ContainsFunc(s.requirements, func(g group) bool { return g.name() != "" }) {
		return ""
	}
	blocks := []string{slices.Concat(s.before...).source()}
	for _, g := range s.requirements {
		blocks = append(blocks, g.source())
	}
	if len(s.after) > 0 {
		blocks = append(blocks, slices.Concat(s.after...).source())
	}
	for i, block := range blocks {
		blocks[i] = strings.TrimRight(block, "\n") + "\n"
	}
	text := strings.Join(blocks, "\n")
	if crlf {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	if withBOM {
		text = bom + text
	}
	return text
}
