package memory

import (
	"context"
	"fmt"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/coordinate"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/repos"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// accepting is the state of a session that accepts a finding. Accepting needs a session because the files that the
// finding cites may have to be fetched.
type accepting struct {
	Finding string `json:"finding"`
	Repo    string `json:"repo"`
}

// listing is the state of a session that lists open findings. Listing may have to fetch files too.
type listing struct {
	Repo string `json:"repo,omitempty"`
}

// Markers returns the rows for !findings, !accept and !reject. Each post that quotes a finding has a gist, which
// models see in its place, so that a finding reaches a model only through memory.
func (m *Memory) Markers(runner *jobs.Runner) []marker.Row {
	accepts, lists := jobs.Define(runner, "accept", m.accept), jobs.Define(runner, "findings", m.list)
	return []marker.Row{{
		Usage: "!findings [repo]",
		Help:  "Lists the findings that await you.",
		Who:   marker.Owner,
		Run: func(tx *store.Tx, c marker.Call) (err error) {
			var repo config.Repo
			if c.Args[0] != "" {
				repo, err = repos.Listed(c.Config, c.Args[0])
			}
			if err == nil {
				_, err = lists.Start(tx, c.Actor, store.Session{Title: "listing findings", Origin: c.Origin}, listing{repo.Name})
			}
			return err
		},
	}, {
		Usage: "!accept <id>",
		Help:  "Makes a finding memory, which later agents are told.",
		Who:   marker.Owner,
		Run: func(tx *store.Tx, c marker.Call) error {
			mission, err := coordinate.MissionOf(tx, c.Args[0])
			if err == nil {
				session := store.Session{Title: "accepting " + c.Args[0], Origin: c.Origin}
				_, err = accepts.Start(tx, c.Actor, session, accepting{c.Args[0], mission.Repo})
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

func (m *Memory) list(ctx context.Context, _ *jobs.Job, l *listing) (jobs.Next, error) {
	client := coordinate.Client{Store: m.Store, Checkouts: func(ctx context.Context, name string) (string, error) {
		return m.base(ctx, m.Home.State().Config, name)
	}}
	open, err := client.Open(ctx, l.Repo)
	if err != nil {
		return jobs.Next{}, err
	}
	text := open.String()
	if open.Total > 0 {
		text += "\n\n`!accept <id>` adds a finding to memory, and `!reject <id>` drops it."
	}
	return jobs.Done(text).WithGist(open.Gist()), nil
}

func (m *Memory) accept(ctx context.Context, job *jobs.Job, a *accepting) (jobs.Next, error) {
	cfg := m.Home.State().Config
	files := m.Files(ctx, cfg, a.Repo)
	var finding coordinate.Finding
	err := job.Update(ctx, func(tx *store.Tx, _ store.Session) (err error) {
		by := coordinate.By{Actor: job.Origin.Person, Cause: job.Origin.Cause()}
		finding, err = coordinate.Accept(tx, by, a.Finding, files)
		return err
	})
	if err != nil { // a refusal can quote the sides of a conflict
		return job.Failed(err).WithGist(a.Finding + " was not accepted."), ctx.Err()
	}
	told := "told to later agents until a file that it cites changes"
	if _, listed := cfg.Repos[a.Repo]; a.Repo == "" {
		told = "only in the checkout of its mission, which has no repository"
	} else if !listed && a.Repo != elsewhere {
		told = "told to no agent until " + a.Repo + " is listed again"
	}
	return jobs.Done(fmt.Sprintf("Accepted, and %s: %s", told, finding)).WithGist("Accepted " + finding.ID + "."), nil
}

func reject(tx *store.Tx, c marker.Call) error {
	finding, err := coordinate.Reject(tx, coordinate.By{Actor: c.Actor, Cause: c.Origin.Cause()}, c.Args[0], c.Args[1])
	if err == nil {
		post := c.Say(store.Receipt, "Rejected: "+finding.String())
		post.Gist = "Rejected " + finding.ID + "."
		tx.Post(post)
	}
	return err
}
