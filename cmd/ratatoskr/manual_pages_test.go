package main

import (
	"io/fs"
	"maps"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	table "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"
)

// page is what a Markdown file says that the code can confirm.
type page struct {
	snippets       []snippet
	yaml           []yamlExample
	links, anchors []string
}

// snippet is a code span, or one line of a code block.
type snippet struct {
	text   string
	inline bool
	column string // its table's first heading, if it stands under that
}

type yamlExample struct{ file, text string }

func readManual(t *testing.T) map[string]string {
	manual := filesUnder(t, "docs", ".md")
	maps.Copy(manual, filesUnder(t, "README.md", ".md"))
	return manual
}

var notInAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)

func parsePage(content string) page {
	p, source := page{}, []byte(content)
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Heading:
			title := notInAnchor.ReplaceAllString(strings.ToLower(textOfNode(node, source)), "")
			p.anchors = append(p.anchors, strings.ReplaceAll(title, " ", "-"))
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.CodeSpan:
			s := snippet{text: textOfNode(node, source), inline: true}
			if cell, ok := node.Parent().(*table.TableCell); ok && cell.PreviousSibling() == nil {
				header := cell.Parent().Parent().FirstChild()
				s.column = textOfNode(header.FirstChild(), source)
			}
			p.snippets = append(p.snippets, s)
		case *ast.FencedCodeBlock:
			p.addBlock(node, source)
		}
		return ast.WalkContinue, nil
	})
	return p
}

func (p *page) addBlock(block *ast.FencedCodeBlock, source []byte) {
	code := string(block.Lines().Value(source))
	switch string(block.Language(source)) {
	case "go": // its ! is no marker
		return
	case "yaml":
		_, file, _ := strings.Cut(string(block.Info.Value(source)), " ")
		p.yaml = append(p.yaml, yamlExample{file, code})
	}
	for line := range strings.SplitSeq(strings.ReplaceAll(code, "\\\n", ""), "\n") {
		p.snippets = append(p.snippets, snippet{text: line})
	}
}

func textOfNode(node ast.Node, source []byte) (all string) {
	if leaf, ok := node.(*ast.Text); ok {
		return strings.ReplaceAll(string(leaf.Value(source)), "\n", " ")
	}
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		all += textOfNode(child, source)
	}
	return all
}

// filesUnder returns the repository's files under root that end in suffix, outside hidden folders.
func filesUnder(t *testing.T, root, suffix string) map[string]string {
	files := map[string]string{}
	mustWork(t, fs.WalkDir(sourceTree, root, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && name != root && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(name, suffix) {
			return err
		}
		content, err := fs.ReadFile(sourceTree, name)
		files[name] = string(content)
		return err
	}))
	return files
}

// firstGroups returns the first group of each match.
func firstGroups(pattern *regexp.Regexp, s string) (found []string) {
	for _, match := range pattern.FindAllStringSubmatch(s, -1) {
		found = append(found, match[1])
	}
	return found
}

func mustWork(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
