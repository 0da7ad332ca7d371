package marker

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Table is all the markers of a hub.
type Table struct {
	rows     []*row
	askOwner AskOwner
}

// AskOwner turns an agent's marker, given as it was written, into a request
// for the owner's approval.
type AskOwner func(tx *store.Tx, c Caller, marker string) error

// row is a Row with its Usage taken apart.
type row struct {
	Row
	names  [][]string // its words, and those of its alias
	params []param
}

func (r *row) name() string { return strings.Join(r.names[0], " ") }

type param struct {
	optional, rest, list bool
}

var usageParam = regexp.MustCompile(`[<\[][^>\]]+[>\]]`)

// NewTable returns a table of rows and !help.
func NewTable(askOwner AskOwner, rows ...Row) *Table {
	t := &Table{askOwner: askOwner}
	for _, r := range append(rows, Row{Usage: "!help", Help: "Lists what you may write.", Who: People, Run: t.help}) {
		parsed := &row{Row: r}
		words := strings.TrimPrefix(usageParam.ReplaceAllString(r.Usage, ""), "!")
		parsed.names = append(parsed.names, strings.Fields(words))
		if r.Alias != "" {
			parsed.names = append(parsed.names, strings.Fields(r.Alias))
		}
		for _, p := range usageParam.FindAllString(r.Usage, -1) {
			parsed.params = append(parsed.params, param{
				optional: p[0] == '[', rest: strings.Contains(p, "…"), list: strings.Contains(p, ","),
			})
		}
		t.rows = append(t.rows, parsed)
	}
	return t
}

// Offer is a marker that someone may write.
type Offer struct{ Usage, Help string }

// Offers lists the markers that c may write, each with its scope in its help.
func (t *Table) Offers(c Caller) (offers []Offer) {
	for _, r := range t.rows {
		if scope, err := r.permit(c); err == nil {
			offers = append(offers, Offer{r.Usage, strings.TrimSpace(r.Help + " " + scope)})
		}
	}
	return offers
}

func (t *Table) offer(c Caller) string {
	var b strings.Builder
	for _, o := range t.Offers(c) {
		fmt.Fprintf(&b, "- `%s` %s\n", o.Usage, o.Help)
	}
	return b.String()
}

func (t *Table) help(tx *store.Tx, c Call) error {
	tx.Post(c.Say(store.Notice, "Write to the channel's agent, or to another with @name. "+
		"A message that starts with one of these is a command, and needs no model:\n\n"+t.offer(c.Caller)))
	return nil
}

// Instructions tells an agent how to use the markers that it really has in
// this turn.
func (t *Table) Instructions(c Caller) string {
	offer := t.offer(c)
	if offer == "" {
		return "You have no markers in this turn, whatever is said above: answer in words, and start no line with \"!\".\n"
	}
	if c.Turn.Unattended() && c.Granted == "" {
		offer += "In this turn a marker runs only after the owner's `!yes`, which code asks for.\n"
	}
	return "To act, make a marker the very first line of your answer: plain text, with no preamble, backticks or bold. " +
		"One marker an answer. Its argument ends at the first blank line, and what follows is posted as your answer; " +
		"put an argument of several paragraphs in a code block. " +
		"Code checks the marker and posts a receipt or a refusal, so never say that something is done. " +
		"Most answers need no marker. You have these and no others:\n" + offer
}

// Commands lists the forms that the person who caused c's turn may write, so
// that an agent can point the way. The hub's agent is also told what each marker does,
// unless its Instructions explain that marker already.
func (t *Table) Commands(c Caller) string {
	person := Caller{State: c.State, Actor: c.Origin.Person, Origin: c.Origin}
	var forms []string
	var explained strings.Builder
	for _, r := range t.rows {
		if _, err := r.permit(person); err != nil {
			continue
		}
		switch _, err := r.permit(c); {
		case c.Actor != c.Hub():
			forms = append(forms, "`"+r.Usage+"`")
		case err == nil:
			forms = append(forms, "!"+r.name())
		default:
			fmt.Fprintf(&explained, "\n`%s` %s", r.Usage, r.Help)
		}
	}
	return strings.Join(forms, ", ") + explained.String()
}
