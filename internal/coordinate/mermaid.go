package coordinate

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/ratatoskr/ratatoskr/internal/prose"
)

const maxLabel = 80 // bytes of a node's label in a drawing

// String is a Mermaid flowchart. Nodes get numbers for names, so that what people wrote appears only inside labels.
func (g Graph) String() string {
	var b strings.Builder
	b.WriteString("flowchart LR\n  classDef memory stroke-width:4px\n")
	numbers := make(map[nodeID]int, len(g.Nodes))
	for i, n := range g.Nodes {
		numbers[n.ID] = i
		title, class := string(n.Kind), ""
		if n.Kind == missionNode || n.Kind == findingNode {
			title = strings.Replace(string(n.ID), ":", " ", 1)
		}
		if n.State != "" {
			title += ", " + n.State
		}
		if n.Memory {
			title, class = title+", memory", ":::memory"
		}
		fmt.Fprintf(&b, "  n%d[\"%s<br/>%s<br/>%s\"]%s\n", i, mermaidText(title),
			mermaidText(prose.Line(n.Label, maxLabel)), mermaidText(g.cite(n.Logged)), class)
	}
	for _, e := range g.Edges {
		fmt.Fprintf(&b, "  n%d -->|\"%s<br/>%s\"| n%d\n", numbers[e.From], e.Kind, mermaidText(g.cite(e.Logged)),
			numbers[e.To])
	}
	return b.String()
}

// cite names the stream only for an entry of another mission.
func (g Graph) cite(l Logged) string {
	text := fmt.Sprintf("entry %d, %.8s", l.Seq, l.Hash)
	if l.Stream != g.Nodes[0].Logged.Stream {
		text = l.Stream + " " + text
	}
	return text
}

// Even inside quotes, Mermaid takes a line with "direction LR" for a statement, and "www." for a link.
var mermaidWords = strings.NewReplacer("direction ", "direction#32;", "www.", "www#46;")

// mermaidText writes every character that could be syntax, HTML or Markdown as an entity.
func mermaidText(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" ,.-/?'", r) {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, "#%d;", r)
		}
	}
	return mermaidWords.Replace(b.String())
}
