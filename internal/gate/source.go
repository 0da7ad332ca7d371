package gate

import (
	"path"
	"regexp"
	"strings"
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
	case ".java", ".kt", ".scala", ".cs", ".c", ".cc", ".cpp", ".h", ".rs", ".swift", ".php", ".dart":
		return curly
	}
	return data
}

// What mask puts in place of each byte of a literal's content.
const filler = '\x01'

const (
	slashComments = `//.*|/\*(?s:.*?)(?:\*/|\z)`
	// These end with their line, so that a stray quote misleads no further.
	shortStrings = `"(?:[^"\\\n]|\\\r?(?s:.))*"|'(?:[^'\\\n]|\\\r?(?s:.))*'`
	longStrings  = `"""(?s:\\.|.)*?"""|'''(?s:\\.|.)*?'''`
	// A slash starts a regular expression only where no division can stand.
	jsRegexp = `(?:[(,=:!&|?]|=>|\breturn)[ \t]*(/(?:[^/*\\\[\n]|\\.|\[(?:[^\]\\\n]|\\.)*\])(?:[^/\\\[\n]|\\.|\[(?:[^\]\\\n]|\\.)*\])*/)`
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
	text   string
	code   string // text, masked and trimmed
	key    string // equal for lines that differ only in what a formatter aligns
	depth  int    // open braces before it; in Python, its indentation
	gained bool
}

func linesOf(source string, lang language) []line {
	source = strings.ReplaceAll(source, "\r\n", "\n")
	masked := strings.Split(mask(source, lang), "\n")
	var lines []line
	braces := 0
	for i, text := range strings.Split(source, "\n") {
		if strings.TrimSpace(text) == "" {
			continue
		}
		l := line{number: i + 1, text: text, code: strings.TrimSpace(masked[i]), key: squeeze(text, masked[i]), depth: braces}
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

// squeeze drops the white space outside literals. The mask is part of the
// result, so that code differs from the same text in a comment or a string.
func squeeze(text, masked string) string {
	var kept, kinds []byte
	for i := range len(text) {
		if masked[i] == filler || text[i] != ' ' && text[i] != '\t' {
			kept, kinds = append(kept, text[i]), append(kinds, masked[i])
		}
	}
	return string(kept) + string(kinds)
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
