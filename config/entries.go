package config

import (
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// maxEntries ends a walk through aliases that hold or multiply each other.
const maxEntries = 100_000

type entry struct {
	key, value *yaml.Node
	merged     bool // brought in by <<
}

// entries returns a map's own entries, then those that it merges in and does
// not override. Keys that differ only in letter case are duplicates.
func (f *file) entries(n *yaml.Node, place string) []entry {
	if !f.spend(n, 1+len(n.Content)/2) {
		return nil
	}
	var all []entry
	var bases []*yaml.Node
	seen := map[string]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := resolve(pair[0]), pair[1]
		name := strings.ToLower(key.Value)
		switch {
		case key.Tag == "!!merge" && resolve(value).Kind == yaml.SequenceNode:
			bases = append(bases, resolve(value).Content...)
		case key.Tag == "!!merge":
			bases = append(bases, value)
		case seen[name] > 0:
			f.faultAt(key.Line, at(place, key.Value), "duplicate key, already on line %d; keep one", seen[name])
		default:
			seen[name] = key.Line
			all = append(all, entry{key: key, value: value})
		}
	}
	for _, base := range bases {
		if resolve(base).Kind != yaml.MappingNode {
			f.faultAt(base.Line, place, "<< must name an anchor that holds `key: value` pairs")
			continue
		}
		for _, e := range f.entries(resolve(base), place) {
			if name := strings.ToLower(e.key.Value); seen[name] == 0 {
				seen[name] = e.key.Line
				all = append(all, entry{e.key, e.value, true})
			}
		}
	}
	return all
}

func (f *file) spend(n *yaml.Node, entries int) bool {
	f.visited += entries
	if f.visited > maxEntries {
		f.abandon(n.Line, "expands to more than %d entries; look for an anchor that refers to itself", maxEntries)
	}
	return f.parsed()
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.ShortTag() == "!!null" }
