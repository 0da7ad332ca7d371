package rolespec

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// maxSpecBytes keeps a definition well under the handbook's limit for a file.
const maxSpecBytes = 64 << 10

var (
	contractKeys = []string{"takes", "produces", "done_when", "hands_off_to", "not_mine"}

	// YAML reads the "#review" in "Watches #review closely" as a comment.
	lostWords = regexp.MustCompile(`^#[^\s#]`)
)

// A reader collects the faults of one spec.
type reader struct{ faults []string }

func (r *reader) fault(format string, args ...any) { r.note(fmt.Errorf(format, args...)) }

func (r *reader) note(err error) {
	if err != nil && !slices.Contains(r.faults, err.Error()) {
		r.faults = append(r.faults, err.Error())
	}
}

func quoted(text string) string { return strconv.Quote(prose.Line(text, 70)) }

// read returns what the spec says, and its keys. The keys are nil if the spec is not a YAML map.
func (r *reader) read(text string) (Spec, map[string]*yaml.Node) {
	root, err := decode(text)
	if err != nil {
		r.note(err)
		return Spec{}, nil
	}
	given := r.fields(root, "the spec", specKeys)
	name := strings.ToLower(r.text(given["name"], "name"))
	return Spec{
		Name:     cmp.Or(strings.TrimPrefix(name, "@"), name), // a bare @ must not pass for no name
		Model:    r.text(given["model"], "model"),
		Channels: r.names(given["channels"], "channels"),
		Skills:   r.names(given["skills"], "skills"),
		Mandate:  oneLine(r.text(given["mandate"], "mandate")),
		Contract: r.contract(given["contract"]),
		Prompt:   r.text(given["prompt"], "prompt"),
	}, given
}

func decode(text string) (*yaml.Node, error) {
	if len(text) > maxSpecBytes {
		return nil, errors.New("the spec is over 64 KiB: shorten it")
	}
	// With no fence the whole text is the spec, so a paragraph that lost its
	// indentation is a fault and is not dropped.
	if spec, _, ok := cutFenced(text); ok {
		text = spec
	} else if _, later, _ := strings.Cut(text, "\n"); indent(later) == 0 {
		text = strings.TrimLeft(text, " \t") // the spec starts on the marker's line
	}
	var doc, next yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	err := decoder.Decode(&doc)
	if err == nil {
		if err = decoder.Decode(&next); err == nil && next.Content[0].ShortTag() != "!!null" {
			return nil, errors.New("the spec has a second YAML document: remove the `---`")
		}
	}
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, fmt.Errorf("the spec is not valid YAML (%s): put it in a code block, "+
			"name channels without #, and write long text indented under `key: |`",
			prose.Line(strings.TrimPrefix(err.Error(), "yaml: "), 200))
	case len(doc.Content) == 0 || doc.Content[0].Kind != yaml.MappingNode:
		return nil, fmt.Errorf("the spec has no keys: write `key: value` lines for %s", strings.Join(specKeys, ", "))
	}
	return doc.Content[0], nil
}

func (r *reader) fields(mapping *yaml.Node, place string, known []string) map[string]*yaml.Node {
	given := map[string]*yaml.Node{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		switch key := strings.ToLower(pair[0].Value); {
		case key == "tools":
			r.fault("`tools` cannot be given, because they follow from the skills: remove it")
		case key == "routes":
			r.fault("`routes` cannot be given: remove it, and the owner can add routes in the handbook")
		case pair[0].Kind != yaml.ScalarNode || !slices.Contains(known, key):
			r.fault("%s is no key of %s: use only %s", quoted(key), place, strings.Join(known, ", "))
		case given[key] != nil:
			r.fault("`%s` is given twice: keep one", key)
		default:
			given[key] = pair[1]
		}
	}
	return given
}

func (r *reader) text(n *yaml.Node, key string) string {
	if n == nil {
		return ""
	}
	text := clean(n.Value)
	switch {
	case n.Kind != yaml.ScalarNode:
		r.fault("`%s` needs plain text on line %d: put it in quotes", key, n.Line)
	case text == "" || n.ShortTag() == "!!null":
		r.fault("`%s` has an empty value on line %d: fill it in, in quotes if it starts with #", key, n.Line)
	case n.Style == 0 && lostWords.MatchString(n.LineComment):
		r.fault("`%s` is cut short by the # on line %d: put the text in quotes", key, n.Line)
	default:
		return text
	}
	return ""
}

// texts reads a list, in which a single item needs no brackets.
func (r *reader) texts(n *yaml.Node, key string) []string {
	items := []*yaml.Node{n}
	if n.Kind == yaml.SequenceNode {
		items = n.Content
	}
	var texts []string
	for _, item := range items {
		if text := oneLine(r.text(item, key)); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

func (r *reader) names(n *yaml.Node, key string) []string {
	if n == nil {
		return nil
	}
	names := []string{}
	for _, text := range r.texts(n, key) {
		for name := range strings.SplitSeq(text, ",") {
			name = strings.ToLower(strings.TrimPrefix(strings.TrimSpace(name), "#"))
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

func (r *reader) contract(n *yaml.Node) string {
	var lines []string
	switch {
	case n == nil:
		return ""
	case n.Kind == yaml.MappingNode:
		given := r.fields(n, "`contract`", contractKeys)
		for _, key := range contractKeys {
			if given[key] == nil {
				continue
			}
			separator := " "
			if given[key].Kind == yaml.SequenceNode {
				separator = "\n  - "
			}
			label := "- **" + strings.ToUpper(key[:1]) + strings.ReplaceAll(key[1:], "_", " ") + ":**"
			if items := r.texts(given[key], "contract."+key); items != nil {
				lines = append(lines, label+separator+strings.Join(items, separator))
			}
		}
	case n.Kind == yaml.SequenceNode:
		for _, item := range r.texts(n, "contract") {
			lines = append(lines, "- "+item)
		}
	default:
		return r.text(n, "contract")
	}
	if lines == nil {
		r.fault("`contract` says nothing: give text, or some of %s", strings.Join(contractKeys, ", "))
	}
	return strings.Join(lines, "\n")
}
