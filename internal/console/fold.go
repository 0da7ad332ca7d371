package console

import (
	"net/http"
	"path"
	"strconv"
	"strings"

	"github.com/alecthomas/chroma/v2"
	"github.com/alecthomas/chroma/v2/lexers"
)

// How many lines of diffs a page shows unfolded, and how many files it lists of a diff that shares the page.
const (
	sharedLines, ownLines = 250, 1000
	sharedFiles           = 30
	bytesPerLine          = 200 // a longer line counts as several

	maxHighlightedLines, maxHighlightedBytes = 2000, 500 // of a file, and of a line
)

// diffRoom is how many more lines of diffs a page may show unfolded.
type diffRoom struct {
	lines   int
	ownPage bool
	opened  int // the number, from 1, of the file that the address asks for
}

func sharedRoom() *diffRoom { return &diffRoom{lines: sharedLines} }

func ownRoom(r *http.Request) *diffRoom {
	opened, _ := strconv.Atoi(r.URL.Query().Get("file")) // a value that is not a number opens no file
	return &diffRoom{lines: ownLines, ownPage: true, opened: opened}
}

// fit folds the files that are binary or have no room, and highlights the others.
func (d *diff) fit(room *diffRoom, page string) {
	d.Page = page
	if !room.ownPage && len(d.Files) > sharedFiles {
		d.Files, d.Unlisted = d.Files[:sharedFiles], len(d.Files)-sharedFiles
	}
	for i := range d.Files {
		file, height := &d.Files[i], 0
		for _, line := range file.Lines {
			height += 1 + len(line.Text)/bytesPerLine
		}
		switch {
		case i+1 == room.opened:
			file.Opened = true
		case file.Binary || height > room.lines:
			file.Folded, file.Lines = true, nil
		default:
			room.lines -= height
		}
		file.highlight()
	}
}

// token is a stretch of a line, and the stylesheet's class for it, if it has one.
type token struct{ Class, Text string }

// highlight takes each line by itself. A hunk can start inside a comment or
// a string, and code must never be coloured as one of those by mistake.
func (f *diffFile) highlight() {
	if f.Binary || f.Folded || len(f.Lines) > maxHighlightedLines {
		return
	}
	lexer := lexers.Match(path.Base(f.Name))
	for i, line := range f.Lines {
		if lexer == nil || !line.IsCode() || len(line.Text) > maxHighlightedBytes {
			continue
		}
		found, err := chroma.Tokenise(chroma.Coalesce(lexer), &chroma.TokeniseOptions{State: "root"}, line.Text[1:]+"\n")
		tokens, joined := []token{{Text: line.Text[:1]}}, line.Text[:1]
		for _, t := range found {
			text := strings.TrimSuffix(t.Value, "\n")
			tokens, joined = append(tokens, token{classOf(t.Type), text}), joined+text
		}
		if err == nil && joined == line.Text {
			f.Lines[i].Tokens = tokens
		}
	}
}

func classOf(t chroma.TokenType) string {
	switch {
	case t.InCategory(chroma.Keyword), t == chroma.NameTag, t.InSubCategory(chroma.CommentPreproc):
		return "keyword"
	case t.InCategory(chroma.Comment):
		return "remark"
	case t.InCategory(chroma.Literal):
		return "literal"
	case t.InSubCategory(chroma.NameFunction), t.InSubCategory(chroma.NameBuiltin), t == chroma.NameAttribute:
		return "name"
	}
	return ""
}
