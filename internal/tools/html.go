package tools

import (
	"bytes"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/k3a/html2text"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// maxPagePieces bounds the tags and lines that are parsed. Each can take a
// hundred times its size in memory.
const maxPagePieces = 200_000

func firstPieces(page []byte) []byte {
	pieces := 0
	for i, b := range page {
		if b == '<' || b == '\n' {
			pieces++
			if pieces > maxPagePieces {
				return page[:i]
			}
		}
	}
	return page
}

var blankLines = regexp.MustCompile(`\s*\n\s*\n\s*`)

// htmlText returns a page as text with absolute links. html2text scans rather
// than parses, and one quote in a script can cost it the rest of the page, so
// it gets a page that was parsed, tidied and written out again.
func htmlText(page []byte, address *url.URL) (string, error) {
	doc, err := html.Parse(bytes.NewReader(page))
	if err != nil {
		return "", err
	}
	for _, n := range slices.Collect(doc.Descendants()) {
		tidy(n, address)
	}
	var clean strings.Builder
	if err := html.Render(&clean, doc); err != nil {
		return "", err
	}
	text := html2text.HTML2TextWithOptions(clean.String(),
		html2text.WithUnixLineBreaks(), html2text.WithLinksInnerText(), html2text.WithListSupport())
	text = strings.TrimSpace(blankLines.ReplaceAllString(text, "\n\n"))
	return strings.ReplaceAll(text, "\u00a0", " "), nil
}

func tidy(n *html.Node, address *url.URL) {
	if n.Type == html.TextNode && isCode(n) {
		for line := range strings.Lines(n.Data) {
			// No-break spaces keep the indentation, which html2text would collapse.
			text := strings.TrimLeft(line, " \t")
			indented := strings.Repeat("\u00a0", len(line)-len(text)) + strings.TrimSuffix(text, "\n")
			n.Parent.InsertBefore(&html.Node{Type: html.TextNode, Data: indented}, n)
			if strings.HasSuffix(line, "\n") {
				n.Parent.InsertBefore(&html.Node{Type: html.ElementNode, Data: "br"}, n)
			}
		}
		n.Data = ""
	}
	switch n.DataAtom {
	case atom.Script, atom.Style, atom.Noscript, atom.Template, atom.Svg, atom.Iframe, atom.Noembed, atom.Noframes:
		n.Parent.RemoveChild(n)
	case atom.Xmp, atom.Plaintext: // their text would be written out unescaped
		n.Data = "pre"
	case atom.Div, atom.Tr, atom.Pre, atom.Dt, atom.Dd, atom.Blockquote, atom.Section:
		n.AppendChild(&html.Node{Type: html.ElementNode, Data: "br"})
	case atom.Td, atom.Th:
		n.AppendChild(&html.Node{Type: html.TextNode, Data: " | "})
	case atom.A:
		for i, attr := range n.Attr {
			if link, err := address.Parse(strings.TrimSpace(attr.Val)); attr.Key == "href" && err == nil {
				link.User = nil
				n.Attr[i].Val = link.String()
			}
		}
	default:
	}
}

func isCode(n *html.Node) bool {
	for parent := range n.Ancestors() {
		if parent.DataAtom == atom.Pre {
			return true
		}
	}
	return false
}
