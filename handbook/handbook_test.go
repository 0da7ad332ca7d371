package handbook_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/ratatoskr/ratatoskr/handbook"
)

const (
	register = `skills:
  - {slug: read-state, description: looks}
  - {slug: web, tools: [WebFetch, WebSearch]}
  - {slug: deploy, tools: ["Bash(make:*)"]}
`
	front = "---\nagent:\n  chat: {model: sonnet}\n---\n"
	facet = "## Chat facet\n> Help.\n"
)

func withChat(keys string) string { return "---\nagent:\n  chat: {" + keys + "}\n---\n" + facet }

func shelf(files map[string]string) fstest.MapFS {
	fsys := fstest.MapFS{"inventory/skills-register.yml": {Data: []byte(register)}}
	for name, text := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return fsys
}

func load(t *testing.T, files map[string]string) *handbook.Book {
	t.Helper()
	book, err := handbook.Load(shelf(files))
	if err != nil {
		t.Fatal(err)
	}
	return book
}

func admitted(t *testing.T, definition string) handbook.Agent {
	t.Helper()
	book := load(t, map[string]string{"docs/agents/Scout.md": definition})
	if len(book.Agents) != 1 {
		t.Fatalf("refused: %v", book.Refused)
	}
	return book.Agents[0]
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %#v\nwant %#v", got, want)
	}
}

const full = `---
status: Actief
last_reviewed: 2026-10-22
agent:
  naam: scout
  npub: npub1abc
  provider: claude-p
  chat:
    model: Haiku
    channels: ["#General", general]
    tools: { allow: [Read, "Bash(python3 agents/readshell.py:*)"], deny: [Write, Edit, Bash, websearch] }
    routes: bouw
    skills: [read-state, web]
  executie: null
---

# scout

## Mandaat
Looks around.

## Contract
- **Takes:** questions

## Chat-facet (ratatoskr · #general)

> You are scout.
>
> > Quoted.

Not the prompt.

## Executie-facet
> Nor this.
`

func TestDefinition(t *testing.T) {
	for _, text := range []string{full, "\ufeff" + strings.ReplaceAll(full, "\n", "\r\n"), "\n" + full} {
		equal(t, admitted(t, text), handbook.Agent{
			Handle: "scout", Npub: "npub1abc", Model: "haiku", Provider: "claude-code", InChat: true,
			Channels: []string{"general"}, Routes: []string{"bouw"}, Skills: []string{"read-state", "web"},
			Tools:   []string{"Read", "Grep", "Glob", "ReadShell", "WebFetch"},
			Mandate: "Looks around.",
			Prompt:  "You are scout.\n\n> Quoted.\n\n## Contract\n\n- **Takes:** questions",
		})
	}
}

func TestPrompt(t *testing.T) {
	for _, tt := range []struct{ name, markdown, want string }{
		{"no blockquote", "## CHAT FACET\nOne.\n\n- two\n\n## Other\nNo.", "One.\n\n- two"},
		{"two blockquotes", facet + "\nProse.\n\n> More.", "Help.\n\nMore."},
		{"heading in a fence", "```\n## Chat facet\n> No.\n```\n" + facet, "Help."},
		{"fence in the section", "## Chat facet\nRun:\n~~~\n# a\n> b\n~~~", "Run:\n~~~\n# a\n> b\n~~~"},
		{"heading in the quote", facet + "> ## Contract\n> x", "Help.\n## Contract\nx"},
		{"underlined and bold", "**Chat facet**\n---\n> Help.", "Help."},
		{"subsections", "## Chat facet\n### Tone\n> Help.\n### Execution facet\n> No.", "Help."},
		{"a title is no section", "# contract-checker\n" + facet, "Help."},
		{"a longer word is no match", "## Contractors\nNo.\n" + facet, "Help."},
		{"all at the top level", "# Chat facet\n> Help.\n# Contract\nYes.", "Help.\n\n## Contract\n\nYes."},
	} {
		t.Run(tt.name, func(t *testing.T) { equal(t, admitted(t, front+tt.markdown).Prompt, tt.want) })
	}
}

