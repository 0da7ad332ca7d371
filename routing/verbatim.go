package routing

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// excerpt finds text in message, on word boundaries and whatever its case,
// spacing, Unicode form, or style of quotes and dashes. It returns the message's own characters there,
// widened to whole sentences so that no "not" is left behind.
func excerpt(message, text string) (string, bool) {
	haystack, origin := fold(message)
	needle, _ := fold(text)
	needle = strings.TrimSpace(needle)
	if needle == "" {
		return "", false
	}
	for from := 0; ; from++ {
		i := strings.Index(haystack[from:], needle)
		if i < 0 {
			return "", false
		}
		from += i
		start, end := origin[from], origin[from+len(needle)]
		if start >= 0 && end >= 0 && wordBoundary(message, start) && wordBoundary(message, end) {
			return sentences(message, start, end), true
		}
	}
}

// plainPunctuation makes quotation marks and dashes plain. Keyboards write the fancy forms,
// and models copy them as plain.
var plainPunctuation = strings.NewReplacer(
	"’", "'", "‘", "'", "‚", "'", "ʼ", "'", "´", "'", "′", "'",
	"“", `"`, "”", `"`, "„", `"`, "«", `"`, "»", `"`,
	"‐", "-", "‑", "-", "–", "-", "—", "-", "−", "-",
)

// fold returns text in the form in which it is compared. For each offset in
// folded, origin has the offset in text, or -1 inside a character.
func fold(text string) (folded string, origin []int) {
	var b strings.Builder
	caser := cases.Fold()
	for at := 0; at < len(text); {
		n := max(norm.NFKC.NextBoundaryInString(text[at:], true), 1)
		piece := norm.NFKC.String(caser.String(norm.NFKC.String(plainPunctuation.Replace(text[at : at+n]))))
		if strings.TrimSpace(piece) == "" {
			piece = " "
		}
		if piece != " " || !strings.HasSuffix(b.String(), " ") {
			b.WriteString(piece)
			origin = append(origin, at)
			origin = append(origin, slices.Repeat([]int{-1}, len(piece)-1)...)
		}
		at += n
	}
	return b.String(), append(origin, len(text))
}

func wordBoundary(text string, at int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:at])
	after, _ := utf8.DecodeRuneInString(text[at:])
	return !inWord(before) || !inWord(after)
}

// inWord is false for scripts that put no spaces between words.
func inWord(r rune) bool {
	return unicode.In(r, unicode.L, unicode.N, unicode.M, unicode.Pc) &&
		!unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}

// list runs from a colon that ends a line through the paragraph after it, and
// on through each paragraph that is indented or starts as an item does.
var list = regexp.MustCompile(`[:：][*_ \t\r]*\n\s*.+` +
	`(?:\n[ \t]*\S.*|\n\s*\n(?:[ \t]+\S|[-*+•–]|(?:\d+|\pL)[.)]).*)*`)

// sentences returns the sentences of text that overlap start to end. A list is
// one sentence with the words that lead it, since they may forbid every item.
func sentences(text string, start, end int) string {
	from, to := 0, len(text)
	lists := list.FindAllStringIndex(text, -1)
	for at := range text {
		inside := func(span []int) bool {
			return span[0] < at && at < span[1] && strings.TrimSpace(text[at:span[1]]) != ""
		}
		if !sentenceEnds(text, at) || slices.ContainsFunc(lists, inside) {
			continue
		}
		if at <= start {
			from = at
		} else if at >= end {
			to = at
			break
		}
	}
	return strings.TrimSpace(text[from:to])
}

var abbreviations = []string{
	"etc", "vs", "cf", "mr", "mrs", "ms", "dr", "incl", "excl", "approx", "bijv", "bv", "enz", "evt",
}

// sentenceEnds reports whether a sentence surely ends at an offset. In doubt it says
// no, since an excerpt that is too long misleads nobody. So a single line break
// ends nothing, and neither does a paragraph that leads on with a colon.
func sentenceEnds(text string, at int) bool {
	before, after := text[:at], text[at:]
	last, _ := utf8.DecodeLastRuneInString(before)
	next, _ := utf8.DecodeRuneInString(after)
	if strings.ContainsRune("。！？", last) {
		return true
	}
	if unicode.IsSpace(last) || !unicode.IsSpace(next) {
		return false
	}
	gap := after[:len(after)-len(strings.TrimLeftFunc(after, unicode.IsSpace))]
	if strings.Count(gap, "\n") > 1 {
		return !strings.ContainsRune(":,", last)
	}
	word := before[strings.LastIndexFunc(before, unicode.IsSpace)+1:]
	word = strings.TrimRight(word, `"')]”’*_`)
	if strings.HasSuffix(word, "!") || strings.HasSuffix(word, "?") {
		return true
	}
	word, ok := strings.CutSuffix(strings.ToLower(strings.TrimLeft(word, `"'([“‘*_`)), ".")
	// No list holds every abbreviation, so "Jan. or" and "Jan. 5" go on too.
	notAlphanumeric := func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N) }
	first, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(after, notAlphanumeric))
	if !ok || slices.Contains(abbreviations, word) || unicode.In(first, unicode.Ll, unicode.N) {
		return false
	}
	// What follows the last inner dot: one letter in "e.g.", nothing in "...".
	stub := word[strings.LastIndexByte(word, '.')+1:]
	return utf8.RuneCountInString(stub) > 1
}
