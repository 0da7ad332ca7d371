package memory

import (
	"context"
	"fmt"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/coordinate"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/repos"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// accepting is the state of a session that accepts a finding. It is one because
// the files that the finding cites may have to be fetched.
type accepting struct {
	Finding string `json:"finding"`
	Repo    string `json:"repo"`
}

// Markers returns the rows for !findings, !accept and !reject.
func (m *Memory) Markers(runner *jobs.Runner) []marker.Row {
	kind := jobs.Define(runner, "accept", m.accept)
	return []marker.Row{{
		Usage: "!findings [repo]",
		Help:  "Lists the findings that await your decision.",
		Who:   marker.Owner,
		Run:   list,
	}, {
		Usage: "!accept <id>",
		Help:  "Makes a finding memory, which later agents are told.",
		Who:   marker.Owner,
		Run: func(tx *store.Tx, c marker.Call) error {
			mission, err := coordinate.MissionOf(tx, c.Args[0])
			if err == nil {
				_, err = kind.Start(tx, c.Actor, store.Session{Title: "accepting " + c.Args[0], Origin: c.Origin}, accepting{c.Args[0], mission.Repo})
			}
			return err
		},
	}, {
		Usage: "!reject <id> [reason…]",
		Help:  "Rejects a finding, and takes it out of memory.",
		Who:   marker.Owner,
		Run:   reject,
	}}
}

func list(tx *store.Tx, c marker.Call) error {
	var name string
	if c.Args[0] != "" {
		repo, err := repos.Listed(c.Config, c.Args[0])
		if name = repo.Name; err != nil {
			return err
		}
	}
	open, err := coordinate.Open(tx, name)
	if err != nil {
		return err
	}
	text := strings.TrimSpace(open.String())
	if open.Total > 0 {
		text += "\n\n`!accept <id>` makes one memory, and `!reject <id>` drops it."
	}
	tx.Post(c.Say(store.Notice, text))
	return nil
}

func (m *Memory) accept(ctx context.Context, job *jobs.Job, a *accepting) (jobs.Next, error) {
	files := m.Files(ctx, m.Home.State().Config, a.Repo)
	var finding coordinate.Finding
	err := job.Update(ctx, func(tx *store.Tx) (err error) {
		finding, err = coordinate.Accept(tx, coordinate.By{Actor: job.Origin.Person, Cause: job.Origin.Cause()}, a.Finding, files)
		return err
	})
	if err != nil {
		return jobs.Next{}, err
	}
	if a.Repo == "" {
		return jobs.Done(fmt.Sprintf("Accepted, in the checkout of its mission, which has no repository: %s", finding)), nil
	}
	return jobs.Done(fmt.Sprintf("Accepted, and told to later agents until a file that it cites changes: %s", finding)), nil
}

func reject(tx *store.Tx, c marker.Call) error {
	finding, err := coordinate.Reject(tx, coordinate.By{Actor: c.Actor, Cause: c.Origin.Cause()}, c.Args[0], c.Args[1])
	if err == nil {
		tx.Post(c.Say(store.Receipt, "Rejected: "+finding.String()))
	}
	return err
}
