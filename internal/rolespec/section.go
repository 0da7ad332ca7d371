package rolespec

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

// These find the sections that the handbook reads.
var (
	mandateHeading   = heading(`mandate|mandaat`)
	contractHeading  = heading(`contract`)
	chatHeading      = heading(`chat[\s\p{Zs}\p{Pd}]*facet`)
	executionHeading = heading(`(?:execution|executie)[\s\p{Zs}\p{Pd}]*facet`)

	headings = []*regexp.Regexp{mandateHeading, contractHeading, chatHeading, executionHeading}

	blockParser = parser.NewParser(parser.WithBlockParsers(parser.DefaultBlockParsers()...))
)

func heading(words string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)^\PL*(?:` + words + `)(?:\PL|$)`)
}

// A block is a top-level piece of Markdown, with the blank lines after it.
type block struct {
	source string
	quote  bool
	level  int // of a heading; 0 for anything else
	title  string
}

func split(markdown string) []block {
	source, end := []byte(markdown), len(markdown)
	var blocks []block
	for n := blockParser.Parse(text.NewReader(source)).LastChild(); n != nil; n = n.PreviousSibling() {
		start := strings.LastIndexByte(markdown[:min(max(n.Pos(), 0), end)], '\n') + 1
		b := block{source: markdown[start:end], quote: n.Kind() == ast.KindBlockquote}
		if h, ok := n.(*ast.Heading); ok {
			b.level, b.title = h.Level, string(h.Lines().Value(source))
		}
		blocks, end = append(blocks, b), start
	}
	blocks = append(blocks, block{source: markdown[:end]})
	slices.Reverse(blocks)

	// The page's title is no section, even if the role is called contract-checker.
	first := slices.IndexFunc(blocks, func(b block) bool { return b.level > 0 })
	if rest := blocks[first+1:]; first >= 0 && blocks[first].level == 1 &&
		slices.ContainsFunc(rest, func(b block) bool { return b.level > 1 }) &&
		!slices.ContainsFunc(rest, func(b block) bool { return b.level == 1 }) {
		blocks[first].title = ""
	}
	return blocks
}

func (b block) opens(sections ...*regexp.Regexp) bool {
	return slices.ContainsFunc(sections, func(h *regexp.Regexp) bool { return h.MatchString(b.title) })
}

// writeIn returns markdown with the section's body replaced, or the section added.
func (s section) writeIn(markdown string) (string, error) {
	blocks := split(markdown)
	start := slices.IndexFunc(blocks, func(b block) bool { return b.opens(s.heading) })
	if start < 0 {
		return s.addTo(blocks)
	}
	end := start + 1
	for end < len(blocks) && (blocks[end].level == 0 || blocks[end].level > blocks[start].level && !blocks[end].opens(headings...)) {
		end++
	}
	start++

	// Prose beside the prompt's blockquotes is the owner's, and stays.
	isQuote := func(b block) bool { return b.quote }
	var kept []block
	if first := slices.IndexFunc(blocks[start:end], isQuote); s.heading == chatHeading && first >= 0 {
		start += first
		kept = slices.DeleteFunc(slices.Clone(blocks[start:end]), isQuote)
	}
	return between(blocks[:start], s.body, append(kept, blocks[end:]...)), nil
}

func (s section) addTo(blocks []block) (string, error) {
	later := headings[slices.Index(headings, s.heading)+1:]
	at, level := len(blocks), 2
	if i := slices.IndexFunc(blocks, func(b block) bool { return b.opens(later...) }); i >= 0 {
		at, level = i, blocks[i].level
	}
	markdown := between(blocks[:at], strings.Repeat("#", level)+" "+s.title+"\n\n"+s.body, blocks[at:])
	if !slices.ContainsFunc(split(markdown), func(b block) bool { return b.title == s.title }) {
		return "", fmt.Errorf("it has no section %q, and ends in an open code block or comment", s.title)
	}
	return markdown, nil
}

// between sets body apart with blank lines, so that it joins neither neighbour.
func between(before []block, body string, after []block) string {
	head, tail := join(before), join(after)
	if head != "" && !strings.HasSuffix(head, "\n\n") {
		head = strings.TrimSuffix(head, "\n") + "\n\n"
	}
	if tail != "" {
		tail = "\n" + tail
	}
	return head + body + "\n" + tail
}

func join(blocks []block) string {
	var all strings.Builder
	for _, b := range blocks {
		all.WriteString(b.source)
	}
	return all.String()
}
