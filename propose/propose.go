// Package propose is the !propose marker: a decision from the chat becomes an
// OpenSpec change, in a fenced worktree, and lands on green. Nothing but that
// change's own folder can be touched, and nothing is deployed.
package propose

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/landing"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/openspec"
	"github.com/ratatoskr/ratatoskr/internal/repos"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// proposal is the state of a session that writes and lands one change.
type proposal struct {
	Repo    string `json:"repo"`
	ID      string `json:"id"`
	Summary string `json:"summary"`

	Decision string           `json:"decision,omitempty"` // the chat, as it was when writing began
	First    bool             `json:"first,omitempty"`    // the base has no openspec folder
	Amends   bool             `json:"amends,omitempty"`   // the base has this change
	Problems []string         `json:"problems,omitempty"` // of the last draft
	Drafts   int              `json:"drafts,omitempty"`
	Landing  *landing.Landing `json:"landing,omitempty"`

	// These are set while the proposal is written again on a base that has moved.
	Outdated  *landing.Landing `json:"outdated,omitempty"`
	Conflicts []string         `json:"conflicts,omitempty"`
}

func (p *proposal) folder() string { return "openspec/changes/" + p.ID }

// gate validates the change against the specs that it is merged with.
func (p *proposal) gate(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	problems, err := openspec.Validate(root.FS(), p.ID)
	if err == nil && len(problems) > 0 {
		err = fmt.Errorf("on the present base the change does not validate:\n- %s", strings.Join(problems, "\n- "))
	}
	return err
}

type proposer struct {
	landings *landing.Service
	agents   *agent.Runner
	kind     jobs.Kind[proposal]
}

// Marker defines the session behind !propose and returns its row.
func Marker(runner *jobs.Runner, agents *agent.Runner, landings *landing.Service) marker.Row {
	pr := &proposer{landings: landings, agents: agents}
	pr.kind = jobs.Define(runner, "proposal", pr.step)
	return marker.Row{
		Usage: "!propose <repo> <change-id> <summary…>",
		Help: "Has a decision from this chat written down as an OpenSpec change, which merges when its checks pass. " +
			"No code changes. The id is in kebab case; one that exists is amended.",
		Who:   marker.Hub | marker.Owner,
		Scope: repos.Scope,
		Run:   pr.start,
	}
}

func (pr *proposer) start(tx *store.Tx, c marker.Call) error {
	repo, err := repos.Listed(c.Config, c.Args[0])
	if err != nil {
		return err
	}
	p := proposal{Repo: repo.Name, ID: c.Args[1], Summary: c.Args[2]}
	if err := openspec.CheckID(p.ID); err != nil {
		return err
	}
	if len(agent.Providers(c.Config)) == 0 {
		return agent.ErrNoModel
	}
	session, err := pr.kind.Start(tx, c.Actor, store.Session{
		Subject: "change " + p.Repo + " " + p.ID, Title: fmt.Sprintf("proposal %s for %s", p.ID, p.Repo),
		Origin: c.Origin, Voice: c.Hub(), Slot: true,
	}, p)
	if err != nil {
		return err
	}
	c.Receipt(tx, session)
	return nil
}

func (pr *proposer) step(ctx context.Context, job *jobs.Job, p *proposal) (jobs.Next, error) {
	state := pr.landings.Home.State()
	repo, err := repos.Listed(state.Config, p.Repo)
	switch {
	case err != nil:
		return jobs.Next{}, err
	case p.Decision == "":
		return jobs.Again(), pr.prepare(ctx, job, repo, p)
	case p.Landing == nil:
		return pr.draft(ctx, job, state, repo, p)
	}
	job.Slot = false
	l, outcome, err := pr.landings.Land(ctx, job, landing.Target{Repo: repo, Gate: p.gate}, *p.Landing)
	p.Landing = &l
	switch {
	case err != nil:
		return jobs.Next{}, err
	case outcome.Kind == landing.Outdated:
		return jobs.Again(), pr.repair(ctx, job, repo, p, outcome)
	case outcome.Kind != landing.Merged:
		return outcome.Next, outcome.Err
	}
	next := jobs.Done(fmt.Sprintf("The change %s is merged into %s as %s, under %s/. Nothing is built or deployed.",
		p.ID, p.Repo, l.MergedAs(), p.folder()))
	if _, ok := state.Agent(state.Hub()); !ok {
		return next, nil
	}
	return next.Waking(store.Turn{
		Agent:   state.Hub(),
		Granted: strings.ToLower("build " + p.Repo + " " + p.ID),
		Note: fmt.Sprintf("You are woken because the change %s has merged into %s. It is a plan: nothing is built yet. "+
			"Take the next step if you have a marker for it, and else say in a line or two what it is.", p.ID, p.Repo),
	}), nil
}

// repair moves the draft onto a base that has moved, for the agent to write it again.
func (pr *proposer) repair(ctx context.Context, job *jobs.Job, repo config.Repo, p *proposal, o landing.Outcome) error {
	if err := p.Landing.Repair(job, o); err != nil {
		return err
	}
	conflicts, err := pr.landings.Rebase(ctx, job, repo, p.Landing)
	if err != nil {
		return fmt.Errorf("git could not move the draft onto the new base: %w", err)
	}
	p.Problems = []string{"other work has reached the base, and your folder has both merged: " + o.Err.Error()}
	if len(conflicts) > 0 {
		p.Problems = append(p.Problems, unresolved(conflicts))
	}
	p.Outdated, p.Conflicts, p.Landing, job.Slot = p.Landing, conflicts, nil, true
	return nil
}

func unresolved(paths []string) string {
	return "resolve git's conflict markers, keeping what each side set out to say, in " + strings.Join(paths, ", ")
}
