package gate

import (
	"path"
	"regexp"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
)

type language int

const (
	data language = iota // anything else, in which all text counts
	golang
	javascript
	python
	curly // other languages with the comments and strings of C
)

func languageOf(name string) language {
	switch path.Ext(name) {
	case ".go":
		return golang
	case ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts":
		return javascript
	case ".py":
		return python
	case ".java", ".kt", ".scala", ".cs", ".c", ".cc", ".cpp", ".h", ".hpp", ".rs", ".swift", ".php", ".dart":
		return curly
	}
	return data
}

// filler is what mask puts in place of each byte of a literal's content.
const filler = '\x01'

const (
	slashComments = `//.*|/\*(?s:.*?)(?:\*/|\z)`
	// These end with their line, so that a stray quote misleads no further.
	shortStrings = `"(?:[^"\\\n]|\\\r?(?s:.))*"|'(?:[^'\\\n]|\\\r?(?s:.))*'`
	longStrings  = `"""(?s:\\.|.)*?"""|'''(?s:\\.|.)*?'''`
	// A slash starts a regular expression only where no division can stand.
	jsRegexp = `(?:[(,=:!&|?]|=>|\breturn)[ \t]*(/(?:[^/*\\\[\n]|\\.|\[(?:[^\]\\\n]|\\.)*\])` +
		`(?:[^/\\\[\n]|\\.|\[(?:[^\]\\\n]|\\.)*\])*/)`
)

var notCode = map[language]func() *regexp.Regexp{
	golang:     pattern(slashComments + "|" + shortStrings + "|`[^`]*`"),
	javascript: pattern(slashComments + "|" + shortStrings + "|`(?:[^`\\\\]|\\\\(?s:.))*`|" + jsRegexp),
	python:     pattern(`#.*|` + longStrings + "|" + shortStrings),
	curly:      pattern(slashComments + "|" + longStrings + "|" + shortStrings),
}

// mask returns source with spaces for its comments and filler inside its
// literals. Every offset and line keeps its place.
func mask(source string, lang language) string {
	if lang == data {
		return source
	}
	masked := []byte(source)
	for _, m := range notCode[lang]().FindAllStringSubmatchIndex(source, -1) {
		from, to, with := m[0]+1, m[1]-1, byte(filler)
		if len(m) > 2 && m[2] >= 0 {
			from = m[2] + 1
		} else if first := source[m[0]]; first == '/' || first == '#' {
			from, to, with = m[0], m[1], ' '
		}
		for i := from; i < to; i++ {
			if masked[i] != '\n' {
				masked[i] = with
			}
		}
	}
	return string(masked)
}

// line is a line of source that is not blank.
type line struct {
	number int
	offset int // in the source
	text   string
	code   string // text, masked and trimmed
	key    string // equal for lines that differ only in comments, or in what a formatter aligns
	depth  int    // open braces before it; in Python, its indentation
	gained bool
}

func linesOf(source string, lang language) []line {
	masked := strings.Split(mask(source, lang), "\n")
	var lines []line
	braces, offset := 0, 0
	for i, whole := range strings.Split(source, "\n") {
		text := strings.TrimSuffix(whole, "\r")
		l := line{number: i + 1, offset: offset, text: text, depth: braces}
		offset += len(whole) + 1
		if strings.TrimSpace(text) == "" {
			continue
		}
		l.code, l.key = strings.TrimSpace(masked[i][:len(text)]), squeeze(text, masked[i])
		braces += strings.Count(l.code, "{") - strings.Count(l.code, "}")
		if lang == data {
			l.key = text
		}
		if lang == python {
			l.depth = len(text) - len(strings.TrimLeft(text, " \t"))
			if l.code != "" {
				l.key = text[:l.depth] + l.key
			}
		}
		lines = append(lines, l)
	}
	return lines
}

// squeeze drops comments, and the white space outside literals. The mask is part of
// the result, so that code differs from the same text in a string.
func squeeze(text, masked string) string {
	var kept, kinds []byte
	for i := range len(text) {
		if masked[i] != ' ' && masked[i] != '\t' {
			kept, kinds = append(kept, text[i]), append(kinds, masked[i])
		}
	}
	return string(kept) + string(kinds)
}

