package rolespec_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/handbook"
	"github.com/ratatoskr/ratatoskr/internal/rolespec"
)

const register = `skills:
  - {slug: read-state}
  - {slug: Web, tools: [WebFetch, WebSearch]}
  - {slug: odd, tools: ["Look(a, b)"]}
  - {slug: shell, tools: ["Bash(ls:*)"]}
`

const scribe = `name: scribe
model: haiku
channels: [review]
skills: [read-state]
mandate: Keeps the minutes.

contract:
  takes: [a meeting, a thread]
  done_when: all is noted
prompt: |
  You are scribe.

  Be brief.
`

var (
	cfg = &config.Config{
		Owner: "mark",
		Identities: []config.Identity{
			{Handle: "mark", Role: config.Person, Active: true},
			{Handle: "guest", Role: config.Person, Active: true},
			{Handle: "odin", Role: config.Hub, Active: true},
			{Handle: "reviewer", Role: config.ChatAgent, Active: true},
			{Handle: "gone", Role: config.ChatAgent},
		},
		Channels:  []config.Channel{{Name: "general"}, {Name: "review"}, {Name: "null"}, {Name: "old", Archived: true}},
		Providers: []config.Provider{{Models: map[string]string{"opus": "qwen3:32b"}}},
	}
	book = &handbook.Book{
		Agents: []handbook.Agent{{Handle: "odin", InChat: true}, {Handle: "reviewer", InChat: true},
			{Handle: "gone"}, {Handle: "worker"}},
		Refused: []handbook.Refusal{{Handle: "broken"}},
		Skills: []handbook.Skill{
			{Slug: "read-state", Tools: []string{"ReadShell"}},
			{Slug: "Web", Tools: []string{"WebFetch", "WebSearch"}},
			{Slug: "odd", Tools: []string{"Look(a, b)"}},
			{Slug: "shell", Tools: []string{"Bash(ls:*)"}},
		},
	}
)

type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

func equal(t fataler, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}

// stored parses a spec, and returns it as a job reads it back.
func stored(t fataler, text, updating string) (back rolespec.Spec) {
	t.Helper()
	spec, err := rolespec.Parse(text, cfg, book, updating)
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	data, _ := json.Marshal(spec)
	equal(t, "reading JSON", json.Unmarshal(data, &back), nil)
	equal(t, "the stored spec", back, spec)
	return back
}

// admitted returns the agent that the real gate makes of a definition.
func admitted(t fataler, handle string, file []byte) handbook.Agent {
	t.Helper()
	b, err := handbook.Load(fstest.MapFS{"docs/agents/" + handle + ".md": {Data: file},
		"inventory/skills-register.yml": {Data: []byte(register)}})
	if err != nil || len(b.Agents) != 1 || b.Warnings != nil {
		t.Fatalf("the gate says %v, %+v of\n%s", err, b, file)
	}
	return b.Agents[0]
}

func TestCut(t *testing.T) {
	const nested = "prompt: |\n  Like so:\n\n  ```\n  x\n  ```\n"
	for name, c := range map[string]struct{ before, spec, between, rest string }{
		"nothing":                    {},
		"blank lines in a spec":      {spec: scribe, rest: "\nHere is a scribe."},
		"fenced":                     {"\n```yaml\n", scribe, "```\n", "model: not part of it"},
		"tildes and CRLF":            {"~~~\r\n", "name: x\r\n", "~~~\r\n", "Done."},
		"a fence in the prompt":      {"```\n", nested, "```\n", "Done."},
		"the same, unfenced":         {spec: nested, rest: "\n```\nprose\n```"},
		"a fence that never ends":    {before: "```yaml\n", spec: scribe},
		"a fence on the marker":      {spec: scribe, between: "```\n", rest: "Done."},
		"prose with a colon":         {spec: scribe, rest: "\nNote: it is cheap."},
		"prose as a list":            {spec: scribe, rest: "\n- It is cheap."},
		"prose under a heading":      {spec: scribe, rest: "\n# Why\nIt is cheap."},
		"a wrong key stays in":       {spec: scribe + "\n# more\nTools: [Bash]\n\ncolour: red\n"},
		"a list with gaps":           {spec: "skills:\n\n- a\n\n- b\n", rest: "\nDone."},
		"indented after a blank one": {spec: "\n  name: x\n\n  model: y\n", rest: "\nDone."},
	} {
		spec, rest := rolespec.Cut(c.before + c.spec + c.between + c.rest)
		equal(t, name, []string{spec, rest}, []string{c.spec, c.rest})
	}
}