func TestNotInChat(t *testing.T) {
	for _, text := range []string{
		"---\nagent: {chat: null}\n---",
		"---\nstatus: retired\nagent: {chat: {tools: {allow: [Bash]}}}\n---\n",
	} {
		equal(t, admitted(t, text), handbook.Agent{Handle: "scout"})
	}
}

func TestGate(t *testing.T) {
	for _, tt := range []struct {
		text string
		want []string
	}{
		{withChat("channels: [a]"), []string{"no model"}},
		{front + "## Praatfacet\n> Help.\n## Contract\nAll.", []string{"no prompt"}},
		{front + "## Chat facet\n>\n\nProse.", []string{"no prompt"}},
		{withChat("model: m, skills: [fly]"), []string{`"fly" is unknown`}},
		{withChat("model: m, skills: [deploy]"), []string{"brings Bash(make:*)"}},
		{withChat("model: m, tools: {allow: [Read], deny: [read]}"), []string{"both allowed and denied"}},
		{withChat("model: m, tools: {allow: [WebFetch]}"), []string{"none of the agent's skills"}},
		{withChat(`model: m, skills: read-state, tools: {allow: ["Bash(python3 agents/readshell.py; sh:*)"]}`),
			[]string{"no agent writes"}},
		{withChat("skills: [fly], tools: {allow: [Write, edit, Bash]}"),
			[]string{"no model", "fly", "Write", "Edit", "Bash"}},
		{withChat("model: [a], tools: [Read]"),
			[]string{"line 3: expected a single value", "line 3: expected `key: value` pairs"}},
		{withChat("model: a, model: b"), []string{"already defined"}},
		{withChat("model: ["), []string{"not valid YAML"}},
		{"---\nagent:\n  chat:\n    routes:\n      - #bouw\n---\n", []string{"line 5: an empty item"}},
		{"---\nagent: {npub: nsec1hush}\n---\n", []string{"is a secret key"}},
		{"---\ntitle: x\n---\n", []string{"no `agent:` block"}},
		{facet, []string{"no front matter"}},
		{"", []string{"no front matter"}},
		{full + "caf\xe9", []string{"save it as UTF-8"}},
		{front + "## Chat facet\n\x1b[1m> One.\n> Two.", []string{"line 6 holds a terminal's colour code"}},
		{full + strings.Repeat("x", 256<<10), []string{"the limit is 256 KiB"}},
	} {
		t.Run(tt.want[0], func(t *testing.T) {
			book := load(t, map[string]string{"docs/agents/bad.md": tt.text, "docs/agents/good.md": full})
			if len(book.Agents) != 1 || len(book.Refused) != 1 {
				t.Fatalf("want one agent and one refusal: %+v", book)
			}
			r := book.Refused[0]
			equal(t, []string{r.Handle, r.File}, []string{"bad", "docs/agents/bad.md"})
			if !slices.EqualFunc(r.Reasons, tt.want, strings.Contains) || strings.Contains(r.Reasons[0], "hush") {
				t.Errorf("got %q, want %q", r.Reasons, tt.want)
			}
		})
	}
}

func TestWhichFilesCount(t *testing.T) {
	files := map[string]string{"skills/web/SKILL.md": "Search."}
	for _, name := range []string{"Zed.md", "abe.md", "index.md", ".#abe.md", "abe.md~",
		"old/x.md", "twin.md", "Twin.md", "two words.md"} {
		files["docs/agents/"+name] = full
	}
	book := load(t, files)
	var handles []string
	for _, a := range book.Agents {
		handles = append(handles, a.Handle)
	}
	for _, r := range book.Refused {
		handles = append(handles, "refused "+r.Handle)
	}
	equal(t, handles, []string{"abe", "zed", "refused twin", "refused twin", "refused two words"})
	equal(t, book.Skills[:2], []handbook.Skill{
		{Slug: "read-state", Description: "looks", Tools: []string{"ReadShell"}},
		{Slug: "web", Tools: []string{"WebFetch", "WebSearch"}, Guide: "skills/web/SKILL.md"},
	})
}

