package roles

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/ratatoskr/ratatoskr/config"
)

var allTools = []string{"Read", "Grep", "Glob", "Edit", "Write", "Bash", "WebFetch", "WebSearch", "SubmitWork"}

func bookWith(text string) fstest.MapFS {
	return fstest.MapFS{"docs/roles/momus.md": {Data: []byte(text)}}
}

func load(t *testing.T, book fs.FS, name string) Role {
	t.Helper()
	r, err := Load(book, name)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func dropped(r Role) string {
	kept := r.Narrow(allTools)
	return strings.Join(slices.DeleteFunc(slices.Clone(allTools),
		func(tool string) bool { return slices.Contains(kept, tool) }), " ")
}

func TestBuiltInRoles(t *testing.T) {
	if files, _ := embedded.ReadDir("builtin"); len(files) != len(Names()) {
		t.Errorf("%d files for %d names", len(files), len(Names()))
	}
	for _, name := range Names() {
		r := load(t, fstest.MapFS{}, name)
		if r.Name != name || r.Source != "built in" || r.Description == "" || !slices.Contains(sizes, r.Model) {
			t.Errorf("got %+v", r)
		}
		if words := len(strings.Fields(r.Prompt)); words < 150 || words > 350 || strings.Contains(r.Prompt, "Submit") {
			t.Errorf("%s: the prompt has %d words, or names a tool of the conductor's", name, words)
		}
		want := "Edit Write Bash WebFetch WebSearch"
		if name == "librarian" {
			want = "Edit Write Bash"
		} else if slices.Contains(Specialists(), name) {
			want = "WebFetch WebSearch"
		}
		if got := dropped(r); got != want {
			t.Errorf("%s drops %q, want %q", name, got, want)
		}
	}
}

func TestAnOpenCodeFileShadowsARole(t *testing.T) {
	const text = `---
description: Use when: a "plan" needs a second look
mode: subagent
model: anthropic/claude-sonnet-4-20250514
temperature: 0.1
color: "#ff5733"
tools:
  write: false
  mymcp_*: false
permission:
  bash:
    "*": ask
    "git diff": allow
---

Refute the plan.

---
Be brief.
`
	for _, saved := range []string{text, "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n")} {
		r := load(t, bookWith(saved), "momus")
		if r.Description != `Use when: a "plan" needs a second look` || r.Prompt != "Refute the plan.\n\n---\nBe brief." ||
			r.Source != "docs/roles/momus.md" || r.Model != "anthropic/claude-sonnet-4-20250514" || dropped(r) != "Write Bash" {
			t.Errorf("got %+v", r)
		}
		if got, err := Text(bookWith(saved), "momus"); got != text || err != nil {
			t.Errorf("got %q, %v", got, err)
		}
		if other := load(t, bookWith(saved), "metis"); other.Source != "built in" {
			t.Errorf("got %+v", other)
		}
	}
}

func TestTheHashFollowsThePromptAndTheModelDefaults(t *testing.T) {
	original := load(t, nil, "momus")
	a, b := load(t, bookWith("---\n---\nRefute."), "momus"),
		load(t, bookWith("---\nmodel: haiku\n---\nRefute.\n"), "momus")
	if a.Hash() != b.Hash() || a.Hash() == original.Hash() || a.Model != original.Model {
		t.Errorf("got %+v and %+v", a, b)
	}
}

func TestPermissionsOnlyNarrow(t *testing.T) {
	const everything = "Read Grep Glob Edit Write Bash WebFetch WebSearch"
	for front, want := range map[string]string{
		`permission:`:                                                    "",
		`permission: allow`:                                              "",
		`permission: ask`:                                                everything,
		`permission: {edit: deny, task: allow}`:                          "Edit Write",
		`permission: {edit: deny, write: allow}`:                         "Edit Write",
		`permission: {Bash: Ask}`:                                        "Bash",
		`permission: {webfetch: deny}`:                                   "WebFetch WebSearch",
		`permission: {websearch: deny}`:                                  "WebSearch",
		`permission: {bash: {"*": allow, "go *": allow}}`:                "",
		`permission: {bash: {"rm *": deny, "*": allow}}`:                 "Bash",
		`permission: {"*": deny, read: allow, edit: {"*": allow}}`:       "Grep Glob Bash WebFetch WebSearch",
		`permission: {"*": deny, bash: {"git *": allow}}`:                everything,
		`permission: {edit: &no deny, bash: *no}`:                        "Edit Write Bash",
		`tools: {write: false, edit: true}`:                              "Write",
		`tools: {"*": false, grep: true}`:                                "Read Glob Edit Write Bash WebFetch WebSearch",
		"tools: {bash: false}\npermission: {bash: allow}":                "Bash",
		`permissions: [{action: shell, resource: "rm *", effect: deny}]`: "Bash",
		`permissions: [{action: "*", resource: "*", effect: ask}, {action: read, resource: "*", effect: allow},
  {action: shell, resource: "ls *", effect: allow}]`: "Grep Glob Edit Write Bash WebFetch WebSearch",
	} {
		r := load(t, bookWith("---\n"+front+"\n---\nRefute."), "momus")
		if got := dropped(r); got != want {
			t.Errorf("%s: drops %q, want %q", front, got, want)
		}
		if got := r.Narrow([]string{"SubmitVerdict"}); len(got) != 1 {
			t.Errorf("%s: got %q", front, got)
		}
	}
}

