package prose

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

func TestSplitLosesNothingAndLeavesNoBlockOpen(t *testing.T) {
	lines := rapid.SampledFrom([]string{"", "a line", strings.Repeat("wörd ", 150),
		strings.Repeat("é", 700), "```", "```1", "~~~~", "````"})
	letters := func(text string) string {
		return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) }), "")
	}
	open := func(text string) bool {
		var fence Fence
		for line := range strings.Lines(text) {
			fence.Feed(line)
		}
		return fence.Open()
	}
	testenv.Property(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(lines, 1, 30).Draw(t, "lines"), "\n")
		limit := rapid.IntRange(512, 2000).Draw(t, "limit")
		parts := Split(text, limit)
		for i, part := range parts {
			if len(part) > limit || !utf8.ValidString(part) || open(part) != (open(text) && i == len(parts)-1) {
				t.Fatalf("part %d of %d: %q", i+1, len(parts), part)
			}
		}
		if letters(strings.Join(parts, "")) != letters(text) {
			t.Fatalf("the parts differ from the text: %q", parts)
		}
	})
}

func TestShaping(t *testing.T) {
	nsec := "nsec1" + strings.Repeat("q", 58)
	for _, c := range [][2]string{
		{Quote("a\r\nb\rc\u2029d"), "> a\r\n> b\r> c\u2029> d"},
		{Clip("héé", 4), "hé\n[cut: 2 more bytes]"},
		{Line(" one\n two  three ", 20), "one two three"},
		{Line("key "+nsec, 20), "key…"},
		{Scrub("a "+nsec+" DEADBEEF none \xff", []string{"deadbeef", "none", ""}), "a [redacted] [redacted] none \uFFFD"},
		{Dollars(0.0012) + " " + Dollars(0) + " " + Dollars(25), "$0.0012 $0.00 $25.00"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
