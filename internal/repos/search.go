package repos

import (
	"context"
	"fmt"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent"
	"github.com/ratatoskr/ratatoskr/internal/approval"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// maxTries is how many sets of commands one session tries.
const maxTries = 3

// search is the state of a session that works out a repository's commands. An agent
// suggests, code tries, and the owner decides.
type search struct {
	Repo      string    `json:"repo"`
	URL       string    `json:"url"`
	Suggested *commands `json:"suggested,omitempty"`
	Worked    string    `json:"worked,omitempty"` // what came of Suggested, once it is fit to offer
	Failures  []failure `json:"failures,omitempty"`
}

// failure is a suggestion that did not work.
type failure struct {
	Commands commands `json:"commands"`
	Finding  string   `json:"finding"`
}

func (f failure) String() string { return f.Commands.String() + "\n" + f.Finding }

func (s *sessions) startSearching(tx *store.Tx, c marker.Call) error {
	repo, err := Listed(c.Config, c.Args[0])
	if err != nil {
		return err
	}
	if len(agent.Providers(c.Config)) == 0 {
		return agent.ErrNoModel
	}
	session, err := s.searching.Start(tx, c.Actor, store.Session{
		Subject: "repo setup " + repo.Name, Title: "repo setup " + repo.Name, Origin: c.Origin, Slot: true,
	}, search{Repo: repo.Name, URL: repo.URL})
	if err != nil {
		return err
	}
	c.Receipt(tx, session)
	return nil
}

func (s *sessions) search(ctx context.Context, job *jobs.Job, st *search) (jobs.Next, error) {
	state := s.home.State()
	repo, err := Listed(state.Config, st.Repo)
	if err != nil {
		return jobs.Next{}, err
	}
	if repo.URL != st.URL {
		return jobs.Next{}, fmt.Errorf("%s now names another repository; start again with `!repo setup %[1]s`", st.Repo)
	}
	switch {
	case st.Worked != "":
		return s.offer(ctx, job, repo, st)
	case st.Suggested != nil:
		return s.try(ctx, job, st)
	}
	job.Kept = "What it has tried so far is kept."
	st.Suggested, err = s.suggest(ctx, job, state, st)
	if err != nil {
		return approval.Hold(ctx, job, state.Config, err)
	}
	return jobs.Again(), nil
}

// try runs the suggestion in a clean checkout. A suggestion goes back to the agent if any test fails. The last try is
// still offered to the owner if some tests pass, since the base may have failing tests.
func (s *sessions) try(ctx context.Context, job *jobs.Job, st *search) (jobs.Next, error) {
	checkout, err := Base(ctx, s.home.State().Config, s.mirrors, st.Repo, job.Work)
	if err != nil {
		return jobs.Next{}, err
	}
	checkout.Repo, checkout.Progress = st.Suggested.onTrial(checkout.Repo), job.ShowOutput(ctx)
	tested, err := s.workspaces.Try(ctx, checkout, "")
	verified, err := judge(checkout, tested, err)
	if err != nil {
		return jobs.Next{}, err
	}
	last := (len(st.Failures)+1)%maxTries == 0 // a resumed session gets maxTries more
	if verified.Outcome == Passed || last && tested.Counts.Passed > 0 {
		st.Worked, job.Slot = verified.finding(), false
		return jobs.Again(), nil
	}
	failed := failure{*st.Suggested, verified.finding()}
	st.Suggested, st.Failures = nil, append(st.Failures, failed)
	if last {
		return jobs.Next{}, fmt.Errorf("no commands worked in %d tries, so none were written. The last were:\n%s",
			maxTries, failed)
	}
	summary, _, _ := strings.Cut(failed.Finding, "\n")
	job.Tell(fmt.Sprintf("Session %s goes back to its agent. %s", job.ID, summary))
	return jobs.Again(), nil
}

// offer asks the owner, and on a yes writes the commands.
func (s *sessions) offer(ctx context.Context, job *jobs.Job, repo config.Repo, st *search) (jobs.Next, error) {
	detail := "An agent wrote these from the repository's own files, so read them: `setup` runs with network."
	if len(repo.SetupCredentials) > 0 {
		detail += " It was tried with no credential, and after your yes it gets those in `setup_credentials`."
	}
	if repo.Setup != "" || repo.Test != "" {
		detail += " They replace the commands that you have set."
	}
	cfg := s.home.State().Config
	approved, next, err := approval.Await(ctx, job, cfg, approval.Request{
		Kind:   store.ToSetUp,
		Action: fmt.Sprintf("These commands will be written to config.yml, for %s:\n%s", repo.Name, st.Suggested),
		Detail: detail + "\n" + st.Worked,
	})
	if !approved {
		return next, err
	}
	if err := config.SetCommands(cfg.Dir, st.Suggested.in(repo)); err != nil {
		return jobs.Next{}, err
	}
	s.home.Refresh(ctx)
	return jobs.Done(fmt.Sprintf("config.yml now has the commands of %s, and its builds use them.", repo.Name)), nil
}
