package console

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/proof"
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

	Page     string // the page on which a folded file opens
	Unlisted int    // files that are only on that page
}

type diffFile struct {
	Name           string
	Added, Removed int
	Binary         bool
	CRLF           bool // every line ends in CRLF, so no single line is marked
	Untested       int  // how many hunks no test would notice
	Folded         bool // Lines are left out
	Opened         bool // the page's address asks for this file to be unfolded
	Lines          []diffLine
}

type diffLine struct {
	Kind     string // add, del, same, hunk or meta
	Old, New int    // zero on the side that lacks the line
	Text     string
	CR       bool // the line ends in a carriage return, which Text lacks
	Untested bool
	Tokens   []token // Text, highlighted
}

// IsCode reports whether l is a line of the file.
func (l diffLine) IsCode() bool { return l.Kind != "hunk" && l.Kind != "meta" }

// readDiff scrubs a patch first, since highlighting would break a secret up.
func (c *console) readDiff(patch string, err error) *diff {
	if err == nil && (len(patch) > maxDiffBytes || strings.Count(patch, "\n") > maxDiffLines) {
		err = fmt.Errorf("it has more than %d lines or %d MiB", maxDiffLines, maxDiffBytes>>20)
	}
	if err != nil {
		return &diff{Err: err}
	}
	return parseDiff(c.scrub(patch))
}

// parseDiff reads git's patch. It drops only the summary before the first file,
// and the headers that repeat a file's name or its hashes.
func parseDiff(patch string) *diff {
	d := &diff{}
	for _, part := range strings.Split("\n"+patch, "\ndiff --git ")[1:] {
		d.Files = append(d.Files, parseFile(part))
	}
	return d
}

func parseFile(part string) diffFile {
	names, rest, _ := strings.Cut(part, "\n")
	file := diffFile{Name: fileName(names), Binary: fence.IsBinary(part)}
	var inHunk bool
	var before, after int
	for text := range strings.Lines(rest) {
		text = strings.TrimSuffix(text, "\n")
		line := diffLine{Kind: "meta"}
		switch {
		case strings.HasPrefix(text, "@@ -"):
			_, rest, _ := strings.Cut(text, "+")
			line.Kind, inHunk, before, after = "hunk", true, leadingNumber(text[len("@@ -"):]), leadingNumber(rest)
		case !inHunk && (strings.HasPrefix(text, "index ") ||
			strings.HasPrefix(text, "--- ") || strings.HasPrefix(text, "+++ ")):
			continue
		case !inHunk && strings.HasPrefix(text, "rename to "):
			file.Name = visible(unquoted(strings.TrimPrefix(text, "rename to ")))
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
		text, line.CR = strings.CutSuffix(text, "\r")
		line.Text = visible(text)
		file.Lines = append(file.Lines, line)
	}
	file.CRLF = allEndInCR(file.Lines)
	return file
}

// allEndInCR reports whether every line of code ends in a carriage return,
// apart from a last line that has no ending at all.
func allEndInCR(lines []diffLine) bool {
	for i, line := range lines {
		if unended := i+1 < len(lines) && strings.HasPrefix(lines[i+1].Text, `\`); line.IsCode() && !line.CR && !unended {
			return false
		}
	}
	return slices.ContainsFunc(lines, func(l diffLine) bool { return l.CR })
}

// fileName shortens "a/x b/x" to x, and leaves any other form as it is.
func fileName(names string) string {
	half := len(names) / 2
	name := strings.TrimPrefix(unquoted(names[:half]), "a/")
	if unquoted(strings.TrimPrefix(names[half:], " ")) == "b/"+name {
		names = name
	}
	return strings.ReplaceAll(visible(names), "\n", "‹U+000A›")
}

// unquoted undoes what git does to a name with a quote or a control character in it.
func unquoted(name string) string {
	if plain, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		return plain
	}
	return name
}

func leadingNumber(text string) (n int) {
	_, _ = fmt.Sscanf(text, "%d", &n) // without a number, the lines go unnumbered
	return n
}

// markUntested marks the lines of the hunks that no test would notice.
func (d *diff) markUntested(hunks []proof.Untested) {
	for _, hunk := range hunks {
		i := slices.IndexFunc(d.Files, func(f diffFile) bool { return f.Name == visible(hunk.Path) })
		if i < 0 {
			continue
		}
		file, at := &d.Files[i], 0
		file.Untested++
		for j, line := range file.Lines {
			if line.Kind == "hunk" {
				_, rest, _ := strings.Cut(line.Text, "+")
				at = leadingNumber(rest) - 1
			}
			at = cmp.Or(line.New, at) // a removed line stands between line at and the next
			within := hunk.Line == 0 || hunk.Line <= at && at <= max(hunk.Line, hunk.Last) ||
				line.Kind == "del" && at+1 == hunk.Line
			if within && (line.Kind == "add" || line.Kind == "del") {
				file.Lines[j].Untested = true
			}
		}
	}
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
