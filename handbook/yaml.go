package handbook

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// wrongShape matches the library's complaint, which names a Go type.
var wrongShape = regexp.MustCompile(`(?s)cannot unmarshal .* into (\S+)(?: \{.*)?$`)

// unmarshal fills target from one YAML document and returns all its faults.
func unmarshal(text string, target any) (faults []string) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	err := decoder.Decode(target)
	if err == nil {
		var next yaml.Node
		if err = decoder.Decode(&next); err == nil && next.Content[0].ShortTag() != "!!null" {
			return []string{fmt.Sprintf("line %d: a second YAML document starts here; remove the `---`", next.Line)}
		}
	}
	if err == nil || errors.Is(err, io.EOF) {
		return nil
	}
	shapes, ok := errors.AsType[*yaml.TypeError](err)
	if !ok {
		return []string{"not valid YAML: " + strings.TrimPrefix(err.Error(), "yaml: ") + "; check brackets and quotes, and look for a tab, a no-break space or a pasted code fence"}
	}
	for _, fault := range shapes.Errors {
		if m := wrongShape.FindStringSubmatch(fault); m != nil {
			want := "`key: value` pairs"
			if m[1] == "string" {
				want = "a single value"
			} else if strings.HasPrefix(m[1], "[]") {
				want = "a list"
			}
			fault = strings.TrimSuffix(fault, m[0]) + "expected " + want
		}
		faults = append(faults, fault)
	}
	return faults
}

// A list is a YAML list of names, in which a single name needs no brackets.
type list []string

func (l *list) UnmarshalYAML(n *yaml.Node) error {
	if n.Kind == yaml.ScalarNode {
		*l = list{n.Value}
		return nil
	}
	for _, item := range n.Content {
		if n.Kind == yaml.SequenceNode && item.ShortTag() == "!!null" {
			return &yaml.TypeError{Errors: []string{fmt.Sprintf("line %d: an empty item; # starts a comment, so write a channel without it", item.Line)}}
		}
	}
	return n.Decode((*[]string)(l))
}

// normal returns each name once, in the spelling that spell gives it.
func (l list) normal(spell func(string) string) []string {
	var names []string
	for _, name := range l {
		if name = spell(strings.TrimSpace(name)); name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
