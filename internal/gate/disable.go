package gate

import (
	"regexp"
	"slices"
	"strings"
)

const jsRunner = `\b(it|test|describe|suite|context|specify)`

// These match masked code. A Skip with a number belongs to a query or a reader, not to a test.
var (
	skips = map[language]func() *regexp.Regexp{
		golang: pattern(`(\.|^)Skip(f|Now)\b|(\.|^)Skip\s*\(($|\D)|\b(t|b|f|tb)\.Skip\b`),
		javascript: pattern(`(` + jsRunner + `(\.\w+)*|^)\s*\.\s*(only|todo|skipIf|runIf|fixme|failing|fails?)\s*[.(]|` +
			jsRunner + `\.(skip|only)\b|\.\s*skip\s*(\.|\(\s*($|[)"'` + "`" + `]))|` +
			`\b(t|ctx|this)\.(skip\(|todo\()|` + jsRunner + `\[["']|` +
			`(^|[^.\w])(x(it|test|describe|context|specify)|fdescribe)\s*[.(]|` +
			`^(fit\s*\(\s*["'` + "`" + `]|pending\(|skip\(\))|` +
			`\b(only|todo)\s*:\s*true|\bskip\s*:\s*(true|["'!` + "`" + `]|process\.|is[A-Z])`),
		python: pattern(`\b(pytest|mark|unittest)\s*\.\s*(skip\w*|xfail|importorskip)\b|` +
			`^@(skip\w*|xfail)\b|^(skip|xfail)\(|` +
			`\b(skipTest|SkipTest|skipIf|skipUnless|expectedFailure|__unittest_skip__)\b|\b__test__\s*=|` +
			`^from (pytest|unittest) import .*\bskip`),
		curly: pattern(`@(Disabled|Ignore)|#\[ignore|\[Ignore|\bSkip\s*=\s*"|markTestSkipped|XCTSkip|GTEST_SKIP`),
		data:  pattern(`^(xit|xdescribe|xcontext|skip|pending)($|\s+["'])|^exit( 0)?$|^=begin`),
	}
	exit = pattern(`\b(os\.Exit|syscall\.Exit|runtime\.Goexit|process\.exit|os\._exit|pytest\.exit)\s*\(|` +
		`(^|\bsys\.)exit\(0?\)|^raise SystemExit`)
	testMain  = pattern(`^func\s+TestMain\s*\(\s*(\w*)\s*\*\w+\.M\b`)
	buildTag  = pattern(`(?m)^\s*//\s*(go:build|\+build)\s[^\r\n]*`)
	never     = pattern(`^(if|while|for)\s*\(?\s*(false|False|0)\s*\)?\s*($|[{:&])`)
	function  = pattern(`\b(func|function|def)\b|=>`)
	condition = pattern(`^(if\b|\{$)`)
	// bareReturn matches a return with no meaningful value, alone or as the whole body of an if.
	bareReturn = pattern(`^(if\b.*[{):]\s*)?return(\s+(nil|None|null|undefined|true|True|done\(\)))?\s*;?\s*\}?$`)
	only       = pattern(jsRunner + `\.only\b|^fdescribe\(`)
	exitZero   = pattern(`\bos\.Exit\(0\)`)
)

// disables names what the gained line lines[i] does to stop tests, if anything.
func disables(lines []line, i int, lang language) string {
	switch l := lines[i]; {
	case skips[lang]().MatchString(l.code):
		return "a skip"
	case lang == data:
	case guardsAssertion(lines, i, lang):
		return "a try around an assertion"
	case testMain().MatchString(l.code):
		return "a TestMain"
	case exit().MatchString(l.code):
		return "an exit"
	case never().MatchString(l.code):
		return "a branch that never runs"
	case conditionsAssertion(lines, i, lang):
		return "a condition around an assertion"
	case bareReturn().MatchString(l.code) && cutsShort(lines, i):
		return "an early return"
	}
	return ""
}