func TestABrokenFileIsAnError(t *testing.T) {
	file := func(front string) fstest.MapFS { return bookWith("---\n" + front + "\n---\nRefute.") }
	for want, book := range map[string]fstest.MapFS{
		"no front matter":             bookWith("Refute."),
		"no prompt":                   bookWith("---\nmodel: opus\n---\n"),
		"save it as UTF-8":            bookWith("---\n---\n\xff"),
		"shorten it":                  bookWith(strings.Repeat("x", 1<<20)),
		"not valid YAML":              file("model: [opus"),
		"expected a single value":     file("model: [opus]"),
		"already defined":             file("model: opus\nmodel: haiku"),
		"line 3: expected allow":      file("permission:\n  bash: dney"),
		"line 2: expected allow":      file("permission: {bash: }"),
		"true or false":               file("tools: Read, Grep"),
		"`resource` and `effect`":     file("tools: [read]"),
		"write the permissions out":   file("permission: {<<: {bash: deny}}"),
		"cannot be disabled":          file("disable: true"),
		"[a secret key]":              file("model: *nsec1abc"),
		"not a regular file":          {"docs/roles/momus.md/x": {}},
		"does not exist":              {"docs/roles/momus.md": {Mode: fs.ModeSymlink, Data: []byte("gone")}},
		"other letter case; keep one": {"docs/roles/momus.md": {}, "docs/roles/Momus.md": {}},
		"a readable folder":           {"docs/roles": {}},
	} {
		if _, err := Load(book, "momus"); err == nil || !strings.Contains(err.Error(), want) ||
			!strings.Contains(err.Error(), "docs/roles") {
			t.Errorf("got %v, want the file and %q", err, want)
		}
	}
	if _, err := Load(nil, "../momus"); err == nil || !strings.Contains(err.Error(), "scout, librarian") {
		t.Errorf("got %v, want the list of roles", err)
	}
}

func TestModelOn(t *testing.T) {
	providers := []config.Provider{
		{Name: "local", Kind: config.OpenAI}, {Name: "openai", Kind: config.OpenAI}, {Name: "work", Kind: config.Anthropic},
	}
	for written, want := range map[string][2]string{
		"Opus":                        {"", "opus"},
		"Qwen3:8b":                    {"", "Qwen3:8b"},
		"openai/gpt-x":                {"openai", "gpt-x"},
		"local/meta/llama":            {"local", "meta/llama"},
		"anthropic/claude-x#high":     {"work", "claude-x"},
		"other/vendor/claude-haiku-4": {"", "haiku"},
		"other/gemini":                {"", "sonnet"},
	} {
		if provider, model := (Role{Model: written}).ModelOn(providers); [2]string{provider, model} != want {
			t.Errorf("%s: got %q and %q, want %q", written, provider, model, want)
		}
	}
}

func TestEjectCopiesOnce(t *testing.T) {
	dir := t.TempDir()
	path, err := Eject(dir, "momus")
	if err != nil || path != filepath.Join(dir, "docs/roles/momus.md") {
		t.Fatal(path, err)
	}
	if r := load(t, os.DirFS(dir), "momus"); r.Source != "docs/roles/momus.md" ||
		r.Hash() != load(t, nil, "momus").Hash() {
		t.Errorf("got %+v", r)
	}
	if err := os.WriteFile(path, []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err = Eject(dir, "momus")
	if kept, _ := os.ReadFile(path); !errors.Is(err, fs.ErrExist) || string(kept) != "mine" {
		t.Errorf("got %v and %q", err, kept)
	}
	for _, c := range [][2]string{{dir, "nobody"}, {dir + "/absent", "momus"}} {
		if _, err := Eject(c[0], c[1]); err == nil {
			t.Errorf("%q: no error", c)
		}
	}
}
