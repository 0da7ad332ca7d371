package sessions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/pipeline"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
	"github.com/ratatoskr/ratatoskr/internal/tools"
)

// The bounds of what ReadSession returns.
const (
	lastSteps = 15
	partBytes = 16 << 10
	diffBytes = 40 << 10
)

type inspectInput struct {
	ID string `json:"id"`
}

var inspectSpec = tools.Define[inspectInput]("ReadSession")

// ReadSession returns the tool with which the agent of a turn looks into a session.
func ReadSession(st *store.Store, conductor *pipeline.Conductor, c marker.Caller) tools.Tool {
	const help = "See a session's state, last steps, plan, gates and diff, by its id or an approval's code."
	return inspectSpec.Bind(help, func(ctx context.Context, in inspectInput) (string, error) {
		var s store.Session
		var text string
		err := st.View(ctx, func(tx *store.Tx) (err error) {
			if s, err = readable(tx, c, strings.ToLower(strings.TrimSpace(in.ID))); err == nil {
				text, err = summarize(tx, s)
			}
			return err
		})
		if err != nil {
			return "", err
		}
		b, isBuild, err := conductor.Build(s)
		if err != nil || !isBuild {
			return text, err
		}
		text += part("The task", cmp.Or(b.Task, b.Change), partBytes) + part("The build", b.String(), 2*partBytes)
		if n := b.OpenQuestion(); n != 0 {
			q := b.Questions[n-1]
			question := q.Question + "\n" + prose.Bullets(q.Options, 500) + "Default: " + q.Default
			text += part("Its open question", question, partBytes)
		}
		diff, err := conductor.Diff(ctx, b)
		if err != nil {
			return text + part("The diff cannot be shown", err.Error(), partBytes), nil
		}
		return text + part("The diff of its verified work", cmp.Or(diff, "There is none yet."), diffBytes), nil
	})
}

// readable returns the latest session of the work that id names. A person other than the
// owner gets only what that person asked for, or what reports to this channel.
func readable(tx *store.Tx, c marker.Caller, id string) (store.Session, error) {
	request, err := tx.Approval(id)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return store.Session{}, err
	}
	s, err := tx.Session(cmp.Or(request.Session, id))
	if errors.Is(err, store.ErrNotFound) {
		return s, fmt.Errorf("there is no session or request %q; a receipt in the chat gives the id", prose.Line(id, 40))
	}
	if err != nil {
		return s, err
	}
	all, err := tx.SessionsOfWork(s.Work)
	if err != nil {
		return s, err
	}
	s = all[len(all)-1]
	if !c.MayControl(s) && s.Origin.Channel != c.Origin.Channel {
		return s, errors.New("that session is someone else's, and reports to another channel; ask there")
	}
	return s, nil
}

// summarize describes a session of any kind, from what the store has.
func summarize(tx *store.Tx, s store.Session) (string, error) {
	spent, err := tx.SpentOnWork(s.Work)
	if err != nil {
		return "", err
	}
	text := fmt.Sprintf("Session %s (%s) for %s is %s. It began on %s, and has cost %s.\n",
		s.ID, s.Title, s.Origin.Person, s.State, s.Created.Format("2 Jan 15:04"), spent)
	if s.Work != s.ID {
		text += fmt.Sprintf("It has resumed the work of session %s.\n", s.Work)
	}
	if s.State == store.Waiting {
		text += part("Why it waits", s.Note, partBytes)
	}
	steering, err := tx.Steering(s.Work)
	if err != nil {
		return "", err
	}
	reasons, err := tx.ReasonsToAsk(s.Work)
	if err != nil {
		return "", err
	}
	entries, err := tx.Latest(s.Stream(), lastSteps)
	var steps []string
	for _, e := range slices.Backward(entries) {
		steps = append(steps, fmt.Sprintf("%s %s %s: %s", e.At.Format("15:04:05"), e.Actor, e.Kind, e.Text))
	}
	return text + part("Corrections to its task", prose.Bullets(steering, 1000), partBytes) +
		part("It asks before it merges, because", prose.Bullets(reasons, 300), partBytes) +
		part("Its last steps", prose.Bullets(steps, 400), partBytes), err
}

// part quotes at most n bytes of text under a heading, and is empty for no text.
func part(heading, text string, n int) string {
	text = strings.TrimSpace(text)
	if text == "" {
		return ""
	}
	return "\n# " + heading + "\n" + prose.Quote(prose.Clip(text, n)) + "\n"
}
