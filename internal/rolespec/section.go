package rolespec

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/frontmatter"
)

// A section is a part of a definition's Markdown that a spec can fill.
type section struct {
	kind        frontmatter.Section
	title, body string
}

func (s Spec) sections() []section {
	place := "ratatoskr"
	if len(s.Channels) > 0 {
		place += " · #" + strings.Join(s.Channels, ", #")
	}
	facet := section{kind: frontmatter.ChatFacet, title: "Chat facet (" + place + ")"}
	if s.Prompt != "" {
		facet.body = blockquote(s.Prompt)
	}
	return []section{
		{frontmatter.Mandate, "Mandate", paragraph(s.Mandate)},
		{frontmatter.Contract, "Contract", paragraphs(s.Contract)},
		facet,
	}
}

// writeIn returns markdown with the section's body replaced, or the section added.
func (s section) writeIn(markdown string) (string, error) {
	blocks := frontmatter.Blocks(markdown)
	start := slices.IndexFunc(blocks, func(b frontmatter.Block) bool { return b.Opens == s.kind })
	if start < 0 {
		return s.addTo(blocks)
	}
	end := start + 1
	inSection := func(b frontmatter.Block) bool {
		return b.Level == 0 || b.Level > blocks[start].Level && b.Opens == frontmatter.NoSection
	}
	for end < len(blocks) && inSection(blocks[end]) {
		end++
	}
	start++

	// Prose beside the prompt's blockquotes is the owner's, and stays.
	isQuote := func(b frontmatter.Block) bool { return b.Quote }
	var kept []frontmatter.Block
	if first := slices.IndexFunc(blocks[start:end], isQuote); s.kind == frontmatter.ChatFacet && first >= 0 {
		start += first
		kept = slices.DeleteFunc(slices.Clone(blocks[start:end]), isQuote)
	}
	return between(blocks[:start], s.body, append(kept, blocks[end:]...)), nil
}

func (s section) addTo(blocks []frontmatter.Block) (string, error) {
	at, level := len(blocks), 2
	if i := slices.IndexFunc(blocks, func(b frontmatter.Block) bool { return b.Opens > s.kind }); i >= 0 {
		at, level = i, blocks[i].Level
	}
	markdown := between(blocks[:at], strings.Repeat("#", level)+" "+s.title+"\n\n"+s.body, blocks[at:])
	if !slices.ContainsFunc(frontmatter.Blocks(markdown), func(b frontmatter.Block) bool { return b.Opens == s.kind }) {
		return "", fmt.Errorf("it has no section %q, and ends in an open code block or comment", s.title)
	}
	return markdown, nil
}

// between sets body apart with blank lines, so that it joins neither neighbour.
func between(before []frontmatter.Block, body string, after []frontmatter.Block) string {
	head, tail := frontmatter.Join(before), frontmatter.Join(after)
	if head != "" && !strings.HasSuffix(head, "\n\n") {
		head = strings.TrimSuffix(head, "\n") + "\n\n"
	}
	if tail != "" {
		tail = "\n" + tail
	}
	return head + body + "\n" + tail
}
