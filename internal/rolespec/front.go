package rolespec

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// set gives a key of the front matter a value, written as YAML. It replaces that
// key's lines and no others, and then proves that nothing else reads differently.
func (d *definition) set(value string, path ...string) {
	if d.err != nil {
		return
	}
	var doc yaml.Node
	var want, got map[string]any
	var parsed any
	err := errors.Join(yaml.Unmarshal([]byte(d.front), &doc), doc.Decode(&want), yaml.Unmarshal([]byte(value), &parsed))
	if err != nil || want == nil {
		d.err = errors.New("its front matter is not a valid YAML map")
		return
	}
	mapping, fields, key := doc.Content[0], want, path[len(path)-1]
	for _, step := range path[:len(path)-1] {
		_, mapping = lookup(mapping, step)
		fields, _ = fields[step].(map[string]any)
		if fields == nil || mapping == nil || len(mapping.Content) == 0 {
			d.err = fmt.Errorf("its front matter has no `%s:` block of its own", step)
			return
		}
	}
	fields[key] = parsed
	if mapping.Style&yaml.FlowStyle == 0 {
		d.front = splice(d.front, mapping, key, value)
	} else {
		d.front = rewrite(&doc, mapping, key, value)
	}
	if yaml.Unmarshal([]byte(d.front), &got) != nil || !reflect.DeepEqual(got, want) {
		d.err = fmt.Errorf("`%s` cannot be set without changing other keys", strings.Join(path, "."))
	}
}

func lookup(mapping *yaml.Node, name string) (key, value *yaml.Node) {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == name {
			return pair[0], pair[1]
		}
	}
	return nil, nil
}

// splice puts one line in the place of a key's lines, or before the first key.
func splice(front string, mapping *yaml.Node, name, value string) string {
	lines, first := strings.SplitAfter(front, "\n"), mapping.Content[0]
	depth, start, end := first.Column-1, first.Line-1, first.Line-1
	if key, old := lookup(mapping, name); key != nil {
		start, end = key.Line-1, key.Line
		value = strings.TrimSpace(value + " " + key.LineComment + old.LineComment)
		for i := end; i < len(lines); i++ {
			content := strings.TrimSpace(lines[i])
			if content == "" || content[0] == '#' {
				continue
			}
			if indent(lines[i]) <= depth && !strings.ContainsAny(content[:1], "-]}") {
				break
			}
			end = i + 1
		}
	}
	if end > len(lines) {
		return front // YAML counts line breaks that the file does not have
	}
	return strings.Join(slices.Replace(lines, start, end, strings.Repeat(" ", depth)+name+": "+value+"\n"), "")
}

// rewrite is for a map in braces, whose keys have no lines of their own. It
// keeps order and comments, but not spacing.
func rewrite(doc, mapping *yaml.Node, name, value string) string {
	var pair yaml.Node
	if yaml.Unmarshal([]byte(name+": "+value), &pair) != nil {
		return ""
	}
	if _, old := lookup(mapping, name); old != nil {
		*old = *pair.Content[0].Content[1]
	} else {
		mapping.Content = append(mapping.Content, pair.Content[0].Content...)
	}
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if errors.Join(encoder.Encode(doc), encoder.Close()) != nil {
		return ""
	}
	return out.String()
}
