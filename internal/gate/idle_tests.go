package gate

import (
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// These match masked code.
var (
	suite       = pattern(`^(describe|suite)\b|^func (Fuzz|Example|TestMain)`)
	call        = pattern(`(\bself\.)?\b(\w+)\(`)
	failsByHand = pattern(`\b(throw|raise|panic|done\(\w)`)
	alwaysTrue  = pattern(`^(self\.)?(assert|expect)[\w.]*[ (]((?i:true)|\d+|[, =]|\)\.\w+\()+\)?;?$`)
	swallows    = pattern(`catch( ?\(\w*\))? ?\{ ?\}|except[^:]*: ?pass\b`)
)

// IdleTests names the new tests that did not run on the commit, and those that assert nothing.
func (c Change) IdleTests(commit Run) (idle []Place) {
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
			case !test.ranIn(commit, lang):
				place.What = "is a new test that does not run: "
			case !asserts(test, lines, lang):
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

// ranIn reports whether the test ran. It is also true when that cannot be told: the runner names no test, or the
// title is a template.
func (t declaredTest) ranIn(run Run, lang language) bool {
	if len(run.Tests) == 0 || strings.ContainsAny(t.name, `%\$`) {
		return true
	}
	ran := false
	for name := range run.Tests {
		if lang == javascript && strings.HasSuffix(letters(name), letters(t.name)) {
			if run.Skipped[name] { // a title can be the end of another
				return false
			}
			ran = true
		}
		name, _, _ = strings.Cut(name, "[")
		ran = ran || strings.HasSuffix(name, "."+t.name) && !run.Skipped[name]
	}
	return ran
}

// asserts reports whether a test asserts anything. A call of one of the file's own helpers counts as an assertion. An
// assertion does not count if it holds only constants, if its failure is swallowed, or if the test begins by
// returning.
func asserts(test declaredTest, file []line, lang language) bool {
	helpers := map[string]bool{}
	for _, l := range file {
		helpers[functionName(l, lang)] = true
	}
	for i := 0; i < len(test.lines); i++ {
		code := test.lines[i].code
		if i == 0 { // past the test's own name
			_, code, _ = strings.Cut(code, "(")
		}
		if bareReturn().MatchString(code) && (i == 1 || i == 2 && condition().MatchString(test.lines[1].code)) {
			return false
		}
		end := statementEnd(test.lines, i, lang)
		if tries().MatchString(code) && swallows().MatchString(textOf(test.lines[i:end+1])) {
			i = end
			continue
		}
		callsHelper := slices.ContainsFunc(call().FindAllStringSubmatch(code, -1), func(m []string) bool {
			return m[1] != "" || helpers[m[2]]
		})
		if !alwaysTrue().MatchString(code) &&
			(callsHelper || asserting().MatchString(code) || failsByHand().MatchString(code) || givenTest().MatchString(code)) {
			return true
		}
	}
	return false
}
