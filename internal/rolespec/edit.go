package rolespec

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"github.com/ratatoskr/ratatoskr/handbook"
	"github.com/ratatoskr/ratatoskr/internal/frontmatter"
)

// A definition is a file that is being changed. After a fault, edits do nothing.
type definition struct {
	opener, front, closer, markdown string

	crlf bool
	err  error
}

// Apply returns existing with the fields that the spec gives, and all else kept.
// New skills change the allowed tools, but a denied tool stays denied.
func (s Spec) Apply(existing []byte, book *handbook.Book) ([]byte, error) {
	d := open(existing)
	if s.Model != "" {
		d.set(flow(s.Model), "agent", "chat", "model")
	}
	if s.Channels != nil {
		d.set(flow(s.Channels), "agent", "chat", "channels")
	}
	if s.Skills != nil {
		keys := d.toolKeys()
		tools, err := toolsOf(s.Skills, keys.denied(), book)
		if err != nil {
			return nil, err
		}
		d.set(keys.allowing(tools), "agent", "chat", "tools")
		d.set(flow(s.Skills), "agent", "chat", "skills")
	}
	for _, section := range s.sections() {
		if section.body != "" && d.err == nil {
			d.markdown, d.err = section.writeIn(d.markdown)
		}
	}
	return d.bytes()
}

// Retire returns existing with its status set to inactive, and all else kept.
func Retire(existing []byte) ([]byte, error) {
	d := open(existing)
	d.set("inactief", "status")
	return d.bytes()
}

func open(file []byte) *definition {
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(file))
	front, markdown, found := frontmatter.Split(strings.TrimPrefix(text, "\ufeff"))
	if !found || !utf8.ValidString(text) {
		return &definition{err: errors.New("it is not UTF-8 text that starts with front matter")}
	}
	d := &definition{markdown: markdown, crlf: strings.Contains(string(file), "\r\n")}
	_, afterDashes, _ := strings.Cut(front, "---")
	_, d.front, _ = strings.Cut(afterDashes, "\n")
	end := strings.Index(text, front) + len(front)
	d.opener, d.closer = text[:end-len(d.front)], text[end:len(text)-len(markdown)]
	return d
}

func (d *definition) bytes() ([]byte, error) {
	if d.err != nil {
		return nil, fmt.Errorf("the definition cannot be changed from the chat, because %w; edit it in the handbook", d.err)
	}
	if d.markdown != "" && !strings.HasSuffix(d.closer, "\n") {
		d.closer += "\n"
	}
	text := d.opener + d.front + d.closer + d.markdown
	if d.crlf {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return []byte(text), nil
}

// toolKeys is agent.chat.tools, in which the owner may have written anything.
type toolKeys map[string]any

func (d *definition) toolKeys() toolKeys {
	var front struct {
		Agent struct {
			Chat struct{ Tools map[string]any }
		}
	}
	_ = yaml.Unmarshal([]byte(d.front), &front) // set reports broken YAML, and mends a wrong shape
	return front.Agent.Chat.Tools
}

func (keys toolKeys) denied() (tools []string) {
	items, isList := keys["deny"].([]any)
	if !isList {
		items = []any{keys["deny"]}
	}
	for _, item := range items {
		tools = append(tools, fmt.Sprint(item))
	}
	return tools
}

// allowing returns the keys as YAML, with a new allow list.
func (keys toolKeys) allowing(tools []string) string {
	pairs := []string{"allow: " + flow(tools)}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if key != "allow" {
			pairs = append(pairs, flow(key)+": "+flow(keys[key]))
		}
	}
	return "{ " + strings.Join(pairs, ", ") + " }"
}
