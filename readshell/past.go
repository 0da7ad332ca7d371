package readshell

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"regexp"
	"strconv"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/forge"
	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// cutRange splits "v1..v2". Three dots, as in GitHub's links, mean the same.
func cutRange(arg string) (from, to string, ok bool) {
	from, to, ok = strings.Cut(arg, "..")
	return from, strings.TrimPrefix(to, "."), ok
}

func isRefOrRange(arg string) bool {
	from, to, _ := cutRange(arg)
	return from+to != "" && isRef(from) && isRef(to)
}

var lineNumbers = regexp.MustCompile(`:([1-9][0-9]{0,8})(?:[-,]([1-9][0-9]{0,8}))?$`)

// cutLines splits "main.go:10-20". With one number, or none, to is zero.
func cutLines(arg string) (path string, from, to int) {
	path = strings.TrimPrefix(arg, "./")
	match := lineNumbers.FindStringSubmatch(path)
	if match == nil {
		return path, 1, 0
	}
	from, _ = strconv.Atoi(match[1]) // the pattern has bounded both
	to, _ = strconv.Atoi(cmp.Or(match[2], "0"))
	return strings.TrimSuffix(path, match[0]), from, to
}

func isFileAndLines(arg string) bool {
	path, from, to := cutLines(arg)
	isFile := len(path) <= 4096 && path != "." && fs.ValidPath(path) && !strings.Contains(path, "\x00")
	return isFile && (to == 0 || from <= to)
}

func readTags(ctx context.Context, past forge.Archive, a *Answer) error {
	tags, err := past.Tags(ctx)
	a.Tags = &tags
	return err
}

func readRange(ctx context.Context, past forge.Archive, a *Answer) error {
	from, to, _ := cutRange(a.Arg)
	commits, err := past.Range(ctx, from, to)
	a.Commits = &commits
	return err
}

func readDiff(ctx context.Context, past forge.Archive, a *Answer) error {
	if from, to, isRange := cutRange(a.Arg); isRange {
		diff, err := past.RangeDiff(ctx, from, to)
		a.Diff = &diff
		return err
	}
	commit, err := past.Commit(ctx, a.Arg)
	a.Commit = &commit
	return err
}

func readBlame(ctx context.Context, past forge.Archive, a *Answer) error {
	path, from, to := cutLines(a.Arg)
	lines, err := past.Blame(ctx, path, from, to)
	a.Blame = &lines
	return err
}

func tagLine(t forge.Tag) string { return t.Name + " " + commitLine(t.Commit) }

func blameText(title string, lines forge.List[fence.BlamedLine]) string {
	var b strings.Builder
	for _, l := range lines.Items {
		fmt.Fprintf(&b, "%s (%s, %s) %d: %s\n", short(l.Commit), l.Author, l.Time.Format("2006-01-02"), l.Number, l.Text)
	}
	text := title + ":\n\n" + prose.Fenced("", b.String())
	if lines.Cut {
		next := lines.Items[len(lines.Items)-1].Number + 1
		text += fmt.Sprintf("\n\nThe lines are cut; the file goes on at path:%d.", next)
	}
	return text
}
