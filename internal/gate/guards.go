package gate

import (
	"path"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// Guards names what a change does that could let wrong code pass, as far as its text tells.
// Changed assertions are in Assertions.
func (c Change) Guards() (guards []Place) {
	passed := map[string]bool{} // the literals in the tests' new lines
	for _, f := range c.tests {
		if what := c.weakens(f); what != "" {
			guards = append(guards, Place{Path: f.Path, What: what})
		}
		if !c.isCode(f) {
			continue
		}
		guards = append(guards, suppressions(f)...)
		for _, l := range gainedLines(f) {
			for _, literal := range slices.Concat(literals().FindAllString(l.text, -1), lists().FindAllString(l.text, -1)) {
				passed[value(literal)] = true
			}
			if name := c.readsSource(l); name != "" {
				guards = append(guards, Place{Path: f.Path, Line: l.number, What: "reads " + name + " as text"})
			}
		}
	}
	for _, f := range c.source {
		if lintSettings().MatchString(path.Base(f.Path)) && !f.Added {
			guards = append(guards, Place{Path: f.Path, What: "changes a linter's settings"})
		}
		guards = slices.Concat(guards, suppressions(f), specialCases(f, passed))
	}
	for _, f := range c.commented {
		guards = append(guards, suppressions(f)...)
	}
	return guards
}

func gainedLines(f File) []line {
	lines := codeOf(f.Path, f.New)
	compare(codeOf(f.Path, f.Old), lines)
	return slices.DeleteFunc(lines, func(l line) bool { return !l.gained })
}

var (
	lintSettings = pattern(`^(\.eslint(rc.*|ignore)|eslint\.config\..*|\.golangci\..*|\.?ruff\.toml|\.flake8|` +
		`\.?pylintrc|\.?mypy\.ini|biome\.jsonc?|\.?clippy\.toml|\.coveragerc|\.(nyc|c8)rc.*)$`)
	steps    = pattern(`&&|\|\||[;\n]`)
	forgives = pattern(`\|\||\b(if|case|exit|set \+e)\b|\.IGNORE\b|--passWithNoTests|--exit-zero`)
)

// weakens says how a change to a test file, or to what the test command does, lets more pass.
func (c Change) weakens(f File) string {
	_, extract := c.command.settingsIn(f)
	switch {
	case extract == nil && !c.isCode(f):
		return ""
	case f.Deleted:
		return "is deleted"
	case extract == nil:
		return silences(f)
	}
	before, after := extract(f.Old), extract(f.New)
	split := func(text string) []string {
		all := steps().Split(text, -1)
		for i := range all {
			all[i] = strings.Join(slices.DeleteFunc(strings.Fields(all[i]), c.addsTest), " ")
		}
		return all
	}
	kept := split(after)
	for _, step := range split(before) {
		isNote := step == "" || strings.HasSuffix(step, ":") || step[0] == '#' || strings.HasPrefix(step, "//")
		if !isNote && !slices.Contains(kept, step) {
			return "drops or alters a step of the tests: " + prose.Line(step, 150)
		}
	}
	if len(forgives().FindAllString(after, -1)) > len(forgives().FindAllString(before, -1)) ||
		strings.Count(after, "&&") < strings.Count(before, "&&") {
		return "lets a step of the tests be left out, or fail unseen"
	}
	return ""
}

func (c Change) addsTest(name string) bool {
	return slices.ContainsFunc(c.tests, func(f File) bool {
		return f.Added && f.Path == path.Clean(name) && isTestCode(f.Path)
	})
}

var suppression = pattern(`(//|/\*|#)\s*(eslint-disable|eslint [\w/-]+: *["']?(off|0)|(ox|ts)lint[-:]disable|` +
	`@ts-(ignore|nocheck|expect-error)|(biome|deno-lint)-ignore|(istanbul|c8|v8) ignore|(?i:nolint)|lint:(file-)?ignore|` +
	`#?nosec|(ruff: *|flake8: *)?(?i:noqa)|(type|pyright|ty): *ignore|mypy: *(ignore|disable)|` +
	`pylint: *(disable|skip-file)|` +
	`pragma: *no cover|shellcheck disable|rubocop:disable)|#!?\[allow\(|@SuppressWarnings|#pragma .* ignored`)

// suppressions finds the comments that switch a linter or a type checker off, and that a file did not have.
func suppressions(f File) (found []Place) {
	each := func(text string, visit func(l line, mark string)) {
		masked := mask(text, languageOf(f.Path))
		for _, l := range linesOf(text, languageOf(f.Path)) {
			at := suppression().FindStringIndex(l.text)
			if at != nil && masked[l.offset+at[0]] != filler {
				visit(l, strings.TrimSpace(l.text[at[0]:]))
			}
		}
	}
	had := map[string]int{}
	each(f.Old, func(_ line, mark string) { had[mark]++ })
	each(f.New, func(l line, mark string) {
		had[mark]--
		// In a test, an error that is expected is an assertion.
		if had[mark] < 0 && (!isTest(f.Path) || !strings.Contains(mark, "expect-error")) {
			found = append(found, Place{Path: f.Path, Line: l.number, What: "switches a check off: " + prose.Line(mark, 100)})
		}
	})
	return found
}

var reading = pattern(`(?i)\b(read_?(file|text)\w*|open|grep|cat|getsource)\b`)

// readsSource names the changed source file that a test's line reads as text. Such a test fails on every try,
// whatever the code does.
func (c Change) readsSource(l line) string {
	for _, f := range c.source {
		isCode := languageOf(f.Path) != data || scriptTypes[path.Ext(f.Path)]
		if isCode && reading().MatchString(l.code) && !strings.Contains(l.code, "|") &&
			strings.Contains(l.text, path.Base(f.Path)) {
			return f.Path
		}
	}
	return ""
}
