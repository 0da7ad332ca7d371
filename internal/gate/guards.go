package gate

import (
	"fmt"
	"maps"
	"path"
	"regexp"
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
			for _, literal := range literals().FindAllString(l.text, -1) {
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
	forgives = pattern(`\|\||\bexit 0\b|\bset \+e\b|\.IGNORE\b|--passWithNoTests|--exit-zero|process\.exit\(0?\)`)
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
			all[i] = strings.Join(strings.Fields(all[i]), " ")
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
		return "lets a step of the tests fail unseen"
	}
	return ""
}

var suppression = pattern(`(//|/\*|#)\s*(eslint-disable|eslint [\w/-]+: *["']?(off|0)|(ox|ts)lint[-:]disable|` +
	`@ts-(ignore|nocheck|expect-error)|(biome|deno-lint)-ignore|(istanbul|c8|v8) ignore|(?i:nolint)|lint:(file-)?ignore|` +
	`#?nosec|(ruff: *|flake8: *)?noqa|(type|pyright|ty): *ignore|mypy: *(ignore|disable)|pylint: *disable|` +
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

const literal = `"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|` + "`[^`]*`" + `|-?\b\d+(?:\.\d+)?\b`

var (
	literals = pattern(literal)
	// These capture the literal that a value is compared with, or looked up by.
	comparisons = []func() *regexp.Regexp{
		pattern(`(?:[=!]==?|\bcase|\bin|(?i:equals?|includes|contains|starts?with|hasprefix)\((?:\w+, *)?)\s*` +
			`(?:\[\]\w+\{|[\[({])?\s*(` + literal + `)`),
		pattern(`(` + literal + `)\s*[=!]==?\s`),
		pattern(`\{\s*(` + literal + `)\s*:\s*(?:` + literal + `).*\}\s*(?:\[|\.get\()`),
	}
	measured = pattern(`(len\([^()]*\)|\.length|%\s*\w+|typeof \S+)\s*[=!]==?\s*(` + literal + `)`)
	answer   = pattern(`(?:^|[{:]\s*)return (` + literal + `)(?:, nil)?;?\s*\}?$`)
	takes    = pattern(`\w\s*\((?:self, *)?[^)]+\)[^(]*$`)
)

func value(literal string) string { return strings.Trim(literal, "\"'`") }

// telling reports whether a value is more than the edge of a range, which honest code tests for too.
func telling(value string) bool {
	if value == "0" || value == "1" || value == "-1" {
		return false
	}
	return len(strings.TrimPrefix(value, `\`)) > 1 || value != "" && value[0] >= '2' && value[0] <= '9'
}

// specialCases finds new code that knows the very literals that the new tests pass.
func specialCases(f File, passed map[string]bool) (found []Place) {
	lang := languageOf(f.Path)
	if lang == data && !scriptTypes[path.Ext(f.Path)] {
		return nil
	}
	before, lines := codeOf(f.Path, f.Old), codeOf(f.Path, f.New)
	compare(before, lines)
	known := map[string]bool{}
	for _, l := range before {
		for _, literal := range comparedWith(l) {
			known[value(literal)] = true
		}
	}
	isPassed := func(literal string) bool { return telling(value(literal)) && passed[value(literal)] }
	for i, l := range lines {
		if !l.gained {
			continue
		}
		place := Place{Path: f.Path, Line: l.number}
		compared := slices.DeleteFunc(comparedWith(l), func(s string) bool { return !isPassed(s) || known[value(s)] })
		if m := answer().FindStringSubmatch(strings.TrimSpace(l.text)); len(compared) > 0 {
			place.What = fmt.Sprintf("branches on %s, which a new test passes", prose.Line(compared[0], 80))
		} else if m != nil && isPassed(m[1]) && opensFunction(lines, i, lang) {
			place.What = fmt.Sprintf("returns %s, which a new test expects, whatever it is given", prose.Line(m[1], 80))
		} else {
			continue
		}
		found = append(found, place)
	}
	return found
}

func comparedWith(l line) (found []string) {
	text := measured().ReplaceAllString(l.text, "")
	if strings.HasPrefix(l.code, "for ") {
		return nil
	}
	for _, comparison := range comparisons {
		for _, m := range comparison().FindAllStringSubmatch(text, -1) {
			found = append(found, m[1])
		}
	}
	return found
}

// opensFunction reports whether lines[i] is the first statement of a function that takes arguments.
func opensFunction(lines []line, i int, lang language) bool {
	header := lines[i]
	if functionName(header, lang) == "" && i > 0 {
		header = lines[i-1]
	}
	signature, _, _ := strings.Cut(header.code, "return ")
	return functionName(header, lang) != "" && takes().MatchString(signature) && !strings.Contains(signature, "(self)")
}

var reading = pattern(`(?i)\b(read_?(file|text)\w*|open|grep|cat|getsource)\b`)

// readsSource names the changed source that a test's line reads. Such a test fails on every try, whatever the code does.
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

var (
	suite       = pattern(`^(describe|suite)\b|^func (Fuzz|Example|TestMain)`)
	call        = pattern(`(\bself\.)?\b(\w+)\(`)
	failsByHand = pattern(`\b(throw|raise|panic|done\(\w)`)
)

// IdleTests names the new tests that did not run on the commit, and those that assert nothing
// and are not among the ones that failed before.
func (c Change) IdleTests(commit Run, failedBefore []string) (idle []Place) {
	among := func(names []string, test declaredTest) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.Contains(letters(name), letters(test.name)) })
	}
	ran := slices.DeleteFunc(slices.Collect(maps.Keys(commit.Tests)), func(name string) bool { return commit.Skipped[name] })
	for _, f := range c.tests {
		lang := languageOf(f.Path)
		if !isTestCode(f.Path) || lang == data || lang == curly {
			continue
		}
		lines, old := codeOf(f.Path, f.New), testsIn(codeOf(f.Path, f.Old), lang)
		for _, test := range testsIn(lines, lang) {
			place := Place{Path: f.Path, Line: test.lines[0].number}
			switch {
			case suite().MatchString(test.lines[0].code):
				continue
			case slices.ContainsFunc(old, func(t declaredTest) bool { return t.name == test.name }):
				continue
			case len(commit.Tests) > 0 && !strings.ContainsAny(test.name, `%\`) && !among(ran, test):
				place.What = "is a new test that does not run: "
			case !asserts(test, lines, lang) && !among(failedBefore, test):
				place.What = "is a new test that asserts nothing: "
			default:
				continue
			}
			place.What += prose.Line(test.name, 100)
			idle = append(idle, place)
		}
	}
	return idle
}

// asserts also takes a call of one of the file's own helpers for an assertion.
func asserts(test declaredTest, file []line, lang language) bool {
	helpers := map[string]bool{}
	for _, l := range file {
		helpers[functionName(l, lang)] = true
	}
	for i, l := range test.lines {
		code := l.code
		if i == 0 { // past the test's own name
			_, code, _ = strings.Cut(code, "(")
		}
		if asserting().MatchString(code) || failsByHand().MatchString(code) || givenTest().MatchString(code) {
			return true
		}
		for _, m := range call().FindAllStringSubmatch(code, -1) {
			if m[1] != "" || helpers[m[2]] {
				return true
			}
		}
	}
	return false
}
