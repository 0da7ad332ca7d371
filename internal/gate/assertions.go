package gate

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// Assertion is an assertion of the base that a change has removed or altered.
type Assertion struct {
	Path string `json:"path"`
	Line int    `json:"line"` // on the base
	Old  string `json:"old"`
	New  string `json:"new,omitempty"` // what stands in its place
}

// These match masked code.
var (
	asserting = pattern(`(?i:\b_?(assert|expect[.(<_]|(verify|check|ensure)\w*\())|\.should\b|` +
		`\brequire\.[A-Z]|\bmust\w*[.(]|` +
		`\b(raises|warns|throws|rejects)\(|\.(Error|Fatal|Fail)\w*\(.*\S\)|\.(Fail|FailNow)\(\)|\bfail\(|` +
		`\bt\.(is|not|ok|true|false|equal|deepEqual|same|match|snapshot)\w*\(|\b[A-Z_]*(ASSERT|CHECK)\w*\(|` +
		`^(await )?(\w*[eE]qual|ok|is|match|doesNot\w+|ifError)\(`)
	// tableRow is a case on a line of its own.
	tableRow = pattern(`^[\[({].*[\d\x01].*[\])}],$`)
	// A Go helper that is given the test can fail it.
	givenTest   = pattern(`\w\((t|tb)[,)]`)
	goFailure   = pattern(`^\w+\.(Error|Fatal|Fail)\w*\(`)
	shellAssert = pattern(`(^|[;&|!]\s*|\bif )(\[|test |grep |diff |cmp )|\bexit [1-9]|\b(assert|expect|should)`)
)

// assertionsIn returns each assertion as its lines. In Go, an assertion is an `if` whose block starts by failing the
// test.
func assertionsIn(lines []line, lang language) (found [][]line) {
	for i := 0; i < len(lines); i++ {
		code := lines[i].code
		switch {
		case lang == data:
			if shellAssert().MatchString(code) {
				found = append(found, lines[i:i+1])
			}
		case lang == golang && strings.HasSuffix(code, "{"):
			if i+1 < len(lines) && goFailure().MatchString(lines[i+1].code) {
				found = append(found, lines[i:i+1]) // the message after it is free to change
				i = statementEnd(lines, i+1, lang)
			}
		case imports[lang]().MatchString(code):
			i = statementEnd(lines, i, lang)
		case functionName(lines[i], lang) != "" && signatureEnd(lines, i) >= i, strings.HasPrefix(code, "class "):
		case asserting().MatchString(code) || tableRow().MatchString(code):
			end := statementEnd(lines, i, lang)
			found, i = append(found, lines[i:end+1]), end
		}
	}
	return found
}

// sameAssertion returns a key that is equal for assertions which differ only in wrapping, indentation or quotes.
func sameAssertion(lines []line) string {
	return strings.TrimSuffix(formatting.Replace(uncommented(lines)), ";")
}

var formatting = strings.NewReplacer(",)", ")", ",]", "]", ",}", "}", "'", `"`)

// uncommented returns the lines' text with no comments, and no spaces outside literals.
func uncommented(lines []line) string {
	var text strings.Builder
	for _, l := range lines {
		kept := strings.TrimLeft(l.key, " \t")
		if l.key != l.text { // the second half of a key is its mask
			kept = kept[:len(kept)/2]
		}
		text.WriteString(kept)
	}
	return text.String()
}

// changedAssertions returns the assertions of the old file that the new file no longer has, anywhere.
func changedAssertions(f File) (changed []Assertion) {
	lang := languageOf(f.Path)
	before, after := codeOf(f.Path, f.Old), codeOf(f.Path, f.New)
	differences := compare(before, after)
	kept := map[string]int{}
	for _, assertion := range assertionsIn(after, lang) {
		kept[sameAssertion(assertion)]++
	}
	old := assertionsIn(before, lang)
	for _, assertion := range old {
		kept[sameAssertion(assertion)]--
	}
	for _, assertion := range old {
		i := slices.IndexFunc(differences, func(d difference) bool { return overlap(d.old, assertion) })
		if kept[sameAssertion(assertion)] >= 0 {
			continue
		}
		lost := Assertion{Path: f.Path, Line: assertion[0].number, Old: prose.Line(textOf(assertion), 200)}
		if i >= 0 {
			lost.New = prose.Line(textOf(replacement(differences[i], assertion, after, lang)), 200)
		} else if slices.ContainsFunc(old, func(other []line) bool {
			return other[0].number != lost.Line && sameAssertion(other) == sameAssertion(assertion)
		}) {
			continue // the assertion that has gone is an identical one elsewhere in the file
		}
		changed = append(changed, lost)
	}
	return changed
}

func overlap(a, b []line) bool {
	return len(a) > 0 && len(b) > 0 && a[0].number <= b[len(b)-1].number && b[0].number <= a[len(a)-1].number
}

// replacement returns the new assertion that stands where an old assertion stood, or else the new lines at that
// place.
func replacement(d difference, old, after []line, lang language) []line {
	var candidates [][]line
	for _, assertion := range assertionsIn(after, lang) {
		if overlap(d.new, assertion) {
			candidates = append(candidates, assertion)
		}
	}
	if len(candidates) == 0 {
		return d.new
	}
	earlier := slices.DeleteFunc(slices.Clone(d.old), func(l line) bool { return l.number >= old[0].number })
	return candidates[min(len(assertionsIn(earlier, lang)), len(candidates)-1)]
}

// Assertions lists the base's assertions that the change removes or alters.
func (c Change) Assertions() (changed []Assertion) {
	for _, f := range c.tests {
		if c.isCode(f) {
			changed = append(changed, changedAssertions(f)...)
		}
	}
	return changed
}

// A declaredTest is a test as its file has it.
type declaredTest struct {
	name  string
	lines []line
}

// These match a line's text, and capture the test's name.
var testHeaders = map[language]func() *regexp.Regexp{
	golang: pattern(`^func ((?:Test|Fuzz|Example)[\pL\w]*)\(`),
	python: pattern(`^\s*(?:async )?def (test[\pL\w]*)\(`),
	javascript: pattern(`^\s*(?:it|test|describe|suite)(?:\.\w+)*\(\s*` +
		`(?:'((?:[^'\\]|\\.)+)'|"((?:[^"\\]|\\.)+)"|` + "`([^`$]+)`)"),
	curly: pattern(`\b(?:fn|void) (\w+)\(`),
	data:  pattern(`\bok \d+ - ([\w ]+)|^@test ["'](.+)["']`),
}

func testsIn(lines []line, lang language) (tests []declaredTest) {
	for i, l := range lines {
		m := testHeaders[lang]().FindStringSubmatch(l.text)
		if m == nil || l.code[0] == filler || letters(strings.Join(m[1:], "")) == "" {
			continue
		}
		tests = append(tests, declaredTest{strings.Join(m[1:], ""), lines[i : statementEnd(lines, i, lang)+1]})
	}
	return tests
}
