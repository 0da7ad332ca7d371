package handbook

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/frontmatter"
)

// prose is what the hub takes from the Markdown of a definition.
type prose struct {
	mandate, contract, prompt string
}

var quoteMark = regexp.MustCompile(`(?m)^ {0,3}>[ \t]?`)

func parseProse(markdown string) prose {
	blocks := frontmatter.Blocks(markdown)
	p := prose{mandate: join(section(blocks, frontmatter.Mandate)), contract: join(section(blocks, frontmatter.Contract))}

	facet := section(blocks, frontmatter.ChatFacet)
	var quotes []string
	for _, b := range facet {
		if b.Quote {
			quotes = append(quotes, strings.TrimSpace(quoteMark.ReplaceAllString(b.Source, "")))
		}
	}
	p.prompt = strings.TrimSpace(strings.Join(quotes, "\n\n"))
	if quotes == nil {
		p.prompt = join(facet)
	}
	return p
}

// section returns what stands under the first heading that opens s, with its
// subsections. The execution facet is never part of another section.
func section(blocks []frontmatter.Block, s frontmatter.Section) []frontmatter.Block {
	start := slices.IndexFunc(blocks, func(b frontmatter.Block) bool { return b.Opens == s })
	if start < 0 {
		return nil
	}
	level, body := blocks[start].Level, blocks[start+1:]
	if end := slices.IndexFunc(body, func(b frontmatter.Block) bool {
		return b.Level > 0 && (b.Level <= level || b.Opens == frontmatter.ExecutionFacet)
	}); end >= 0 {
		return body[:end]
	}
	return body
}

func join(blocks []frontmatter.Block) string { return strings.TrimSpace(frontmatter.Join(blocks)) }
