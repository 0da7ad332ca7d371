package readshell

import (
	"context"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// request is the state of a `!read`.
type request struct {
	Lookup string `json:"lookup"`
	Repo   string `json:"repo"`
	Arg    string `json:"arg,omitempty"`
}

// Marker defines the job behind !read and returns its row.
func (s *Shell) Marker(h *home.Home, runner *jobs.Runner) marker.Row {
	kind := jobs.Define(runner, "read", func(ctx context.Context, _ *jobs.Job, r *request) (jobs.Next, error) {
		answer, err := s.Read(ctx, h.State().Config, r.Lookup, r.Repo, r.Arg)
		return jobs.Done(answer.String()), err
	})
	return marker.Row{
		Usage: "!read <lookup> <repo> [arg…]",
		Help:  "Looks at a repository: log, branches, changes, prs, issues, checks, tags, diff or blame.",
		Who:   marker.People,
		Run: func(tx *store.Tx, c marker.Call) error {
			r := request{c.Args[0], c.Args[1], c.Args[2]}
			if err := Check(c.Config, r.Lookup, r.Repo, r.Arg); err != nil {
				return err
			}
			title := strings.TrimSpace("read " + strings.Join(c.Args, " "))
			_, err := kind.Start(tx, c.Actor, store.Session{Title: title, Origin: c.Origin}, r)
			return err
		},
	}
}
