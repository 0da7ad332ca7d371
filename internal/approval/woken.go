package approval

import (
	"context"
	"fmt"

	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// held is the state of an agent's marker that waits for the owner.
type held struct {
	Agent  string       `json:"agent"`
	Marker string       `json:"marker"`
	Origin store.Origin `json:"origin"`
}

// Table returns the table of rows, in which a woken turn's marker runs only
// after the owner's `!yes`, and then under the rules that hold at that time.
func Table(h *home.Home, runner *jobs.Runner, rows []marker.Row) *marker.Table {
	var table *marker.Table
	kind := jobs.Define(runner, "held-marker", func(ctx context.Context, job *jobs.Job, m *held) (jobs.Next, error) {
		state := h.State()
		approved, next, err := Await(ctx, job, state.Config, Request{
			Kind:   store.ToRun,
			Action: fmt.Sprintf("This marker of %s's will run:\n%s", m.Agent, prose.Quote(m.Marker)),
			Detail: fmt.Sprintf("Nothing of it starts before you answer. These are %s's words, not a person's.", m.Agent),
		})
		if !approved {
			return next, err
		}
		return jobs.Done(fmt.Sprintf("The owner approved %s.", job.Title)).Then(func(tx *store.Tx) error {
			caller := marker.Caller{State: state, Actor: m.Agent, Origin: m.Origin, Turn: store.Woken, Approved: true}
			table.Parse(m.Marker).Run(tx, caller)
			return nil
		}), nil
	})
	table = marker.NewTable(func(tx *store.Tx, c marker.Caller, text string) error {
		title := fmt.Sprintf("%s's %s", c.Actor, prose.Line(text, 80))
		_, err := kind.Start(tx, c.Actor, store.Session{Title: title, Origin: c.Origin}, held{c.Actor, text, c.Origin})
		return err
	}, rows...)
	return table
}
