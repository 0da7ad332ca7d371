package marker

import (
	"errors"
	"fmt"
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
	Stray   string   // the first marker that starts a later line; it never runs

	afterPreamble bool // Stray follows a short preamble and is in no code block
}

// Read takes an agent's answer apart. Only its first non-empty line can run,
// with an argument that ends at the first blank line.
func (t *Table) Read(text string) Answer {
	text = strings.TrimSpace(text)
	first, later, _ := strings.Cut(text, "\n")
	head, body := cutParagraph(text)
	if r, _ := t.lookup(text); r != nil && r.Cut != nil {
		_, body = r.Cut(later)
		body = strings.TrimSpace(body)
		head = strings.TrimSuffix(text, body)
		later = "\n" + body // a line of the argument is no stray marker
	}
	a := Answer{Command: t.Parse(head), Text: body}
	switch {
	case a.Command == nil && t.decorated(first):
		a.Command = &Command{line: summary(first), Fault: errors.New("a marker is plain text, with no backticks or bold around it")}
		a.Text = strings.TrimSpace(later)
	case a.Command == nil:
		a.Text = text
	case a.Command.row == nil:
		a.Text = strings.TrimSpace(later) // with no marker, there is no argument
	}

	var fence prose.Fence
	fence.Feed(first)
	preamble := len(first)
	for line := range strings.Lines(later) {
		if r, _ := t.lookup(strings.TrimSpace(line)); r != nil {
			a.Stray = summary(line)
			a.afterPreamble = a.Command == nil && r.forAgents() && preamble <= shortPreamble && !fence.Open()
			break
		}
		fence.Feed(line)
		preamble += len(line)
	}
	return a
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
// come from what the tool returned, so that one is not invited to run.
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