// hashComments matches the files, of no language that mask knows, whose comments start with #.
var hashComments = pattern(`\.(sh|bash|bats|rb|pl|ya?ml|toml|cfg|ini|mk|cmake)$|(^|/)(Makefile|CMakeLists\.txt)$`)

var goDirective = pattern(`^//go:(build|embed|linkname) `)

// codeOf returns the lines of a file that are neither comments nor docstrings.
func codeOf(name, source string) (code []line) {
	lang, inDocstring := languageOf(name), false
	hashes := hashComments().MatchString(name)
	for _, l := range linesOf(source, lang) {
		if lang == golang && goDirective().MatchString(l.text) {
			l.code, l.key = l.text, l.text
		}
		if l.code == "" || hashes && l.code[0] == '#' {
			continue
		}
		if lang == python && strings.Trim(strings.TrimPrefix(l.code, "r"), "\"'\x01") == "" {
			opensBlock := len(code) == 0 || strings.HasSuffix(code[len(code)-1].code, ":")
			if inDocstring || opensBlock && strings.Contains(l.text, `"""`) {
				inDocstring = true
				continue
			}
		}
		inDocstring = false
		code = append(code, l)
	}
	return code
}

// statementEnd returns the last line of the statement that starts at lines[i], with
// any block that it opens. It returns i for a line that closes what another has opened.
func statementEnd(lines []line, i int, lang language) int {
	if lang == data {
		return i
	}
	open := 0
	for j := i; j < len(lines); j++ {
		code := lines[j].code
		for _, c := range []byte(code) {
			open += nesting(c)
		}
		if open < 0 || j+1 == len(lines) {
			return j
		}
		next := lines[j+1]
		switch {
		case open > 0 || next.code[0] == filler || strings.HasSuffix(code, `\`):
		case lang == python:
			if next.depth < lines[i].depth || next.depth == lines[i].depth && !otherBranch().MatchString(next.code) {
				return j
			}
		case !unfinished().MatchString(code) && !continues().MatchString(next.code):
			return j
		}
	}
	return i
}

var (
	otherBranch = pattern(`^(elif|else|except|finally)\b`)
	unfinished  = pattern(`(&&|\|\||=>|[=?.]| [-+*])$`)
	continues   = pattern(`^(\.[^.]|[?:]\s|&&|\|\||\{$|else\b|catch\b|where\b)`)
)

func nesting(c byte) int {
	switch c {
	case '(', '[', '{':
		return 1
	case ')', ']', '}':
		return -1
	}
	return 0
}

// A difference is a run of old lines, and the new lines that stand in their place.
type difference struct {
	old, new []line
	at       int // how many of the new lines come before it
}

// compare returns the differences between two files, and marks the new lines in them as gained.
func compare(before, after []line) (differences []difference) {
	keys := func(lines []line) []string {
		keys := make([]string, len(lines))
		for i, l := range lines {
			keys[i] = l.key
		}
		return keys
	}
	for _, op := range difflib.NewMatcher(keys(before), keys(after)).GetOpCodes() {
		if op.Tag == 'e' {
			continue
		}
		for i := op.J1; i < op.J2; i++ {
			after[i].gained = true
		}
		differences = append(differences, difference{before[op.I1:op.I2], after[op.J1:op.J2], op.J1})
	}
	return differences
}

// textOf joins lines into one line.
func textOf(lines []line) string {
	texts := make([]string, len(lines))
	for i, l := range lines {
		texts[i] = strings.TrimSpace(l.text)
	}
	return strings.Join(texts, " ")
}

// parent returns the line that opens the block which holds lines[i], or -1.
func parent(lines []line, i int) int {
	for j := i - 1; j >= 0; j-- {
		// A line that starts with ) ends a signature that began further up.
		if l := lines[j]; l.code != "" && l.code[0] != ')' && l.code[0] != filler && l.depth < lines[i].depth {
			return j
		}
	}
	return -1
}
