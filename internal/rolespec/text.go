package rolespec

import (
	"regexp"
	"strings"
	"unicode"

	"gopkg.in/yaml.v3"
)

var (
	listMark = regexp.MustCompile(`^ *(?:[-+*]|\d{1,9}[.)]) +`)

	// blockStart matches what Markdown reads as the start of a block: a heading or its
	// underline, a quote, HTML, a fence, a link's definition, a rule or a list item.
	blockStart = regexp.MustCompile("^(?:[#><]|```|~~~|" + `\[(?:.*\]:|[^\]]*$)|[-+*_=][-+*_= ]*$|[-+*] )`)

	// markedStart matches the starts whose last character is the one to escape: a numbered
	// item, and a key that other programs look for with patterns.
	markedStart = regexp.MustCompile(`(?i)^(?:\d+[.)](?: |$)|` +
		`(?:status|agent|naam|npub|provider|chat|model|channels|tools|allow|deny|routes|skills|executie) ?:)`)
)

// clean leaves \n as the only line break that any reader of the file could see,
// and drops the characters that could hide text from whoever approves it.
func clean(text string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		switch {
		case strings.ContainsRune("\n\r\v\f\u0085\u2028\u2029", r):
			return '\n'
		case r != '\t' && unicode.IsControl(r), r == '\ufeff', '\u202a' <= r && r <= '\u202e', '\u2066' <= r && r <= '\u2069':
			return -1
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n")))
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// paragraph returns text as one line that starts no other Markdown block.
func paragraph(text string) string {
	text = oneLine(clean(text))
	if blockStart.MatchString(text) {
		return `\` + text
	}
	if mark := len(strings.TrimSpace(markedStart.FindString(text))) - 1; mark > 0 {
		return text[:mark] + `\` + text[mark:]
	}
	return text
}

// paragraphs is like paragraph, but keeps lines and lists.
func paragraphs(text string) string {
	lines := strings.Split(clean(text), "\n")
	for i, line := range lines {
		line = strings.TrimRightFunc(line, unicode.IsSpace)
		mark := listMark.FindString(line)
		lines[i] = mark + paragraph(line[len(mark):])
	}
	return strings.Join(lines, "\n")
}

func blockquote(text string) string {
	lines := strings.Split(clean(text), "\n")
	for i, line := range lines {
		lines[i] = ">"
		if line != "" {
			lines[i] = "> " + line
		}
	}
	return strings.Join(lines, "\n")
}

// flow writes a name or a list of names as YAML on one line, with quotes where
// it would otherwise read as something else.
func flow(value any) string {
	var n yaml.Node
	_ = n.Encode(value) // fails only on channels and functions
	n.Style |= yaml.FlowStyle
	out, _ := yaml.Marshal(&n)
	return oneLine(string(out))
}
