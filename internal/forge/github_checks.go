package forge

import (
	"context"
	"errors"
	"math"
	"net/http"
	"strconv"

	"github.com/google/go-github/v62/github"
)

// shortSHA is the length from which digits are a commit, not a pull request.
const shortSHA = 7

func (g *gitHub) Checks(ctx context.Context, ref string) (Checks, error) {
	commit, err := g.resolve(ctx, ref)
	if err != nil {
		return Checks{}, err
	}
	checks := Checks{Commit: commit, Items: []Check{}}
	if commit == "" {
		return checks, nil
	}
	runs, err := g.checkRuns(ctx, commit)
	if hasStatus(err, http.StatusForbidden) {
		checks.Note = "The token may not read check runs, as is so for fine-grained tokens. Actions runs stand in for them; other apps' checks are not shown."
		runs, err = g.workflowRuns(ctx, commit)
	}
	if err != nil {
		return Checks{}, err
	}
	statuses, err := g.statuses(ctx, commit)
	if err != nil {
		return Checks{}, err
	}
	if runs.Cut || statuses.Cut {
		return Checks{}, errors.New("the commit has too many checks to read them all: see them on GitHub")
	}
	checks.Items = append(append(checks.Items, runs.Items...), statuses.Items...)
	return checks, nil
}

// resolve returns the commit that ref means now, or "" in an empty repository.
func (g *gitHub) resolve(ctx context.Context, ref string) (string, error) {
	if number, err := strconv.Atoi(ref); err == nil && len(ref) < shortSHA {
		pull, err := g.pull(ctx, number)
		return pull.GetHead().GetSHA(), err
	}
	log, err := g.log(ctx, ref, 1)
	if err != nil || len(log.Items) == 0 {
		return "", err
	}
	return log.Items[0].SHA, nil
}

func (g *gitHub) checkRuns(ctx context.Context, commit string) (List[Check], error) {
	runs, err := collect(ctx, g.api, g.path+"/commits/"+commit+"/check-runs?per_page=100", math.MaxInt,
		func(page github.ListCheckRunsResults) []*github.CheckRun { return page.CheckRuns })
	return convert(runs, func(r *github.CheckRun) Check {
		return runCheck(r.GetName(), r.GetStatus(), r.GetConclusion(), r.GetHTMLURL())
	}), err
}

func (g *gitHub) workflowRuns(ctx context.Context, commit string) (List[Check], error) {
	runs, err := collect(ctx, g.api, g.path+"/actions/runs?per_page=100&head_sha="+commit, math.MaxInt,
		func(page github.WorkflowRuns) []*github.WorkflowRun { return page.WorkflowRuns })
	return convert(runs, func(r *github.WorkflowRun) Check {
		return runCheck(r.GetName(), r.GetStatus(), r.GetConclusion(), r.GetHTMLURL())
	}), err
}

// statuses judges the entries, because the combined state is "pending" when
// there are none.
func (g *gitHub) statuses(ctx context.Context, commit string) (List[Check], error) {
	statuses, err := collect(ctx, g.api, g.path+"/commits/"+commit+"/status?per_page=100", math.MaxInt,
		func(page github.CombinedStatus) []*github.RepoStatus { return page.Statuses })
	return convert(statuses, func(s *github.RepoStatus) Check {
		return Check{Name: s.GetContext(), State: checkState(s.GetState()), Detail: s.GetState(), URL: s.GetTargetURL()}
	}), err
}

func runCheck(name, status, conclusion, url string) Check {
	if status != "completed" {
		return Check{Name: name, State: Pending, Detail: status, URL: url}
	}
	return Check{Name: name, State: checkState(conclusion), Detail: conclusion, URL: url}
}

// checkState takes a word that it does not know for a failure.
func checkState(word string) CheckState {
	switch word {
	case "success":
		return Passed
	case "pending":
		return Pending
	case "neutral", "skipped":
		return Skipped
	}
	return Failed
}
