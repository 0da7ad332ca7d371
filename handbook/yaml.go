package handbook

import (
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// A list is a YAML list of names, in which a single name needs no brackets.
type list []string

func (l *list) UnmarshalYAML(n *yaml.Node) error {
	if n.Kind == yaml.ScalarNode {
		*l = list{n.Value}
		return nil
	}
	for _, item := range n.Content {
		if n.Kind == yaml.SequenceNode && item.ShortTag() == "!!null" {
			fault := fmt.Sprintf("line %d: an empty item; # starts a comment, so write a channel without it", item.Line)
			return &yaml.TypeError{Errors: []string{fault}}
		}
	}
	return n.Decode((*[]string)(l))
}

// normal returns each name once, in the spelling that spell gives it.
func (l list) normal(spell func(string) string) []string {
	var names []string
	for _, name := range l {
		name = spell(strings.TrimSpace(name))
		if name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
