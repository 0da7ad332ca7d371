package frontmatter

import (
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

// Section is a part of an agent's definition.
type Section int

// The sections, in the order in which a definition is written.
const (
	NoSection Section = iota
	Mandate
	Contract
	ChatFacet
	ExecutionFacet
)

// The number of each group is its Section.
var sectionTitle = regexp.MustCompile(`^\PL*(?i:(mandate|mandaat)|(contract)|(chat` + facet + `)|` +
	`((?:execution|executie)` + facet + `))(?:\PL|$)`)

const facet = `[\s\p{Zs}\p{Pd}]*facet`

// Block is a top-level piece of Markdown.
type Block struct {
	Source string // as written, with the blank lines after it
	Quote  bool
	Level  int     // of a heading; 0 for anything else
	Opens  Section // of a heading
}

var blockParser = parser.NewParser(parser.WithBlockParsers(parser.DefaultBlockParsers()...))

// Blocks takes a definition's Markdown apart, and loses none of it. A real parser
// tells a heading from a line that only looks like a heading, inside a code fence,
// a quote or a comment.
func Blocks(markdown string) []Block {
	source, end := []byte(markdown), len(markdown)
	var blocks []Block
	for n := blockParser.Parse(text.NewReader(source)).LastChild(); n != nil; n = n.PreviousSibling() {
		start := strings.LastIndexByte(markdown[:min(max(n.Pos(), 0), end)], '\n') + 1
		b := Block{Source: markdown[start:end], Quote: n.Kind() == ast.KindBlockquote}
		if h, ok := n.(*ast.Heading); ok {
			b.Level, b.Opens = h.Level, sectionOf(string(h.Lines().Value(source)))
		}
		blocks, end = append(blocks, b), start
	}
	blocks = append(blocks, Block{Source: markdown[:end]})
	slices.Reverse(blocks)

	// The page's title opens no section, even if the agent is called contract-checker.
	first := slices.IndexFunc(blocks, func(b Block) bool { return b.Level > 0 })
	if rest := blocks[first+1:]; first >= 0 && blocks[first].Level == 1 &&
		slices.ContainsFunc(rest, func(b Block) bool { return b.Level > 1 }) &&
		!slices.ContainsFunc(rest, func(b Block) bool { return b.Level == 1 }) {
		blocks[first].Opens = NoSection
	}
	return blocks
}

func sectionOf(title string) Section {
	for i, group := range sectionTitle.FindStringSubmatch(title) {
		if i > 0 && group != "" {
			return Section(i)
		}
	}
	return NoSection
}

// Join returns the Markdown of blocks.
func Join(blocks []Block) string {
	var all strings.Builder
	for _, b := range blocks {
		all.WriteString(b.Source)
	}
	return all.String()
}
