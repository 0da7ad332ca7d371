package config

import (
	"reflect"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// withEntry returns the file's text with name: value added to section.
//
// Printing the changed tree keeps comments and order but not the layout.
// Inserting lines keeps every byte, but suits only a map with one entry a line.
// So it does both, and takes the inserted text when the two mean the same.
func (f *file) withEntry(text, section, name string, value *yaml.Node) (string, error) {
	added := mapping(scalar(name), value)
	lines, err := render(added)
	if err != nil {
		return "", err
	}
	crlf := strings.Contains(text, "\r\n")
	if len(f.doc.Content) == 0 || isNull(f.doc.Content[0]) {
		f.doc = yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{mapping()}}
	}
	root := f.doc.Content[0]
	inserted := insert(strings.ReplaceAll(text, "\r\n", "\n"), root, section, lines)

	e, ok := find(f.entries(root, ""), func(e entry) bool { return e.key.Value == section })
	switch {
	case !ok:
		root.Content = append(root.Content, scalar(section), added)
	case isNull(resolve(e.value)):
		added.HeadComment = e.value.LineComment
		*e.value = *added
	default:
		entries := resolve(e.value)
		entries.Content = append(entries.Content, added.Content...)
	}
	draft, err := render(&f.doc)
	if err != nil {
		return "", err
	}
	if sameMeaning(inserted, draft) {
		draft = inserted
	}
	if crlf {
		draft = strings.ReplaceAll(draft, "\n", "\r\n")
	}
	return draft, nil
}

// insert puts the lines of an entry after the last one of section, and adds the
// section at the end if there is none.
func insert(text string, root *yaml.Node, section, entry string) string {
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	margin := max(root.Column-1, 0)
	for i := 0; i < len(root.Content); i += 2 {
		key, entries := root.Content[i], root.Content[i+1]
		if key.Value != section {
			continue
		}
		depth := margin + 2
		if len(entries.Content) > 0 {
			depth = entries.Content[0].Column - 1
		}
		lines := slices.Collect(strings.Lines(text))
		end := len(lines)
		if i+2 < len(root.Content) {
			end = min(end, root.Content[i+2].Line-1)
		}
		// Blank lines and comments at the margin belong to what follows.
		for end > key.Line && isFiller(lines[end-1], margin) {
			end--
		}
		return strings.Join(slices.Insert(lines, end, indent(entry, depth)), "")
	}
	return text + indent(section+":\n", margin) + indent(entry, margin+2)
}

func isFiller(line string, margin int) bool {
	return strings.TrimSpace(line) == "" || strings.HasPrefix(line, strings.Repeat(" ", margin)+"#")
}

func indent(text string, depth int) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		b.WriteString(strings.Repeat(" ", depth) + line)
	}
	return b.String()
}

func sameMeaning(a, b string) bool {
	var x, y any
	return yaml.Unmarshal([]byte(a), &x) == nil && yaml.Unmarshal([]byte(b), &y) == nil && reflect.DeepEqual(x, y)
}

func render(n *yaml.Node) (string, error) {
	var b strings.Builder
	encoder := yaml.NewEncoder(&b)
	encoder.SetIndent(2)
	if err := encoder.Encode(n); err != nil {
		return "", err
	}
	err := encoder.Close()
	return b.String(), err
}

func mapping(content ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Content: content}
}

func scalar(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}