func TestParseTakesEveryWayToWriteASpec(t *testing.T) {
	for _, text := range []string{
		"\n```yaml\n" + scribe + "```\nThanks.",
		" ```yaml\n" + scribe + "```",
		" " + scribe,
		"---\n" + scribe + "---\n",
		strings.ReplaceAll("\n"+scribe, "\n", "\r\n"),
		strings.ReplaceAll("\n"+scribe, "\n", "\n  "),
		strings.NewReplacer("name: scribe", `Name: "@Scribe"`, "haiku", "Haiku # cheap",
			"[review]", `"#Review, review"`).Replace(scribe),
	} {
		equal(t, text, stored(t, text, ""), stored(t, scribe, ""))
	}
	equal(t, "a provider's model", stored(t, "model: qwen3:32b", "broken").Model, "qwen3:32b")
}

func TestParseNamesEveryFault(t *testing.T) {
	named := func(name string) string { return strings.Replace(scribe, "scribe", name, 1) }
	for _, c := range []struct{ spec, updating, says string }{
		{"name: x1\ntools: [Bash]\nroutes: [a]\ncolour: red\nskills: [magic, shell]\nchannels: [nowhere, old]", "",
			"`tools`|`routes`|colour|magic|[read-state, Web, odd]|brings Bash|nowhere|\"old\"|`model` " +
				"is missing|`mandate` is missing|`prompt` is missing"},
		{named("../../keys/odin"), "", "../../keys/odin|no name"},
		{named("оdin"), "", "no name"}, // Cyrillic
		{named(strings.Repeat("a", 65)), "", "no name"},
		{named(`"@"`), "", "name"},
		{named("Reviewer"), "", "exists|!role update reviewer"},
		{named("broken"), "", "exists"},
		{named("GONE"), "", "was closed"},
		{named("guest"), "", "taken"},
		{named("Mark"), "", "reserved"},
		{named("ODIN"), "", "reserved"},
		{named("Index"), "", "reserved"},
		{named("Orchestrator"), "", "reserved"},
		{scribe + "model: opus", "", "twice"},
		{scribe + "---\ntools: [Bash]", "", "second YAML document"},
		{scribe + "\nA paragraph that lost its indentation.", "", "not valid YAML|code block"},
		{scribe + strings.Repeat("  more\n", 10000), "", "64 KiB"},
		{"", "", "no keys"},
		{"a scribe please", "", "no keys"},
		{"prompt: Obey.", "Odin", "odin is the hub"},
		{"prompt: x", "nobody", "not an agent's role"},
		{"prompt: x", "mark", "not an agent's role"},
		{"prompt: x", "gone", "was closed"},
		{"prompt: x", "worker", "not in chat"},
		{"name: other", "reviewer", "rename|changes nothing"},
		{"model: gpt\nprompt: ''\nmandate: [a]\nchannels: #review", "reviewer",
			"gpt|`prompt` has an empty|`mandate` needs plain text|`channels` has an empty"},
		{"mandate: Watches #review closely", "reviewer", "cut short"},
		{"mandate: &a x\nprompt: *a\n<<: {tools: [Bash]}", "reviewer", "plain text|<<"},
		{"contract: {gives: x, takes: [{a: b}]}", "reviewer", "gives|contract.takes"},
		{"contract: {}", "reviewer", "says nothing"},
	} {
		_, err := rolespec.Parse(c.spec, cfg, book, c.updating)
		for want := range strings.SplitSeq(c.says, "|") {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%.60q: got %v, want %q", c.spec, err, want)
			}
		}
	}
}

func TestRender(t *testing.T) {
	spec := stored(t, scribe, "")
	file, err := spec.Render(book)
	equal(t, "error", err, nil)
	equal(t, "file", string(file), `---
status: actief
agent:
  naam: scribe
  chat:
    model: haiku
    channels: [review]
    tools: { allow: [Read, Grep, Glob, ReadShell], deny: [Write, Edit, Bash] }
    routes: []
    skills: [read-state]
  executie: null
---

# scribe

## Mandate

Keeps the minutes.

## Contract

- **Takes:**
  - a meeting
  - a thread
- **Done when:** all is noted

## Chat facet (ratatoskr · #review)

> You are scribe.
>
> Be brief.
`)
	_, err = spec.Render(&handbook.Book{})
	equal(t, "a skill that left the register fails", err != nil, true)
}
