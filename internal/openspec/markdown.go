package openspec

import (
	"strings"
)

// A part is a heading and the lines up to the next heading. OpenSpec reads Markdown
// by the line, so a CommonMark parser would disagree with OpenSpec.
type part struct {
	level  int // 0 for what precedes the first heading
	title  string
	line   int
	source string   // as written, with the heading
	prose  []string // the lines under the heading, trimmed, less code and blanks
}

var (
	headingLine      = pattern(`(?i)^(?:(#{1,6})[\s\p{Zs}]|(###)(requirement:))(.*)`)
	closingHashes    = pattern(`[ \t]+#+$`)
	fenceMark        = pattern("^(?:`{3,}|~{3,})")
	requirementTitle = pattern(`(?i)^requirement:\s*(\S.*)`)
	scenarioLabel    = pattern(`(?i)^scenario:`)

	newlines = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

const bom = "\ufeff"

// parse cuts text into parts. It also returns the line of a code fence that is never closed, or 0.
func parse(text string) (parts []part, openFence int) {
	text = newlines.Replace(strings.TrimPrefix(text, bom))
	parts = []part{{line: 1}}
	var fence string
	var number, start, at int
	for line := range strings.Lines(text) {
		number++
		content := strings.TrimSpace(line)
		mark := fenceMark().FindString(content)
		switch m := headingLine().FindStringSubmatch(strings.TrimSuffix(line, "\n")); {
		case fence != "":
			if mark == content && strings.HasPrefix(mark, fence) {
				fence, openFence = "", 0
			}
		case mark != "":
			fence, openFence = mark, number
		case m != nil:
			parts, start = append(parts, part{level: len(m[1] + m[2]), title: strings.TrimSpace(m[3] + m[4]), line: number}), at
		case content != "":
			parts[len(parts)-1].prose = append(parts[len(parts)-1].prose, content)
		}
		at += len(line)
		parts[len(parts)-1].source = text[start:at]
	}
	return parts, openFence
}

func (p part) body() string {
	_, body, _ := strings.Cut(p.source, "\n")
	return body
}

func (p part) isSection(title string) bool { return p.level == 2 && strings.EqualFold(p.title, title) }

// A group is a heading of level 3 or above, with the deeper ones under it.
type group []part

func groups(parts []part) []group {
	var all []group
	for _, p := range parts {
		if p.level > 3 {
			all[len(all)-1] = append(all[len(all)-1], p)
		} else {
			all = append(all, group{p})
		}
	}
	return all
}

// name returns the name of the requirement that g is, or "".
func (g group) name() string {
	if m := requirementTitle().FindStringSubmatch(g[0].title); m != nil && g[0].level == 3 {
		return bare(m[1])
	}
	return ""
}

// named returns g under the usual heading for a requirement of that name.
func (g group) named(name string) group {
	head := g[0]
	head.title = "Requirement: " + name
	head.source = "### " + head.title + "\n" + head.body()
	return append(group{head}, g[1:]...)
}

func (g group) source() string {
	var all strings.Builder
	for _, p := range g {
		all.WriteString(p.source)
	}
	return all.String()
}

// scenarios returns the names of g's scenarios, and whether any of them has steps.
func (g group) scenarios() (names []string, steps bool) {
	for _, p := range g[1:] {
		if p.level == 4 {
			names = append(names, bare(scenarioLabel().ReplaceAllString(p.title, "")))
		}
		steps = steps || names != nil && (p.level > 4 || strings.TrimSpace(p.body()) != "")
	}
	return names, steps
}

func bare(name string) string { return strings.TrimSpace(closingHashes().ReplaceAllString(name, "")) }

// alike reports whether two names differ only in letter case and spacing.
func alike(a, b string) bool {
	return strings.EqualFold(strings.Join(strings.Fields(a), " "), strings.Join(strings.Fields(b), " "))
}