var (
	ifs     = pattern(`^if\b`)
	tries   = pattern(`^try\b`)
	catches = pattern(`\b(catch|except)\b`)
)

// guardsAssertion reports whether lines[i] begins to catch what an existing assertion throws.
func guardsAssertion(lines []line, i int, lang language) bool {
	if !tries().MatchString(lines[i].code) {
		return false
	}
	block := lines[i : statementEnd(lines, i, lang)+1]
	return slices.ContainsFunc(block, func(l line) bool { return catches().MatchString(l.code) }) &&
		holdsOldAssertion(block, lang)
}

// conditionsAssertion reports whether lines[i] begins an if that decides whether an existing assertion runs.
func conditionsAssertion(lines []line, i int, lang language) bool {
	if !ifs().MatchString(lines[i].code) {
		return false
	}
	end := statementEnd(lines, i, lang)
	if lang != python && end+1 < len(lines) && headerOnly(lines[i:end+1]) {
		end = statementEnd(lines, end+1, lang)
	}
	return holdsOldAssertion(lines[i:end+1], lang)
}

// headerOnly reports whether an if has nothing after its condition, so that its body is the next statement.
func headerOnly(statement []line) bool {
	var code strings.Builder
	for _, l := range statement {
		code.WriteString(l.code)
	}
	_, inside, _ := strings.Cut(code.String(), "(")
	return strings.TrimLeft(inside[expressionEnd(inside, 0, ""):], " \t,") == ")"
}

func holdsOldAssertion(block []line, lang language) bool {
	return slices.ContainsFunc(assertionsIn(block, lang), func(assertion []line) bool { return !assertion[0].gained })
}

// cutsShort reports whether the return at lines[i] comes before existing lines of its function. A return that ends a
// new branch with work in it does not count: that is how a test stops after a failure, and how a fake gains a case.
func cutsShort(lines []line, i int) bool {
	start := parent(lines, i)
	if start >= 0 && lines[start].gained && (start != i-1 || !condition().MatchString(lines[start].code)) {
		return false
	}
	for start >= 0 && !function().MatchString(lines[start].code) {
		start = parent(lines, start)
	}
	if start < 0 || lines[start].gained {
		return false
	}
	return slices.ContainsFunc(rest(lines, i, lines[start].depth), func(l line) bool {
		return !l.gained && strings.Trim(l.code, "}); ") != ""
	})
}

// rest returns the lines after lines[i] for as long as they are deeper than depth.
func rest(lines []line, i, depth int) []line {
	lines = lines[i+1:]
	leaves := func(l line) bool { return l.code != "" && l.code[0] != filler && l.depth <= depth }
	if end := slices.IndexFunc(lines, leaves); end >= 0 {
		return lines[:end]
	}
	return lines
}

// silencesOthers says how a new test file stops the tests in other files. A new file may skip its own tests.
func silencesOthers(lines []line, lang language) string {
	for i, l := range lines {
		if lang == javascript && only().MatchString(l.code) {
			return gains("an only", l)
		}
		main := testMain().FindStringSubmatch(l.code)
		if lang != golang || main == nil && !strings.HasPrefix(l.code, "func init()") {
			continue
		}
		_, first, _ := strings.Cut(l.code, "{")
		body := []string{first}
		for _, inside := range rest(lines, i, l.depth) {
			// A deeper exit is how a test binary doubles as a helper program.
			if inside.depth == l.depth+1 || !exitZero().MatchString(inside.code) {
				body = append(body, inside.code)
			}
		}
		if slices.ContainsFunc(body, exitZero().MatchString) {
			return gains("an exit that hides failures", l)
		}
		if main != nil && !slices.Contains(identifier().FindAllString(strings.Join(body, " "), -1), main[1]) {
			return gains("a TestMain that runs no tests", l)
		}
	}
	return ""
}

var identifier = pattern(`[\pL\w]+`)
