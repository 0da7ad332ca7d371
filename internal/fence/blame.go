package fence

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// BlamedLine is a line of a file, with the commit that last changed it.
type BlamedLine struct {
	Number int       `json:"number"`
	Commit string    `json:"commit"`
	Author string    `json:"author"`
	Time   time.Time `json:"time"`
	Text   string    `json:"text"`
}

// Blame returns a range of lines of a file on the base, or as much of the range as the file has.
func (m Mirror) Blame(ctx context.Context, path string, from, to int) (lines []BlamedLine, err error) {
	out, err := git(ctx, nil, "--git-dir", m.Dir, "blame", "--line-porcelain", "--no-textconv",
		fmt.Sprintf("-L%d,%d", from, to), m.Head(), "--", path)
	if err != nil {
		return nil, err
	}
	// Each line is a heading that starts with the commit, then fields, then a tab and the text.
	var line BlamedLine
	for row := range strings.Lines(out) {
		row = strings.TrimRight(row, "\r\n")
		switch key, value, _ := strings.Cut(row, " "); {
		case line.Commit == "":
			line.Commit, line.Number = key, from+len(lines)
		case strings.HasPrefix(row, "\t"):
			line.Text = row[1:]
			lines, line = append(lines, line), BlamedLine{}
		case key == "author":
			line.Author = value
		case key == "committer-time":
			seconds, err := strconv.ParseInt(value, 10, 64)
			if err != nil {
				return nil, err
			}
			line.Time = time.Unix(seconds, 0).UTC()
		}
	}
	return lines, nil
}
