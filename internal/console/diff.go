package console

import (
	"fmt"
	"strings"
	"unicode"
)

// The largest diff that is shown. Its page takes far more memory than the patch.
const (
	maxDiffBytes = 4 << 20
	maxDiffLines = 50_000
)

// diff is a whole patch, or why it cannot be shown.
type diff struct {
	Files []diffFile
	Err   error
}

type diffFile struct {
	Name           string
	Added, Removed int
	Lines          []diffLine
}

type diffLine struct {
	Kind     string // add, del, same, hunk or meta
	Old, New int    // zero on the side that lacks it
	Text     string
}

// parseDiff reads git's patch. It drops only the summary before the first file,
// and the headers that repeat a file's name or its hashes.
func parseDiff(patch string, err error) *diff {
	if err != nil {
		return &diff{Err: err}
	}
	if len(patch) > maxDiffBytes || strings.Count(patch, "\n") > maxDiffLines {
		return &diff{Err: fmt.Errorf("it has more than %d lines or %d MiB", maxDiffLines, maxDiffBytes>>20)}
	}
	d := &diff{}
	var inHunk bool
	var before, after int
	for text := range strings.SplitSeq(patch, "\n") {
		if names, ok := strings.CutPrefix(text, "diff --git "); ok {
			d.Files, inHunk = append(d.Files, diffFile{Name: fileName(names)}), false
			continue
		}
		if len(d.Files) == 0 {
			continue
		}
		file, line := &d.Files[len(d.Files)-1], diffLine{Kind: "meta", Text: visible(text)}
		switch {
		case strings.HasPrefix(text, "@@ -"):
			_, rest, _ := strings.Cut(text, "+")
			line.Kind, inHunk, before, after = "hunk", true, leadingNumber(text[len("@@ -"):]), leadingNumber(rest)
		case !inHunk && (strings.HasPrefix(text, "index ") || strings.HasPrefix(text, "--- ") || strings.HasPrefix(text, "+++ ")):
			continue
		case strings.HasPrefix(text, "+"):
			line.Kind, line.New = "add", after
			after, file.Added = after+1, file.Added+1
		case strings.HasPrefix(text, "-"):
			line.Kind, line.Old = "del", before
			before, file.Removed = before+1, file.Removed+1
		case strings.HasPrefix(text, " "):
			line.Kind, line.Old, line.New = "same", before, after
			before, after = before+1, after+1
		}
		file.Lines = append(file.Lines, line)
	}
	return d
}

// fileName shortens "a/x b/x" to x, and leaves any other form as it is.
func fileName(names string) string {
	if name := strings.TrimPrefix(names[:len(names)/2], "a/"); names == "a/"+name+" b/"+name {
		names = name
	}
	return visible(names)
}

func leadingNumber(text string) (n int) {
	_, _ = fmt.Sscanf(text, "%d", &n) // without one, the lines go unnumbered
	return n
}

// visible spells out the characters that have no shape or that reorder others, so
// that what the owner reads is what is there.
func visible(text string) string {
	return spellOut(text, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp)
}

func spellOut(text string, classes ...*unicode.RangeTable) string {
	var out strings.Builder
	for _, r := range text {
		if r != '\t' && r != '\n' && unicode.In(r, classes...) {
			fmt.Fprintf(&out, "‹%U›", r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
