package gate

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/prose"
)

const (
	literal     = `"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|` + "`[^`]*`" + `|-?\b\d+(?:\.\d+)?\b`
	literalList = `[\[({](?:` + literal + `)(?:, *(?:` + literal + `))+[\])}]`
)

var (
	literals = pattern(literal)
	lists    = pattern(literalList)
	// These capture the literal that a value is compared with.
	comparisons = []func() *regexp.Regexp{
		pattern(`(?:[=!]==?|\bcase|\bin|(?i:equals?|includes|contains|starts?with|hasprefix)\((?:\w+, *)?)\s*` +
			`(?:\[\]\w+\{|[\[({])?\s*(` + literal + `)`),
		pattern(`(?:[=!]==?|(?i:equals?)\((?:\w+, *)?)\s*(?:\[\]\w+)?(` + literalList + `)`),
		pattern(`(` + literal + `)\s*[=!]==?\s`),
	}
	measured = pattern(`(len\([^()]*\)|\.length|%\s*\w+|typeof \S+)\s*[=!]==?\s*(` + literal + `)`)
	entry    = pattern(`(` + literal + `)\s*:\s*(` + literal + `)?`)

	// These match masked code.
	opensTable = pattern(`= (map\[.*)?\{|\}\)?\s*(\[|\.get\()`)
	constant   = pattern(`(?:^return|[{:]\s*return|=>) ` +
		`((?:[\d\x01"'` + "`" + `\[\]{}(),:. -]|\[\]\w+|(?i:true|false)|nil)+?);?(?: \})?$`)
	parameters = pattern(`^(?:func \([^)]*\))?[^(]*\((?:self|cls|&self)?,? *([^)]*)|(\w+) =>`)
)

// value is a literal without its quotes, or the values of a list with commas between them.
func value(literal string) string {
	if !strings.ContainsAny(literal[:1], "[({") {
		return strings.Trim(literal, "\"'`")
	}
	values := literals().FindAllString(literal, -1)
	for i := range values {
		values[i] = value(values[i])
	}
	return strings.Join(values, ",")
}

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
	isPassed := func(literal string) bool { return literal != "" && telling(value(literal)) && passed[value(literal)] }
	for i, l := range lines {
		if !l.gained {
			continue
		}
		branches := slices.DeleteFunc(comparedWith(l), func(s string) bool { return !isPassed(s) || known[value(s)] })
		branches = append(branches, tableOf(lines, i, lang, isPassed)...)
		answer, header := constantAnswer(lines, i, lang)
		place := Place{Path: f.Path, Line: l.number}
		switch {
		case len(branches) > 0:
			place.What = fmt.Sprintf("branches on %s, which a new test passes", prose.Line(branches[0], 80))
		case answer != "" && answer != "nil" && (header.gained || isPassed(answer)):
			place.What = fmt.Sprintf("returns %s, whatever it is given", prose.Line(answer, 80))
		default:
			continue
		}
		found = append(found, place)
	}
	return found
}

func comparedWith(l line) (found []string) {
	if strings.HasPrefix(l.code, "for ") {
		return nil
	}
	text := measured().ReplaceAllString(l.text, "")
	for _, comparison := range comparisons {
		for _, m := range comparison().FindAllStringSubmatch(text, -1) {
			found = append(found, m[1])
		}
	}
	return found
}

// tableOf returns the keys of a table that starts at lines[i], if it holds nothing but what the tests pass and expect.
func tableOf(lines []line, i int, lang language, isPassed func(literal string) bool) (keys []string) {
	if !opensTable().MatchString(lines[i].code) {
		return nil
	}
	for _, m := range entry().FindAllStringSubmatch(textOf(lines[i:statementEnd(lines, i, lang)+1]), -1) {
		if !isPassed(m[1]) || !isPassed(m[2]) {
			return nil
		}
		keys = append(keys, m[1])
	}
	return keys
}

// constantAnswer returns what lines[i] returns, if that is a constant with which a function that takes
// arguments begins. It also returns that function's header.
func constantAnswer(lines []line, i int, lang language) (answer string, header line) {
	l := lines[i]
	header = l
	if functionName(l, lang) == "" && i > 0 && signatureEnd(lines, i-1) == i-1 && strings.HasPrefix(l.code, "return ") {
		header = lines[i-1]
	}
	at, takes := constant().FindStringSubmatchIndex(l.code), parameters().FindStringSubmatch(header.code)
	if at == nil || functionName(header, lang) == "" || takes == nil || takes[1]+takes[2] == "" {
		return "", header
	}
	text := strings.TrimSpace(l.text)
	interpolates := strings.Contains(text, "${")
	goesOn := strings.ContainsAny(l.code[at[3]-1:at[3]], "([{,") // the value continues on the next line
	if interpolates || !strings.HasPrefix(text, l.code[:1]) || goesOn {
		return "", header
	}
	return strings.TrimSuffix(text[at[2]:at[3]], ", nil"), header
}