func TestWarnings(t *testing.T) {
	book := load(t,
		map[string]string{"docs/agents/a.md": withChat(`model: m, chanels: [a], tools: {deny: ["Read(x)", "Bash(rm:*)"]}`)})
	equal(t, book.Warnings, []string{
		"docs/agents/a.md: line 3: agent.chat.chanels is an unknown key, ignored; correct or remove it",
		"docs/agents/a.md: denying Read(x) has no effect, because a tool is denied whole; deny Read",
	})
}

func TestASlipThatSilencesAnAgentIsAWarning(t *testing.T) {
	for status, warnings := range map[string]int{"actief.": 1, "ａｃｔｉｖｅ": 1, "acitve": 1,
		"Active": 0, "inactief": 0, "concept": 0} {
		book := load(t, map[string]string{"docs/agents/a.md": strings.Replace(full, "Actief", status, 1)})
		if len(book.Warnings) != warnings {
			t.Errorf("the status %s gave %q", status, book.Warnings)
		}
	}
	book := load(t, map[string]string{"docs/agents/a.md": strings.Replace(full, "routes: bouw", "routes: #bouw", 1)})
	equal(t, book.Warnings,
		[]string{"docs/agents/a.md: `routes: #bouw` names no channel, because # starts a comment; write it without"})
}

func TestUnreadable(t *testing.T) {
	if _, err := handbook.Load(fstest.MapFS{}); err == nil || !strings.Contains(err.Error(), "docs/agents") {
		t.Errorf("an empty folder gave %v", err)
	}
	for text, want := range map[string]string{
		"skills: [":                      "not valid YAML",
		"skills: {a: b}":                 "line 1: expected a list",
		"skills: [{slug: ../x}]":         "skill 1 needs a slug",
		"skills: [{slug: a}, {slug: A}]": "listed twice",
		"skills: []\n---\nskills: []":    "second YAML document",
	} {
		_, err := handbook.Load(shelf(map[string]string{"docs/agents/a.md": full, "inventory/skills-register.yml": text}))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}

func TestStarter(t *testing.T) {
	book, err := handbook.Load(handbook.Starter())
	if err != nil || len(book.Refused)+len(book.Warnings) > 0 {
		t.Fatalf("%+v, %v", book, err)
	}
	rights := map[string]string{}
	for _, a := range book.Agents {
		rights[a.Handle] = strings.Join(slices.Concat(a.Channels, a.Routes, a.Tools[3:]), " ")
		// Only the hub describes markers, from the rights that an agent really has.
		if !strings.HasPrefix(a.Prompt, "You are "+a.Handle+",") || strings.Contains(a.Prompt, "!") || a.Mandate == "" {
			t.Errorf("%+v", a)
		}
	}
	equal(t, rights, map[string]string{
		"odin":      "general bouw ReadShell",
		"architect": "architectuur ReadShell WebFetch WebSearch",
		"bouwer":    "bouw ReadShell",
		"reviewer":  "review ReadShell",
	})
}

func FuzzDefinition(f *testing.F) {
	f.Add(full)
	f.Add(front + "Chat facet\n===\n\t> a\n- b\n```")
	f.Add(withChat("model: m, skills: [deploy], tools: {allow: [Bash]}"))
	f.Fuzz(func(t *testing.T, text string) {
		book := load(t, map[string]string{"docs/agents/a.md": text})
		if len(book.Agents)+len(book.Refused) != 1 {
			t.Fatalf("neither admitted nor refused: %+v", book)
		}
		for _, a := range book.Agents {
			if a.InChat && (a.Model == "" || strings.TrimSpace(a.Prompt) == "") {
				t.Errorf("in chat with no model or prompt: %+v", a)
			}
			for _, tool := range a.Tools {
				if !slices.Contains([]string{"Read", "Grep", "Glob", "ReadShell", "WebFetch", "WebSearch"}, tool) {
					t.Errorf("it got %s", tool)
				}
			}
		}
	})
}
