package marker

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Command is a first line that is, or tries to be, a marker.
type Command struct {
	Fault error // why the command cannot run

	source string // the marker and its argument, as written
	line   string // the start of source, for the log and refusals
	table  *Table
	row    *row
	args   []string
}

var (
	markerStart = regexp.MustCompile(`^!\pL`)
	nameList    = regexp.MustCompile(`^[^\s,]+(?:[ \t]*,[ \t]*[^\s,]+|[ \t]+@[^\s,]+)*,?`)
)

// Parse reads a person's message, whose argument is all the rest of it. It
// returns nil when the message is no command.
func (t *Table) Parse(text string) *Command {
	text = strings.TrimSpace(text)
	if !markerStart.MatchString(text) {
		return nil
	}
	cmd := &Command{source: text, line: summary(text), table: t}
	var rest string
	cmd.row, rest = t.lookup(text)
	if cmd.row == nil {
		cmd.Fault = t.unknown(text)
		return cmd
	}
	cmd.args = cmd.row.parse(rest)
	if cmd.args == nil {
		cmd.Fault = fmt.Errorf("its form is `%s`", cmd.row.Usage)
	}
	return cmd
}

// ParseReply reads a person's reply to one of the hub's posts. It returns nil when
// a reply to such a post is no command.
func (t *Table) ParseReply(to store.Message, text string) *Command {
	for _, r := range t.rows {
		if r.Answers != "" && r.Answers == to.Type {
			return t.Parse(fmt.Sprintf("!%s %s %s", r.name(), to.Session, withoutQuote(text)))
		}
	}
	return nil
}

// summary is the start of text, fit to stand between backticks.
func summary(text string) string {
	return strings.ReplaceAll(prose.Line(text, 100), "`", "")
}

// lookup finds the row with the most words that text starts with.
func (t *Table) lookup(text string) (found *row, rest string) {
	if !markerStart.MatchString(text) {
		return nil, ""
	}
	most := 0
	for _, r := range t.rows {
		for _, words := range r.names {
			if after, ok := cutWords(text[1:], words); ok && len(words) > most {
				found, rest, most = r, after, len(words)
			}
		}
	}
	return found, rest
}

func (t *Table) unknown(text string) error {
	var forms []string
	for _, r := range t.rows {
		if _, ok := cutWords(text[1:], r.names[0][:1]); ok {
			forms = append(forms, r.Usage)
		}
	}
	if len(forms) > 0 {
		return fmt.Errorf("its form is `%s`", strings.Join(forms, "` or `"))
	}
	return errors.New("there is no such marker; `!help` lists the commands, and plain text must not start with \"!\"")
}

// cutWords takes words off the first line of text.
func cutWords(text string, words []string) (string, bool) {
	for _, want := range words {
		var word string
		word, text = cutWord(strings.TrimLeft(text, " \t\u00a0\u3000"))
		if !strings.EqualFold(word, want) {
			return "", false
		}
	}
	return text, true
}

func cutWord(text string) (word, rest string) {
	if i := strings.IndexFunc(text, unicode.IsSpace); i >= 0 {
		return text[:i], text[i:]
	}
	return text, ""
}

// parse returns the arguments in text, or nil if it does not fit the form.
func (r *row) parse(text string) []string {
	args := r.split(text)
	if last := len(args) - 1; last >= 0 && r.params[last].rest && r.Cut == nil {
		args[last], _ = unfenced(args[last])
		if args[last] == "" && !r.params[last].optional {
			return nil
		}
	}
	return args
}

// split is like parse, but leaves the code fence around an argument.
func (r *row) split(text string) []string {
	args := make([]string, len(r.params))
	for i, p := range r.params {
		raw := text
		text = strings.TrimSpace(text)
		switch {
		case p.rest && r.Cut != nil && text != "":
			args[i], text = raw, "" // indentation may matter
		case p.rest:
			args[i], text = text, ""
		case p.list:
			list := nameList.FindString(text)
			names := strings.Fields(strings.ReplaceAll(list, ",", " "))
			for i := range names {
				names[i] = name(names[i])
			}
			args[i], text = strings.Join(names, ","), text[len(list):]
		default:
			args[i], text = cutWord(text)
			args[i] = name(args[i])
		}
		if args[i] == "" && !p.optional {
			return nil
		}
	}
	if strings.TrimSpace(text) != "" && len(r.params) > 0 {
		return nil
	}
	return args
}

func name(word string) string {
	return strings.ToLower(strings.TrimRight(strings.TrimLeft(word, "#@"), closing))
}
