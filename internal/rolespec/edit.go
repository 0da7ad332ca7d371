package rolespec

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"github.com/ratatoskr/ratatoskr/handbook"
)

// A definition is a file that is being changed. After a fault, edits do nothing.
type definition struct {
	opener, front, closer, markdown string

	crlf bool
	err  error
}

var frontMatter = regexp.MustCompile(`(?s)\A(\x{feff}?\s*---[ \t]*\n)((?:.*?\n)??)((?:---|\.\.\.)[ \t]*(?:\n|\z))(.*)`)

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
		tools, err := toolsOf(s.Skills, book)
		if err != nil {
			return nil, err
		}
		d.set(d.allowing(tools), "agent", "chat", "tools")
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
	m := frontMatter.FindStringSubmatch(text)
	if m == nil || !utf8.ValidString(text) {
		return &definition{err: errors.New("it is not UTF-8 text that starts with front matter")}
	}
	return &definition{opener: m[1], front: m[2], closer: m[3], markdown: m[4], crlf: strings.Contains(string(file), "\r\n")}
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

// allowing returns the value of agent.chat.tools with a new allow list.
func (d *definition) allowing(tools []string) string {
	var front struct {
		Agent struct {
			Chat struct{ Tools map[string]any }
		}
	}
	_ = yaml.Unmarshal([]byte(d.front), &front) // set reports broken YAML, and mends a wrong shape
	others := front.Agent.Chat.Tools
	delete(others, "allow")
	denied, isList := others["deny"].([]any)
	if !isList {
		denied = []any{others["deny"]}
	}
	for _, tool := range denied {
		name := strings.TrimSpace(fmt.Sprint(tool))
		if name == "Bash(python3 agents/readshell.py:*)" {
			name = "ReadShell"
		}
		tools = slices.DeleteFunc(tools, func(t string) bool { return strings.EqualFold(t, name) })
	}
	pairs := []string{"allow: " + flow(tools)}
	for _, key := range slices.Sorted(maps.Keys(others)) {
		pairs = append(pairs, flow(key)+": "+flow(others[key]))
	}
	return "{ " + strings.Join(pairs, ", ") + " }"
}
