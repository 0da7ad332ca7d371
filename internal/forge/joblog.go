package forge

import (
	"bufio"
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/prose"
)

const (
	maxLogBytes = 64 << 20 // the most that is read of one log
	// From a step's log, the lines that tell of a failure are kept up to troubleBytes, each with the linesAfter that
	// follow it. The step's lastLines are kept too.
	troubleBytes, linesAfter, lastLines = 3 << 10, 4, 40
	logLineBytes                        = 300
)

var (
	logDecoration = regexp.MustCompile(`^\x{FEFF}?\d{4}-\d\d-\d\dT[\d:.]+Z ?|\x1b\[[0-9;]*[A-Za-z]`)
	troubleWord   = regexp.MustCompile(`(?i)\b(fail|failed|failure|error|panic|not ok|traceback)\b`)
)

// failingPart reads a job's log up to the end of the step that failed, or else to the log's end. It returns that
// step's earlier lines that tell of a failure, followed by its last lines.
func failingPart(log io.Reader) (string, error) {
	var trouble strings.Builder
	var last []string
	failed, keep := false, 0
	lines := bufio.NewReaderSize(io.LimitReader(log, maxLogBytes), 4<<10)
	for {
		line, err := startOfLine(lines)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return "", err
		}
		line = prose.Head(logDecoration.ReplaceAllString(line, ""), logLineBytes)
		startsStep := strings.HasPrefix(line, "##[group]Run ") || strings.HasPrefix(line, "Post job cleanup")
		if startsStep && failed {
			break
		}
		if strings.HasPrefix(line, "##[group]Run ") {
			trouble.Reset()
			last, keep = nil, 0
		}
		failed = failed || strings.HasPrefix(line, "##[error]")
		last = append(last, line)
		if len(last) <= lastLines {
			continue
		}
		if trouble.Len() < troubleBytes && troubleWord.MatchString(last[0]) {
			keep = 1 + linesAfter
		}
		if keep > 0 {
			keep--
			trouble.WriteString(last[0] + "\n")
		}
		last = last[1:]
	}
	if trouble.Len() > 0 {
		trouble.WriteString("[…]\n")
	}
	return strings.ToValidUTF8(trouble.String()+strings.Join(last, "\n"), "\uFFFD"), nil
}

// startOfLine reads a line, and returns as much of it as fits r's buffer.
func startOfLine(r *bufio.Reader) (string, error) {
	start, more, err := r.ReadLine()
	line := string(start)
	for more && err == nil {
		_, more, err = r.ReadLine()
	}
	return line, err
}
