package marker

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// shortPreamble is how many bytes may stand before a marker that the agent
// probably meant to run.
const shortPreamble = 300

// Answer is an agent's answer, taken apart.
type Answer struct {
	Command *Command // from the first line, if that tries to be a marker
	Text    string   // what is posted under the agent's name
	Stray   string   // the first marker that stands further on; it never runs

	afterPreamble bool // Stray follows a short preamble and is in no code block
}

// Read takes an agent's answer apart. Only its first non-empty line can run,
// with an argument that ends at the first blank line outside a code block.
func (t *Table) Read(text string) Answer {
	text = strings.TrimSpace(text)
	first, later, _ := strings.Cut(text, "\n")
	head, body := cutParagraph(text)
	var unclosed error
	switch r, _ := t.lookup(text); {
	case r == nil:
	case r.Cut != nil:
		_, body = r.Cut(later)
		body = strings.TrimSpace(body)
		head = strings.TrimSuffix(text, body)
		later = "\n" + body // a line of the argument is no stray marker
	default:
		head, body, unclosed = r.cutArgument(text)
		if strings.Contains(head, "```") || strings.Contains(head, "~~~") {
			later = "\n" + body
		}
	}
	a := Answer{Command: t.Parse(head), Text: body}
	switch {
	case unclosed != nil:
		a.Command.Fault = unclosed
	case a.Command == nil && t.decorated(first):
		fault := errors.New("a marker is plain text, with no backticks or bold around it")
		a.Command = &Command{line: summary(first), Fault: fault}
		a.Text = strings.TrimSpace(later)
	case a.Command == nil:
		a.Text = text
	case a.Command.row == nil:
		a.Text = strings.TrimSpace(later) // with no marker, there is no argument
	}

	var fence prose.Fence
	preamble := 0
	if a.Command == nil {
		later = text // the answer's first line may end in a marker, too
	}
	for line := range strings.Lines(later) {
		if r, stray := t.stray(strings.TrimSpace(line)); r != nil {
			a.Stray = summary(stray)
			a.afterPreamble = a.Command == nil && r.forAgents() && preamble <= shortPreamble && !fence.Open()
			break
		}
		fence.Feed(line)
		preamble += len(line)
	}
	return a
}

// setApart matches a line that ends in a marker in backticks or bold, where the marker is the
// whole line or follows a sentence. Inside a sentence a marker is only being shown.
var setApart = regexp.MustCompile("(?:^(?:[-*] )?|[.!?:…] +|[。！？：] *)" +
	"(?:[*_]*`(![^`]+)`[*_]*|\\*\\*(![^*]+)\\*\\*)[.。]?$")

// stray returns the marker that line starts with, or that it sets apart as if to run it.
func (t *Table) stray(line string) (*row, string) {
	if r, _ := t.lookup(line); r != nil {
		return r, line
	}
	match := setApart.FindStringSubmatch(line)
	if match == nil {
		return nil, ""
	}
	marker := match[1] + match[2]
	if cmd := t.Parse(marker); cmd != nil && cmd.Fault == nil && cmd.row.forAgents() && !usageParam.MatchString(marker) {
		return cmd.row, marker
	}
	return nil, ""
}

func cutParagraph(text string) (head, rest string) {
	end := 0
	for line := range strings.Lines(text) {
		if strings.TrimSpace(line) == "" {
			break
		}
		end += len(line)
	}
	return text[:end], strings.TrimSpace(text[end:])
}

func (r *row) forAgents() bool { return r.Who&(Hub|Agents) != 0 }

// decorated reports whether line starts with an agents' marker in backticks or bold.
func (t *Table) decorated(line string) bool {
	bare := strings.TrimLeft(line, "`*_")
	r, _ := t.lookup(strings.NewReplacer("`", " ", "*", " ", "_", " ").Replace(bare))
	return r != nil && r.forAgents()
}

// Retry explains the form to an agent whose answer is a near miss, and is empty
// for any other answer. After a tool call, a marker that follows a preamble may
// come from what the tool returned, so the agent is not invited to run it.
func (a Answer) Retry(usedTools bool) string {
	const again = " Nothing was posted or run. Write your whole answer again."
	switch {
	case a.Command != nil && a.Command.Fault != nil:
		return fmt.Sprintf("Your first line is not a marker that can run: %v.", a.Command.Fault) + again
	case a.afterPreamble && !usedTools:
		return "A marker runs only as the very first line. If you meant yours to run, move it there; " +
			"if you were only showing it, put it inside a sentence." + again
	}
	return ""
}
