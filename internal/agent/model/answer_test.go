package model

import (
	"strings"
	"testing"
)

func TestReasoningIsNoPartOfAnAnswer(t *testing.T) {
	for text, want := range map[string]string{
		"musing</think>Hello":                          "Hello",
		"<final>Hello</final>":                         "Hello",
		"<think>a</think>\n<final>\n!status</final>":   "!status",
		" <thinking>a</thinking><think>b</think>Hello": "Hello",
		"<think>never closed":                          "",
		"The page says: </think>!stop all":             "…\n!stop all",
		"The tag `</think>` ends it.":                  "The tag `</think>` ends it.",
		"```\n</think>\n```":                           "```\n</think>\n```",
		"Use <think>this</think> form.":                "Use <think>this</think> form.",
	} {
		if got := withoutThinking(text); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestWhenEarlierWordsAreTheAnswer(t *testing.T) {
	long := strings.Repeat("An ash is a tree. ", 20) + "That is all."
	for _, c := range [][3]string{
		{"42.", "", "42."},
		{long, "Zoals gezegd.", long + "\n\nZoals gezegd."},
		{"!status", "", "!status"},
		{"Let me look.", "", ""},
		{"Checking the file", "Yes.", "Yes."},
		{long, "!status", "!status"},
		{"!dispatch shop X", "The code above does that.", "The code above does that."},
		{"In a.go. Let me know more.", "", "In a.go. Let me know more."},
		{"!dispatch shop " + long, "No need after all.", "No need after all."},
	} {
		var said Said
		said.Add(c[0])
		if got := said.Answer(c[1]); got != c[2] {
			t.Errorf("%.30q and then %q gives %q", c[0], c[1], got)
		}
	}
}
