package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

const (
	maxGrepLines     = 300
	maxGrepLineBytes = 400
	maxGrepContext   = 50
	maxGrepFileBytes = 64 << 20
)

// The output modes.
const (
	modeContent = "content"
	modeFiles   = "files_with_matches"
	modeCount   = "count"
)

type grepInput struct {
	Pattern    string `json:"pattern" jsonschema:"RE2 regular expression"`
	Path       string `json:"path,omitempty" jsonschema:"file or folder"`
	Glob       string `json:"glob,omitempty" jsonschema:"such as *.go"`
	OutputMode string `json:"output_mode,omitempty" jsonschema:"content (default), files_with_matches or count"`
	IgnoreCase bool   `json:"-i,omitempty"`
	After      int    `json:"-A,omitempty"`
	Before     int    `json:"-B,omitempty"`
	Around     int    `json:"-C,omitempty"`
	HeadLimit  int    `json:"head_limit,omitempty"`
}

var grepSpec = Define[grepInput]("Grep")

// grep is a search for lines.
type grep struct {
	search
	re            *regexp.Regexp
	mode          string
	before, after int
	reader        lineReader
}

func (r Root) grep(ctx context.Context, in grepInput) (string, error) {
	g := &grep{
		search: search{output: output{limit: bounded(in.HeadLimit, maxGrepLines)}, path: in.Path},
		mode:   cmp.Or(in.OutputMode, modeContent),
		before: min(cmp.Or(in.Before, in.Around), maxGrepContext),
		after:  min(cmp.Or(in.After, in.Around), maxGrepContext),
		reader: newLineReader(),
	}
	if g.mode != modeContent && g.mode != modeFiles && g.mode != modeCount {
		return "", fmt.Errorf("there is no output_mode %q: use %s, %s or %s", g.mode, modeContent, modeFiles, modeCount)
	}
	if in.IgnoreCase {
		in.Pattern = "(?i)" + in.Pattern
	}
	var err error
	if g.re, err = regexp.Compile(in.Pattern); err != nil {
		return "", fmt.Errorf("%w: use RE2 syntax, and a backslash before a literal ( [ or {", err)
	}
	// As in ripgrep, a glob with no slash holds at any depth, and a leading ! excludes what it matches.
	glob, exclude := strings.CutPrefix(cmp.Or(in.Glob, "*"), "!")
	if !strings.Contains(glob, "/") {
		glob = "**/" + glob
	}
	if err := checkGlob(glob); err != nil {
		return "", err
	}
	g.enter = func(dir string) bool { return exclude || canHold(glob, dir) }
	g.visit = func(f found) {
		if g.matches(glob, f) != exclude && !g.file(ctx, f) {
			g.missed = append(g.missed, f.name)
		}
	}
	return g.run(ctx, r)
}

// file searches one file, and reports whether it saw all of its text.
func (g *grep) file(ctx context.Context, f found) (whole bool) {
	if f.info.Size() > maxGrepFileBytes {
		return false
	}
	file, err := f.folder.openFile(f.entry)
	if err != nil {
		return false
	}
	defer file.Close()

	var (
		count int
		held  []string // the last lines that were not shown, for context
		owed  int      // lines of context still to show
	)
	whole = true
	err = g.reader.each(ctx, file, func(l line) bool {
		whole = whole && !l.cut
		match := g.re.Match(l.text)
		if match {
			count++
		}
		switch {
		case g.mode != modeContent:
			return g.mode == modeCount || !match
		case match:
			for _, text := range held {
				g.add("%s", text)
			}
			held, owed = held[:0], g.after
			g.add("%s:%d:%s", f.name, l.number, g.around(l.text))
		case owed > 0:
			owed--
			g.add("%s", contextLine(f.name, l))
		case g.before > 0:
			held = append(held[max(0, len(held)+1-g.before):], contextLine(f.name, l))
		}
		return !g.full
	})
	switch {
	case count > 0 && g.mode == modeFiles:
		g.add("%s", f.name)
	case count > 0 && g.mode == modeCount:
		g.add("%s:%d", f.name, count)
	}
	return whole && (err == nil || errors.Is(err, errBinary))
}

// around shortens a long line to the part that matches.
func (g *grep) around(text []byte) string {
	start := 0
	if len(text) > maxGrepLineBytes {
		start = max(0, g.re.FindIndex(text)[0]-maxGrepLineBytes/4)
	}
	return excerpt(text, start, maxGrepLineBytes)
}

func contextLine(name string, l line) string {
	return fmt.Sprintf("%s-%d-%s", name, l.number, excerpt(l.text, 0, maxGrepLineBytes))
}
