package console

import (
	"reflect"
	"strings"
	"testing"
)

func TestMarkdownKeepsWhatWasWrittenAsText(t *testing.T) {
	const attributes = ` target="_blank" rel="noopener noreferrer">`
	for text, want := range map[string]string{
		"<script>x</script>":            "<p>&lt;script&gt;x&lt;/script&gt;</p>",
		"a <!-- b --> c":                "<p>a &lt;!-- b --&gt; c</p>",
		"[a](javascript:x)":             "<p>[a](javascript:x)</p>",
		"[a](&#106;avascript:x)":        "<p>[a](&amp;#106;avascript:x)</p>",
		"[a](/console/work) [b](//c.d)": "<p>[a](/console/work) [b](//c.d)</p>",
		"handlers[i](ctx) [open":        "<p>handlers[i](ctx) [open</p>",
		"a[b[*i*](x)](<y>)":             "<p>a[b[*i*](x)](&lt;y&gt;)</p>",
		"![docs](docs/tax.md)":          "<p>![docs](docs/tax.md)</p>",
		"[a](https://b.c 'd')":          "<p>[a](https://b.c 'd')</p>",
		"> [a\n> b](c) d":               "<blockquote>\n<p>[a\nb](c) d</p>\n</blockquote>",
		"a|b\n-|-\n| `x || y` | kept |": "<p>a|b<br>\n-|-<br>\n| <code>x || y</code> | kept |</p>",
		"|a|\n|-|\n|`x\\|y`|": "<table>\n<thead>\n<tr>\n<th>a</th>\n</tr>\n</thead>\n" +
			"<tbody>\n<tr>\n<td><code>x|y</code></td>\n</tr>\n</tbody>\n</table>",
		"<data:text/html,x>":     "<p>&lt;data:text/html,x&gt;</p>",
		"[hidden]: javascript:x": "<p>[hidden]: javascript:x</p>",
		"![a](https://b.c/d)": `<p><a href="https://b.c/d" title="https://b.c/d"` + attributes +
			"[image] a</a></p>",
		`[a](https://b.c/"x)`: `<p><a href="https://b.c/%22x" title="https://b.c/%22x"` + attributes + "a</a></p>",
		"> theirs\nours":      "<blockquote>\n<p>theirs</p>\n</blockquote>\n<p>ours</p>",
		"```\n> a\nb\n```":    "<pre><code>&gt; a\nb\n</code></pre>",
	} {
		if got, err := markdown(text); err != nil || strings.TrimSpace(string(got)) != want {
			t.Errorf("%q: got %q (%v), want %q", text, got, err, want)
		}
	}
}

func TestADiffHidesNoLine(t *testing.T) {
	got := parseDiff(` a b | 2 +-

diff --git a/a b b/a b
old mode 100644
new mode 100755
index 1111111..2222222
--- a/a b
+++ b/a b
@@ -7,2 +9,2 @@ context
 same
--- like a header
+++ turned` + "\u202e\r" + `
diff --git a/logo b/logo
Binary files a/logo and b/logo differ
diff --git "a/\"x\"" "b/\"x\""
@@ -0,0 +1 @@
+a` + "\r")
	want := &diff{Files: []diffFile{
		{Name: "a b", Added: 1, Removed: 1, Lines: []diffLine{
			{Kind: "meta", Text: "old mode 100644"},
			{Kind: "meta", Text: "new mode 100755"},
			{Kind: "hunk", Text: "@@ -7,2 +9,2 @@ context"},
			{Kind: "same", Old: 7, New: 9, Text: " same"},
			{Kind: "del", Old: 8, Text: "--- like a header"},
			{Kind: "add", New: 10, Text: "+++ turned‹U+202E›", CR: true},
		}},
		{Name: "logo", Lines: []diffLine{{Kind: "meta", Text: "Binary files a/logo and b/logo differ"}}},
		{Name: `"x"`, Added: 1, CRLF: true, Lines: []diffLine{
			{Kind: "hunk", Text: "@@ -0,0 +1 @@"}, {Kind: "add", New: 1, Text: "+a", CR: true},
		}},
	}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
