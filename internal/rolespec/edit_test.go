package rolespec_test

import (
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/rolespec"
)

const reviewer = `---
status: actief # since spring
tags:   [kept,  as,  written]

agent:
  naam: reviewer
  chat:
    model: sonnet
    channels:
    - review

    # Never the web.
    tools:
      allow: [Read]
      deny: [Bash, webfetch]
    routes: [bouw]
  executie: {model: opus}
---

# reviewer

## Mandaat
Reviews.

## Chat-facet

A note.

> First.

Another note.

> Second.

### Executie-facet

> Not the prompt.
`

func TestApplyChangesOnlyWhatIsGiven(t *testing.T) {
	for spec, replacements := range map[string][]string{
		"model: haiku":   {"model: sonnet", "model: haiku"},
		"channels: []":   {"channels:\n    - review", "channels: []"},
		"mandate: Reads": {"Reviews.", "\nReads"},
		"contract: Any":  {"## Chat-facet", "## Contract\n\nAny\n\n## Chat-facet"},
		"prompt: New.":   {"> First.", "> New.", "> Second.\n\n", ""},
		"skills: [web]": {
			"    model: sonnet", "    skills: [Web]\n    model: sonnet",
			"\n      allow: [Read]\n      deny: [Bash, webfetch]",
			" { allow: [Read, Grep, Glob, WebSearch], deny: [Bash, webfetch] }",
		},
	} {
		want := strings.NewReplacer(replacements...).Replace(reviewer)
		for _, form := range []func(string) string{strings.Clone, windows} {
			got, err := stored(t, spec, "reviewer").Apply([]byte(form(reviewer)), book)
			equal(t, spec, err, nil)
			equal(t, spec, string(got), form(want))
			admitted(t, "reviewer", got)
		}
	}
}

func windows(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }

func TestApplyRefusesWhatItCannotKeep(t *testing.T) {
	spec := stored(t, "model: haiku\nprompt: New.", "reviewer")
	for _, file := range []string{
		"No front matter.",
		"---\n---\n",
		"---\nagent: [\n---\n",
		"---\nagent:\n  chat: null\n---\n",
		"---\nagent:\n  chat:\n    model: &m opus\n  executie: {model: *m}\n---\n",
		"---\nagent:\n  chat: &c\n    model: opus\n  executie: *c\n---\n",
		"---\nagent:\n  chat:\n    model: opus\n---\n```\n",
	} {
		if got, err := spec.Apply([]byte(file), book); err == nil ||
			!strings.Contains(err.Error(), "edit it in the handbook") {
			t.Errorf("%q gives %v:\n%s", file, err, got)
		}
	}
}

func TestRetire(t *testing.T) {
	const bare = "agent:\n  chat: {model: opus}\n---\nText."
	for file, want := range map[string]string{
		reviewer:                         strings.Replace(reviewer, "actief", "inactief", 1),
		"---\n" + bare:                   "---\nstatus: inactief\n" + bare,
		"---\nstatus: inactief\n" + bare: "---\nstatus: inactief\n" + bare,
		"---\n{agent: {chat: {}}}\n---":  "---\n{agent: {chat: {}}, status: inactief}\n---",
	} {
		got, err := rolespec.Retire([]byte(file))
		equal(t, "error", err, nil)
		equal(t, "file", string(got), want)
		equal(t, "in chat", admitted(t, "reviewer", got).InChat, false)
	}
}
