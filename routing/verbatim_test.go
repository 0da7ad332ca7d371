package routing

import (
	"strings"
	"testing"

	"golang.org/x/text/unicode/norm"
	"pgregory.net/rapid"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

func TestExcerpt(t *testing.T) {
	for _, c := range []struct{ message, text, want string }{
		{"Hi. Do not deploy today. Bye.", "deploy today", "Do not deploy today."},
		{"Hi there. Ship it. Bye", "SHIP \n it", "Ship it."},
		{"Do not deploy in Jan. or deploy today. Bye.", "deploy today", "Do not deploy in Jan. or deploy today."},
		{"Do not on Jan. 5 deploy.", "deploy", "Do not on Jan. 5 deploy."},
		{"Do not do any of these:\n- drop the table.\n- deploy today.", "deploy today",
			"Do not do any of these:\n- drop the table.\n- deploy today."},
		{"Hi. Never:\n1. Drop it!\n2. Deploy. Now.\n\nBye", "deploy", "Never:\n1. Drop it!\n2. Deploy. Now."},
		{"**Never:**\r\n\r\n- Drop.\r\n\r\n  Really.\r\n\r\n- Deploy.\r\n\r\nBye", "deploy",
			"**Never:**\r\n\r\n- Drop.\r\n\r\n  Really.\r\n\r\n- Deploy."},
		{"Never:\n- Drop.\n\nShip it. Bye.", "ship it", "Ship it."},
		{"One. Two! Three? Four.", "two! three", "Two! Three?"},
		{"Never\ndeploy today", "deploy today", "Never\ndeploy today"},
		{"Do none of this:\n\n1. deploy\n2. sleep\n\nThanks", "deploy", "Do none of this:\n\n1. deploy\n2. sleep"},
		{"Private\r\n\r\nShip it", "ship it", "Ship it"},
		{"Do not, e.g. on Friday, deploy.", "deploy", "Do not, e.g. on Friday, deploy."},
		{"Never... deploy", "deploy", "Never... deploy"},
		{"Do not touch main.go today", "go today", "Do not touch main.go today"},
		{`He said "stop." Then go.`, "then go", "Then go."},
		{"Open the cafe\u0301.", "CAFÉ", "Open the cafe\u0301."},
		{"Die Straße.", "STRASSE", "Die Straße."},
		{"你好。今天不要部署。再见。", "部署", "今天不要部署。"},
		{"Hi. Don’t ship “it” – yet.", `Don't ship "it" - yet`, "Don’t ship “it” – yet."},
		{"Don't ship...", "don’t ship…", "Don't ship..."},
		{"undeployed. Now deploy", "deploy", "Now deploy"},
		{"redeploy today", "deploy today", ""},
		{"the cafe\u0301", "cafe", ""},
		{"deploy today", "deploy tomorrow", ""},
		{"deploy today", " ", ""},
	} {
		if got, ok := excerpt(c.message, c.text); got != c.want || ok != (c.want != "") {
			t.Errorf("excerpt(%q, %q) = %q, %t; want %q", c.message, c.text, got, ok, c.want)
		}
	}
}

func TestWhatIsRoutedIsAlwaysThePersonsOwnCharacters(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "A", "not", " ", "  ", "\n", "\n\n", ". ", "!", "é",
		"e\u0301", "ß", "ss", "ﬁ", "fi", "\u00a0", "部", "。", "\xff"})
	text := func(t *rapid.T, label string, most int) string {
		return strings.Join(rapid.SliceOfN(pieces, 1, most).Draw(t, label), "")
	}
	found := 0
	testenv.Property(t, func(t *rapid.T) {
		message, chosen := text(t, "message", 40), text(t, "chosen", 2)
		got, ok := excerpt(message, chosen)
		if !ok {
			return
		}
		found++
		own, _ := fold(got)
		wanted, _ := fold(chosen)
		if !strings.Contains(message, got) || !strings.Contains(own, strings.TrimSpace(wanted)) {
			t.Fatalf("routed %q", got)
		}
	})
	if found < 100 {
		t.Errorf("only %d cases were routed at all", found)
	}
}

func TestAnyWordsOfASentenceBringAllOfIt(t *testing.T) {
	words := rapid.SliceOfN(rapid.SampledFrom([]string{"do", "not", "Deploy", "café", "today,", "main.go", "Straße"}),
		1, 8)
	testenv.Property(t, func(t *rapid.T) {
		list := words.Draw(t, "words")
		sentence := "So " + strings.Join(list, rapid.SampledFrom([]string{" ", "\n", " \t"}).Draw(t, "space")) + " please."
		from := rapid.IntRange(0, len(list)-1).Draw(t, "from")
		to := rapid.IntRange(from+1, len(list)).Draw(t, "to")
		chosen := norm.NFD.String(strings.ToUpper(strings.Join(list[from:to], "  ")))
		if got, _ := excerpt("Before it. "+sentence+" After it.", chosen); got != sentence {
			t.Fatalf("%q brought %q, not %q", chosen, got, sentence)
		}
	})
}
