package rolespec

import (
	"regexp"
	"slices"
	"strings"
)

var (
	fenceLine = regexp.MustCompile("^(`{3,}|~{3,})[^`]*$")
	keyLine   = regexp.MustCompile(`^["']?([\w-]+)["']?[ \t]*:(?:\s+|$)(.*)`)
)

// Cut splits the lines after the marker into the spec, less any code fence, and
// the prose that follows it. rest is always a suffix of text.
func Cut(text string) (spec, rest string) {
	if spec, rest, ok := cutFenced(text); ok {
		return spec, rest
	}
	var (
		base     = -1 // the indentation of the keys
		end, at  int  // the end of the spec so far, and the start of the next line
		gap      bool // a blank line lies between end and at
		listOpen bool // the last key has its value on the lines below it
	)
	for line := range strings.Lines(text) {
		start, content := at, strings.TrimSpace(line)
		at += len(line)
		if base < 0 && content != "" {
			base = indent(line)
		}
		key := keyLine.FindStringSubmatch(content)
		switch {
		case content == "":
			gap = end > 0
			continue
		case indent(line) > base, listOpen && strings.HasPrefix(content, "- "):
		case gap && content[0] == '#':
			continue // a comment or a heading: the next line tells
		case key != nil && (!gap || isKey(key[1])):
			listOpen = key[2] == "" || key[2][0] == '#'
		case gap:
			return text[:end], text[end:]
		case strings.Trim(content, "`") == "":
			return text[:start], text[at:] // the fence opened on the marker's line
		}
		end, gap = at, false
	}
	return text[:end], text[end:]
}

// isKey tells "Note: …" from a key. A wrong key has to stay in the spec, so that
// it is refused and not silently dropped.
func isKey(word string) bool {
	lower := strings.ToLower(word)
	return word == lower || lower == "tools" || lower == "routes" || slices.Contains(specKeys, lower)
}

// cutFenced ends at a fence that is indented no deeper than the keys, because a
// prompt may hold a code block of its own.
func cutFenced(text string) (spec, rest string, ok bool) {
	opener, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	m := fenceLine.FindStringSubmatch(opener)
	if m == nil {
		return "", "", false
	}
	body := strings.TrimPrefix(text[strings.Index(text, opener)+len(opener):], "\n")
	base, at := -1, 0
	for line := range strings.Lines(body) {
		content := strings.TrimSpace(line)
		if base < 0 && content != "" {
			base = indent(line)
		}
		if indent(line) <= base && strings.HasPrefix(content, m[1]) && strings.Trim(content, m[1][:1]) == "" {
			return body[:at], body[at+len(line):], true
		}
		at += len(line)
	}
	return body, "", true
}

func indent(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }
