// Package prose shapes text that people or models wrote, so that it stays text
// wherever the hub puts it.
package prose

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// lineBreaks puts a quote mark after whatever a client or a model may show as a line break.
var lineBreaks = strings.NewReplacer("\r\n", "\r\n> ", "\n", "\n> ", "\r", "\r> ", "\v", "\v> ", "\f", "\f> ",
	"\u0085", "\u0085> ", "\u2028", "\u2028> ", "\u2029", "\u2029> ")

// Quote marks every line of text as quoted, so that none can pass for a line
// that the hub wrote.
func Quote(text string) string {
	return "> " + lineBreaks.Replace(text)
}

// Head returns at most the first n bytes of text, in whole characters.
func Head(text string, n int) string {
	if len(text) <= n {
		return text
	}
	for n > 0 && !utf8.RuneStart(text[n]) {
		n--
	}
	return text[:n]
}

// Clip shortens text to about n bytes, and says so if it does.
func Clip(text string, n int) string {
	if len(text) <= n {
		return text
	}
	head := Head(text, n)
	return fmt.Sprintf("%s\n[cut: %d more bytes]", head, len(text)-len(head))
}

// Ends keeps the start and the end of a command's output, since a failure may be named in either place.
func Ends(text string, n int) string {
	if len(text) <= n {
		return text
	}
	return fmt.Sprintf("%s\n[cut]\n%s", Head(text, n/2), strings.ToValidUTF8(text[len(text)-n/2:], ""))
}

// Line returns text on one line of about n bytes at most.
func Line(text string, n int) string {
	line := strings.Join(strings.Fields(Head(text, 8*n)), " ")
	if len(line) <= n && len(text) <= 8*n {
		return line
	}
	// Cutting between words keeps a secret whole, for the scrubber, or drops it.
	head := Head(line, n)
	if i := strings.LastIndexByte(head, ' '); i > 0 {
		head = head[:i]
	}
	return head + "…"
}

// Count writes n and a noun with a regular plural.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Dollars writes an amount so that a small amount does not read as zero.
func Dollars(usd float64) string {
	if usd > 0 && usd < 0.01 {
		return fmt.Sprintf("$%.4f", usd)
	}
	return fmt.Sprintf("$%.2f", usd)
}

// Sentence gives text a full stop, unless it ends in one or spans lines.
func Sentence(text string) string {
	if strings.HasSuffix(text, ".") || strings.Contains(text, "\n") {
		return text
	}
	return text + "."
}

// Fenced puts text in a code block that no line of it can close.
func Fenced(language, text string) string {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += fence
	}
	return fence + language + "\n" + strings.TrimSuffix(text, "\n") + "\n" + fence
}

// Bullets lists items, each on one line of at most about n bytes.
func Bullets(items []string, n int) string {
	var b strings.Builder
	for _, item := range items {
		fmt.Fprintf(&b, "- %s\n", Line(item, n))
	}
	return b.String()
}
