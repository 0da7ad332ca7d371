package config

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// root returns the map at the top of the file. An empty file gets a new map first.
func (f *file) root() *yaml.Node {
	if len(f.doc.Content) == 0 || isNull(f.doc.Content[0]) {
		f.doc = yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{mapping()}}
	}
	return f.doc.Content[0]
}

// withSetting returns the file's text with a value for a key at its top.
func (f *file) withSetting(text, key, value string) (string, error) {
	line, err := render(mapping(scalar(key), scalar(value)))
	if err != nil {
		return "", err
	}
	root, node := f.root(), scalar(value)
	if e, ok := find(f.entries(root, ""), func(e entry) bool { return e.key.Value == key }); ok {
		node.LineComment = e.value.LineComment
		*e.value = *node
	} else {
		root.Content = append(root.Content, scalar(key), node)
	}
	return f.print(text + "\n" + line)
}

// withEntry returns the file's text with name: value added to section.
func (f *file) withEntry(text, section, name string, value *yaml.Node) (string, error) {
	added := mapping(scalar(name), value)
	lines, err := render(added)
	if err != nil {
		return "", err
	}
	root := f.root()
	inserted := insert(text, root, section, lines)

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
	return f.print(inserted)
}

// entryOf returns the value of one entry in section.
func (f *file) entryOf(section, name string) (*yaml.Node, error) {
	node := f.root()
	for _, step := range []string{section, name} {
		e, ok := find(f.entries(node, ""), func(e entry) bool { return fold(e.key.Value, "#") == fold(step, "#") })
		if !ok {
			return nil, fmt.Errorf("%s has no entry %q", f.name, step)
		}
		node = resolve(e.value)
	}
	return node, nil
}

// withKey returns the file's text with a key of the entry node set to a value that
// fits on one line.
func (f *file) withKey(text string, node, value *yaml.Node, spellings ...string) (string, error) {
	for pair := range slices.Chunk(node.Content, 2) {
		old := pair[1]
		if !slices.Contains(spellings, strings.ToLower(pair[0].Value)) {
			continue
		}
		if old.Anchor != "" {
			return "", f.shared(old)
		}
		if old.Kind == value.Kind {
			value.Style |= old.Style & (yaml.SingleQuotedStyle | yaml.DoubleQuotedStyle)
		}
		before, after := cutAt(text, old)
		spliced := before + strings.Replace(after, inline(old), inline(value), 1)
		value.LineComment = old.LineComment
		*old = *value
		return f.print(spliced)
	}
	if len(node.Content) == 0 {
		filled := mapping(scalar(spellings[0]), value)
		filled.HeadComment = node.LineComment
		*node = *filled
		return render(&f.doc)
	}
	before, after := cutAt(text, node.Content[0])
	separator := ", "
	if node.Style&yaml.FlowStyle == 0 {
		separator = "\n" + strings.Repeat(" ", node.Content[0].Column-1)
	}
	node.Content = slices.Insert(node.Content, 0, scalar(spellings[0]), value)
	return f.print(before + spellings[0] + ": " + inline(value) + separator + after)
}

func (f *file) shared(n *yaml.Node) error {
	return fmt.Errorf("%s, line %d: other entries may share this value through its anchor; change it by hand",
		f.name, n.Line)
}

// inline returns a value as it is usually written, without its comments.
func inline(n *yaml.Node) string {
	text, _ := render(&yaml.Node{Kind: n.Kind, Style: n.Style, Tag: n.Tag, Value: n.Value, Content: n.Content})
	return strings.TrimSuffix(text, "\n") // print drops a splice that went wrong
}

// cutAt splits text where a node begins.
func cutAt(text string, n *yaml.Node) (before, after string) {
	lines := slices.Collect(strings.Lines(text))
	if n.Line > len(lines) {
		return text, ""
	}
	line := []rune(lines[n.Line-1])
	before = strings.Join(lines[:n.Line-1], "") + string(line[:min(n.Column-1, len(line))])
	return before, text[len(before):]
}

// print returns the text of the changed tree. Printing a tree keeps comments and
// order but not the layout; splicing keeps every byte, but suits only common
// layouts. So the spliced text wins whenever both texts mean the same.
func (f *file) print(spliced string) (string, error) {
	printed, err := render(&f.doc)
	if err == nil && sameMeaning(spliced, printed) {
		return spliced, nil
	}
	return printed, err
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
