package console

import (
	"fmt"
	"html/template"
	"math"
	"net/url"
	"strings"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// converter has no parser for HTML, so HTML stays text, and no parser for link
// definitions, which would hide a line from the reader. It strikes nothing through, since
// a tilde more often means a range.
var converter = sync.OnceValue(func() goldmark.Markdown {
	tables := extension.NewTableHTMLRenderer(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))
	return goldmark.New(
		goldmark.WithParser(parser.NewParser(
			parser.WithBlockParsers(
				util.Prioritized(parser.NewThematicBreakParser(), 200),
				util.Prioritized(parser.NewListParser(), 300),
				util.Prioritized(parser.NewListItemParser(), 400),
				util.Prioritized(parser.NewCodeBlockParser(), 500),
				util.Prioritized(parser.NewATXHeadingParser(), 600),
				util.Prioritized(parser.NewFencedCodeBlockParser(), 700),
				util.Prioritized(parser.NewBlockquoteParser(), 800),
				util.Prioritized(parser.NewParagraphParser(), 1000),
			),
			parser.WithInlineParsers(
				util.Prioritized(parser.NewCodeSpanParser(), 100),
				util.Prioritized(webOnly{parser.NewLinkParser()}, 200),
				util.Prioritized(webOnly{parser.NewAutoLinkParser()}, 300),
				util.Prioritized(parser.NewEmphasisParser(), 500),
			),
			parser.WithParagraphTransformers(util.Prioritized(wholeTables{}, 200)),
			parser.WithASTTransformers(util.Prioritized(extension.NewTableASTTransformer(), 0)),
		)),
		goldmark.WithExtensions(extension.Linkify),
		goldmark.WithRendererOptions(html.WithHardWraps(), renderer.WithNodeRenderers(util.Prioritized(links{}, 1),
			util.Prioritized(tables, 500))),
	)
})

// markdown renders text that has been scrubbed: emphasis could break a secret up.
func markdown(text string) (template.HTML, error) {
	var out strings.Builder
	err := converter().Convert([]byte(closeQuotes(text)), &out)
	return template.HTML(out.String()), err
}

// closeQuotes ends a quote at its last marked line. Markdown would continue the quote, and
// so pass the hub's next words off as the quoted model's.
func closeQuotes(text string) string {
	var out strings.Builder
	var fence prose.Fence
	var inQuote bool
	for line := range strings.Lines(text) {
		quoted := strings.HasPrefix(line, ">") && !fence.Open()
		if inQuote && !quoted {
			out.WriteByte('\n')
		}
		out.WriteString(line)
		fence.Feed(line)
		inQuote = quoted
	}
	return out.String()
}

// wholeTables leaves a table as text when a row has more cells than there are
// columns. Markdown would drop those cells.
type wholeTables struct{}

func (wholeTables) Transform(paragraph *ast.Paragraph, reader text.Reader, pc parser.Context) {
	columns := math.MaxInt
	for i := range paragraph.Lines().Len() {
		line := paragraph.Lines().At(i)
		row := strings.TrimSpace(string(line.Value(reader.Source())))
		row = strings.TrimSuffix(strings.TrimPrefix(row, "|"), "|")
		cells := 1 + strings.Count(row, "|") - strings.Count(row, `\|`)
		if cells > columns {
			return
		}
		if strings.Contains(row, "-") && strings.Trim(row, "-:| \t") == "" {
			columns = cells
		}
	}
	extension.NewTableParagraphTransformer().Transform(paragraph, reader, pc)
}

// webOnly leaves a link as it was written if rendering would drop words: the
// address of a link that is not to the web, as in handlers[i](ctx), or a title.
type webOnly struct{ parser.InlineParser }

func (p webOnly) Parse(parent ast.Node, block text.Reader, pc parser.Context) ast.Node {
	_, from := block.Position()
	node := p.InlineParser.Parse(parent, block, pc)
	var address, title []byte
	switch n := node.(type) {
	case *ast.Link:
		address, title, from.Start = n.Destination, n.Title, n.Pos()
	case *ast.Image:
		address, title, from.Start = n.Destination, n.Title, n.Pos()
	case *ast.AutoLink:
		address = n.URL(block.Source())
	default:
		return node
	}
	if isWeb(string(util.URLEscape(address, true))) && len(title) == 0 {
		return node
	}
	_, to := block.Position()
	literal := ast.NewString(block.Value(text.NewSegment(from.Start, to.Start)))
	literal.SetRaw(true) // escaped for HTML, and otherwise untouched
	return literal
}

// CloseBlock lets the parser put back the brackets that opened no link.
func (p webOnly) CloseBlock(parent ast.Node, block text.Reader, pc parser.Context) {
	if closer, ok := p.InlineParser.(parser.CloseBlocker); ok {
		closer.CloseBlock(parent, block, pc)
	}
}

// links renders links, and images as links, so that nothing loads by itself.
type links struct{}

func (links) RegisterFuncs(r renderer.NodeRendererFuncRegisterer) {
	r.Register(ast.KindLink, func(w util.BufWriter, _ []byte, n ast.Node, entering bool) (ast.WalkStatus, error) {
		return anchor(w, n.(*ast.Link).Destination, entering)
	})
	r.Register(ast.KindImage, func(w util.BufWriter, _ []byte, n ast.Node, entering bool) (ast.WalkStatus, error) {
		status, err := anchor(w, n.(*ast.Image).Destination, entering)
		if entering {
			fmt.Fprint(w, "[image] ")
		}
		return status, err
	})
	r.Register(ast.KindAutoLink, func(w util.BufWriter, source []byte, n ast.Node, entering bool) (ast.WalkStatus, error) {
		link := n.(*ast.AutoLink)
		status, err := anchor(w, link.URL(source), entering)
		if entering {
			template.HTMLEscape(w, link.Label(source))
		}
		return status, err
	})
}

// anchor opens or closes a link. A link that is not to the web is shown as plain text.
func anchor(w util.BufWriter, destination []byte, entering bool) (_ ast.WalkStatus, err error) {
	address := string(util.URLEscape(destination, true))
	switch {
	case !isWeb(address):
	case entering:
		_, err = fmt.Fprintf(w, `<a href="%s" title="%[1]s" target="_blank" rel="noopener noreferrer">`,
			template.HTMLEscapeString(address))
	default:
		_, err = w.WriteString("</a>")
	}
	return ast.WalkContinue, err
}

func isWeb(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != ""
}
