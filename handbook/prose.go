package handbook

import (
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

// prose is what the hub takes from the Markdown of a definition.
type prose struct {
	mandate, contract, prompt string
}

// A block is a top-level piece of Markdown as it was written.
type block struct {
	source string
	quote  bool
	level  int // of a heading; 0 for anything else
	title  string
}

var (
	mandateHeading   = heading(`mandate|mandaat`)
	contractHeading  = heading(`contract`)
	chatHeading      = heading(`chat[\s\p{Zs}\p{Pd}]*facet`)
	executionHeading = heading(`(?:execution|executie)[\s\p{Zs}\p{Pd}]*facet`)

	quoteMark = regexp.MustCompile(`(?m)^ {0,3}>[ \t]?`)

	blockParser = parser.NewParser(parser.WithBlockParsers(parser.DefaultBlockParsers()...))
)

func heading(words string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)^\PL*(?:` + words + `)(?:\PL|$)`)
}

func parseProse(markdown string) prose {
	blocks := withoutTitle(split(markdown))
	p := prose{mandate: join(section(blocks, mandateHeading)), contract: join(section(blocks, contractHeading))}

	facet := section(blocks, chatHeading)
	var quotes []string
	for _, b := range facet {
		if b.quote {
			quotes = append(quotes, strings.TrimSpace(quoteMark.ReplaceAllString(b.source, "")))
		}
	}
	if p.prompt = strings.TrimSpace(strings.Join(quotes, "\n\n")); quotes == nil {
		p.prompt = join(facet)
	}
	return p
}

// split leaves it to a real parser to tell a heading from a line that only
// looks like one, inside a code fence, a quote or a comment.
func split(markdown string) []block {
	source := []byte(markdown)
	var blocks []block
	end := len(source)
	for n := blockParser.Parse(text.NewReader(source)).LastChild(); n != nil; n = n.PreviousSibling() {
		start := strings.LastIndexByte(markdown[:min(max(n.Pos(), 0), end)], '\n') + 1
		b := block{source: markdown[start:end], quote: n.Kind() == ast.KindBlockquote}
		if h, ok := n.(*ast.Heading); ok {
			b.level, b.title = h.Level, string(h.Lines().Value(source))
		}
		blocks, end = append(blocks, b), start
	}
	slices.Reverse(blocks)
	return blocks
}

// withoutTitle drops the heading of the page, so that an agent called
// contract-checker does not get the whole file as its contract.
func withoutTitle(blocks []block) []block {
	isHeading := func(b block) bool { return b.level > 0 }
	first := slices.IndexFunc(blocks, isHeading)
	if first < 0 {
		return blocks
	}
	rest := blocks[first+1:]
	if blocks[first].level == 1 && slices.ContainsFunc(rest, isHeading) && !slices.ContainsFunc(rest, func(b block) bool { return b.level == 1 }) {
		return rest
	}
	return blocks
}

// section returns what stands under the first heading that matches, with its
// subsections. The execution facet is never part of another section.
func section(blocks []block, title *regexp.Regexp) []block {
	start := slices.IndexFunc(blocks, func(b block) bool { return title.MatchString(b.title) })
	if start < 0 {
		return nil
	}
	level, body := blocks[start].level, blocks[start+1:]
	if end := slices.IndexFunc(body, func(b block) bool {
		return b.level > 0 && (b.level <= level || executionHeading.MatchString(b.title))
	}); end >= 0 {
		return body[:end]
	}
	return body
}

func join(blocks []block) string {
	var all strings.Builder
	for _, b := range blocks {
		all.WriteString(b.source)
	}
	return strings.TrimSpace(all.String())
}
