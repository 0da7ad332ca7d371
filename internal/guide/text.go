package guide

import (
	"bytes"
	"encoding/binary"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// decode returns a file as UTF-8 with plain line ends, or "" if it is not text.
func decode(data []byte) string {
	text := string(data)
	for mark, order := range map[string]binary.ByteOrder{"\xff\xfe": binary.LittleEndian, "\xfe\xff": binary.BigEndian} {
		if bytes.HasPrefix(data, []byte(mark)) {
			units := make([]uint16, len(data)/2)
			for i := range units {
				units[i] = order.Uint16(data[2*i:])
			}
			text = string(utf16.Decode(units))
		}
	}
	if strings.Contains(text, "\x00") {
		return ""
	}
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n")
	return strings.TrimSpace(strings.ToValidUTF8(text, "\uFFFD"))
}

var (
	codeSpan = regexp.MustCompile("``.*?``|`[^`]*`")
	// An @ starts a word, and the path after it is relative. A space in it is escaped.
	mention = regexp.MustCompile(`(?:^|[\s(\[*_])@((?:[^\s\\/~\x00])(?:\\ |[^\s\x00])*)`)
)

// imports returns what may be paths after an @, outside of code.
func imports(text string) (paths []string) {
	var fence prose.Fence
	for line := range strings.Lines(text) {
		fence.Feed(line)
		if fence.Open() {
			continue
		}
		for _, match := range mention.FindAllStringSubmatch(codeSpan.ReplaceAllString(line, " "), -1) {
			name, _, _ := strings.Cut(strings.ReplaceAll(match[1], `\ `, " "), "#")
			name, _, _ = strings.Cut(name, "](")
			paths = append(paths, strings.TrimRight(name, `.,;:!?)]*_"'`))
		}
	}
	return paths
}

const (
	cutNote  = "\n[cut: read the rest in the file]"
	moreNote = "\n\n[There are more guides and imports than are shown.]"
)

// render gives each document a heading and an equal share of limit. What a short document leaves over goes to the
// longer documents, so that a long guide crowds out no other.
func render(docs []document, more bool, limit int) string {
	heading := func(d document) string { return "--- " + prose.Line(d.name, 200) + "\n" }
	room := limit - len(moreNote)
	for i, d := range docs {
		cost := len(heading(d)) + len(cutNote) + len("\n\n")
		if cost > room {
			docs, more = docs[:i], true
			break
		}
		room -= cost
	}
	shortestFirst := make([]*document, len(docs))
	for i := range docs {
		shortestFirst[i] = &docs[i]
	}
	slices.SortStableFunc(shortestFirst, func(a, b *document) int { return len(a.text) - len(b.text) })
	for i, d := range shortestFirst {
		if share := room / (len(docs) - i); len(d.text) > share {
			d.text, d.cut = prose.Head(d.text, share), true
		}
		room -= len(d.text)
	}
	parts := make([]string, len(docs))
	for i, d := range docs {
		parts[i] = heading(d) + d.text
		if d.cut {
			parts[i] += cutNote
		}
	}
	if more && limit >= len(moreNote) {
		return strings.Join(parts, "\n\n") + moreNote
	}
	return strings.Join(parts, "\n\n")
}
