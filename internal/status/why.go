package status

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// How many digits of a message's id, and of a commit's hash, are enough to name it.
const shortestID, shortestHash = 8, 7

// ErrUnknownID starts the error of Why for an id that names nothing.
var ErrUnknownID = errors.New("nothing has the id")

// Chain is the way from a person's message to its outcomes, as the log has it.
type Chain struct {
	Message string `json:"message"`
	Person  string `json:"person"`
	Text    string `json:"text"`
	Steps   []Step `json:"steps"`

	channel string
}

// Step is one decision.
type Step struct {
	At      time.Time `json:"at"`
	Session string    `json:"session,omitempty"`
	Actor   string    `json:"actor,omitempty"`
	Kind    string    `json:"kind"`
	Text    string    `json:"text"`
}

func why(tx *store.Tx, c marker.Call) error {
	chain, err := Why(tx, c.Args[0])
	if err != nil {
		return err
	}
	if c.Actor != c.Owner && chain.channel != c.Origin.Channel {
		return errors.New("that began in another channel; ask there")
	}
	tx.Post(c.Say(store.Notice, chain.String()))
	return nil
}

// Why returns the chain behind a session, an approval's code, a commit, or a
// message or post. The last three may be cut short.
func Why(tx *store.Tx, id string) (Chain, error) {
	cause, named, err := firstCause(tx, strings.ToLower(id))
	if errors.Is(err, store.ErrNotFound) {
		return Chain{}, fmt.Errorf("%w %q; give a session's id, an approval's code, %d or more digits of a commit "+
			"that the hub made, or %d or more of a message's id", ErrUnknownID, prose.Line(id, 70), shortestHash, shortestID)
	}
	if err != nil {
		return Chain{}, err
	}
	m, err := tx.Message(cause)
	if err != nil {
		return Chain{}, err
	}
	chain := Chain{Message: m.ID, Person: m.Author, Text: prose.Line(m.Content, 300), Steps: []Step{}, channel: m.Channel}
	if m.Type == store.Deleted {
		chain.Text = "[deleted]"
	} else if m.EditedAt != 0 {
		chain.Text += " [edited]"
	}
	for causes := []string{cause}; len(causes) > 0; causes = causes[1:] {
		entries, err := tx.Entries(causes[0])
		if err != nil {
			return Chain{}, err
		}
		for _, e := range entries {
			if e.Kind == store.Joined {
				causes = append(causes, e.Text)
				e.Text = "with message " + prose.Head(e.Text, 12)
			}
			session, inSession := strings.CutPrefix(e.Stream, store.Session{}.Stream())
			if !inSession {
				session = ""
			}
			chain.Steps = append(chain.Steps, Step{e.At, session, e.Actor, e.Kind, prose.Line(e.Text, 200)})
		}
	}
	slices.SortStableFunc(chain.Steps, func(a, b Step) int { return a.At.Compare(b.At) })
	chain.Steps, err = abridgePlans(tx, chain.Steps, named.Origin.Step)
	return chain, err
}

// abridgePlans shortens a chain that includes a plan. The chain of one step leaves out the plan's other steps.
// Any other chain gets only the start, the owner's answers and the outcome of each step.
func abridgePlans(tx *store.Tx, steps []Step, about store.PlanStep) (kept []Step, err error) {
	milestones := []string{"started", string(store.Approved), string(store.Denied)}
	sessions := map[string]store.Session{"": {}}
	kept = []Step{}
	for _, step := range steps {
		s, known := sessions[step.Session]
		if !known {
			if s, err = tx.Session(step.Session); err != nil {
				return nil, err
			}
			sessions[s.ID] = s
		}
		isMilestone := slices.Contains(milestones, step.Kind) || store.State(step.Kind).Ended()
		switch {
		case !s.Origin.InPlan() || s.Origin.Step == about:
			kept = append(kept, step)
		case about.Plan == "" && isMilestone:
			step.Text = fmt.Sprintf("step %d, %s", s.Origin.Step.Number, step.Text)
			kept = append(kept, step)
		}
	}
	return kept, nil
}

// firstCause also returns the session that id names, if it names one.
func firstCause(tx *store.Tx, id string) (string, store.Session, error) {
	request, err := tx.Approval(id)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return "", store.Session{}, err
	}
	s, err := tx.Session(cmp.Or(request.Session, id))
	if errors.Is(err, store.ErrNotFound) && len(id) >= shortestHash {
		s, err = makerOf(tx, id)
	}
	if err == nil {
		return s.Origin.Causes[0], s, nil
	}
	if !errors.Is(err, store.ErrNotFound) || len(id) < shortestID {
		return "", s, err
	}
	m, err := tx.MessageStarting(id)
	return cmp.Or(m.Cause, m.ID), store.Session{}, err
}

// makerOf returns the session that made the commit whose hash starts with prefix.
func makerOf(tx *store.Tx, prefix string) (store.Session, error) {
	entries, err := tx.EntriesOnCommit(prefix)
	if err != nil || len(entries) == 0 {
		return store.Session{}, cmp.Or(err, store.ErrNotFound)
	}
	hash, _, _ := strings.Cut(entries[0].Text, " ")
	if slices.ContainsFunc(entries, func(e store.Entry) bool { return !strings.HasPrefix(e.Text, hash) }) {
		return store.Session{}, fmt.Errorf("%s is the start of more than one commit; give more of its digits", prefix)
	}
	return tx.Session(strings.TrimPrefix(entries[0].Stream, store.Session{}.Stream()))
}

func (c Chain) String() string {
	lines := []string{fmt.Sprintf("Message %s from %s:\n%s\n", prose.Head(c.Message, 12), c.Person, prose.Quote(c.Text))}
	for _, s := range c.Steps {
		words := []string{s.At.Format("2 Jan 15:04:05"), s.Session, s.Actor, s.Kind}
		words = slices.DeleteFunc(words, func(w string) bool { return w == "" })
		lines = append(lines, fmt.Sprintf("- %s: %s", strings.Join(words, " "), s.Text))
	}
	if len(c.Steps) == 0 {
		lines = append(lines, "It started nothing.")
	}
	return strings.Join(lines, "\n")
}
