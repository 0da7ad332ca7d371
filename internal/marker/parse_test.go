package marker

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

var table = NewTable(nil,
	Row{Usage: "!route <#channel> [text…]", Who: Agents},
	Row{Usage: "!sessie <type> <task…>", Alias: "session", Who: Agents | People},
	Row{Usage: "!consult <agent,agent> <question…>", Who: Hub},
	Row{Usage: "!repo add <path or url…>", Who: Owner},
	Row{Usage: "!stop [id|all]", Who: People},
)

func describe(cmd *Command) string {
	switch {
	case cmd == nil:
		return "text"
	case cmd.Fault != nil:
		return cmd.Fault.Error()
	}
	return fmt.Sprintf("%s %q", cmd.row.names[0][0], cmd.args)
}

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"\r\n  !ROUTE Bouw  Keep This \r\n":  `route ["bouw" "Keep This"]`,
		"!route #bouw":                       `route ["bouw" ""]`,
		"!session research:\none\n\ntwo":     `sessie ["research" "one\n\ntwo"]`,
		"!consult @A , b why, then?":         `consult ["a,b" "why, then?"]`,
		"!consult @a @b why?":                `consult ["a,b" "why?"]`,
		"!Repo  ADD /srv/My Shop":            `repo ["/srv/My Shop"]`,
		"!help me":                           `help []`,
		"!consult a,b":                       "its form is `!consult <agent,agent> <question…>`",
		"!repo remove shop":                  "its form is `!repo add <path or url…>`",
		"!stop one two":                      "its form is `!stop [id|all]`",
		"!routes #bouw":                      "there is no such marker",
		"!!! it is down":                     "text",
		"! route #bouw":                      "text",
		"![a picture](https://example.com/)": "text",
		"please\n!stop all":                  "text",
		"> !stop all":                        "text",
	} {
		if got := describe(table.Parse(text)); !strings.HasPrefix(got, want) {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestRead(t *testing.T) {
	for _, c := range []struct {
		answer, command, text, stray string
		retry                        bool
	}{
		{"!sessie research a\r\nb\r\n \r\nOn it.", `sessie ["research" "a\r\nb"]`, "On it.", "", false},
		{"!route #bouw\n\n!sessie research b", `route ["bouw" ""]`, "!sessie research b", "!sessie research b", false},
		{"!sessie research\n\nthe task", "its form is", "the task", "", true},
		{"!Warning: it is red\nso wait", "there is no such marker", "so wait", "", true},
		{"**`!route #bouw`**\nDone.", "a marker is plain text", "Done.", "", true},
		{"`!stop` ends it.", "text", "`!stop` ends it.", "", false},
		{"Sure.\n  !route #bouw", "text", "Sure.\n  !route #bouw", "!route #bouw", true},
		{"Type:\n!stop all", "text", "Type:\n!stop all", "!stop all", false},
		{"!sessie research\n```\none\n\n!stop all\n```\nOn it.",
			`sessie ["research" "one\n\n!stop all"]`, "On it.", "", false},
		{"!sessie research ```text\r\none\r\n\r\ntwo\r\n```\r\n\r\nOn it.",
			`sessie ["research" "one\r\n\r\ntwo"]`, "On it.", "", false},
		{"!sessie research\n\n~~~\none\n\ntwo\n~~~", `sessie ["research" "one\n\ntwo"]`, "", "", false},
		{"!sessie research\n```\na\n```go\nb\n```\n\nc\n```\n\nOn it.",
			"sessie [\"research\" \"a\\n```go\\nb\\n```\\n\\nc\"]", "On it.", "", false},
		{"!sessie research Why?\n```\na\n\nb\n```\nSee above.\n\nOn it.",
			"sessie [\"research\" \"Why?\\n```\\na\\n\\nb\\n```\\nSee above.\"]", "On it.", "", false},
		{"!sessie research it\n\n```\nshown\n```", `sessie ["research" "it"]`, "```\nshown\n```", "", false},
		{"!sessie research\n```\none\n\ntwo", "its code block is not closed", "", "", true},
		{"!sessie research\n```\n```", "its form is", "", "", true},
		{"I look.\n`!sessie research it`", "text", "I look.\n`!sessie research it`", "!sessie research it", true},
		{"On it: **`!route #bouw`**.", "text", "On it: **`!route #bouw`**.", "!route #bouw", true},
		{"Sure.\n**!route #bouw**", "text", "Sure.\n**!route #bouw**", "!route #bouw", true},
		{"I would use `!route #bouw`.", "text", "I would use `!route #bouw`.", "", false},
		{"The form: `!sessie <type> <task>`", "text", "The form: `!sessie <type> <task>`", "", false},
		{"Type:\n`!stop all`", "text", "Type:\n`!stop all`", "", false},
		{"```\n!route #bouw\n```", "text", "```\n!route #bouw\n```", "!route #bouw", false},
		{strings.Repeat("x", 400) + "\n!route #bouw", "text", strings.Repeat("x", 400) + "\n!route #bouw",
			"!route #bouw", false},
	} {
		a := table.Read(c.answer)
		if !strings.HasPrefix(describe(a.Command), c.command) || a.Text != c.text || a.Stray != c.stray ||
			(a.Retry(false) != "") != c.retry {
			t.Errorf("%q: got %s, text %q, stray %q, retry %q", c.answer, describe(a.Command), a.Text, a.Stray, a.Retry(false))
		}
	}
}

// onlyTheFirstLineRuns fails if text would run a marker that its first non-empty
// line does not start with.
func onlyTheFirstLineRuns(t interface{ Fatalf(string, ...any) }, text string) {
	first, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	for _, cmd := range []*Command{table.Parse(text), table.Read(text).Command} {
		if cmd == nil || cmd.Fault != nil {
			continue
		}
		word, named := strings.Fields(first)[0], false
		for _, words := range cmd.row.names {
			named = named || strings.EqualFold(word, "!"+words[0])
		}
		if !named || len(cmd.args) != len(cmd.row.params) {
			t.Fatalf("%q runs %s", text, describe(cmd))
		}
	}
}

func TestNoLineButTheFirstEverRuns(t *testing.T) {
	markers := rapid.SampledFrom([]string{"!route #bouw it", "!sessie research it",
		"!consult a why", "!stop all", "!help"})
	line := rapid.Custom(func(t *rapid.T) string {
		lead := rapid.SampledFrom([]string{"", "", " ", "> ", "`", "**", "- ", "\u200b", "so "}).Draw(t, "lead")
		return lead + rapid.OneOf(markers, rapid.SampledFrom([]string{"", "```", "words"})).Draw(t, "rest")
	})
	testenv.Property(t, func(t *rapid.T) {
		lines := rapid.SliceOfN(line, 1, 6).Draw(t, "lines")
		onlyTheFirstLineRuns(t, strings.Join(lines, rapid.SampledFrom([]string{"\n", "\r\n", "\n\n"}).Draw(t, "break")))
	})
}

func FuzzMarker(f *testing.F) {
	for _, seed := range []string{"!route #bouw a\n\nb", "x\n!stop all", "`!sessie a b`",
		"!consult a, b c", "!repo\nadd x", "!\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) { onlyTheFirstLineRuns(t, text) })
}
