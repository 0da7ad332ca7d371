package forge

import (
	"context"
	"errors"
	"math"
	"net/http"
	"strconv"
	"strings"

	"github.com/google/go-github/v62/github"
)

// shortSHA is the length from which digits are a commit, not a pull request.
const shortSHA = 7

func (g *gitHub) Checks(ctx context.Context, ref string) (Checks, error) {
	commit, err := g.resolve(ctx, ref)
	if err != nil {
		return Checks{}, err
	}
	if commit == "" {
		return Checks{Items: []Check{}}, nil
	}
	return g.checksOn(ctx, commit)
}

// checksOn reads every page of a commit's check runs and statuses.
func (g *gitHub) checksOn(ctx context.Context, commit string) (Checks, error) {
	checks := Checks{Commit: commit, Items: []Check{}}
	runs, err := g.checkRuns(ctx, commit)
	if errors.Is(err, errNoCheckRuns) {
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

var errNoCheckRuns = errors.New("the token may not read check runs")

// everyPage collects from pages that give a total. One that gives none is no
// answer from GitHub, and must not pass for an empty list.
func everyPage[P, T any](ctx context.Context, a api, path string, read func(P) (total *int, items []T)) (List[T], error) {
	whole := true
	all, err := collect(ctx, a, path, math.MaxInt, func(page P) []T {
		total, items := read(page)
		whole = whole && total != nil
		return items
	})
	if !whole {
		return List[T]{}, errors.New("could not read GitHub's answer: it is no list of checks")
	}
	return all, err
}

func (g *gitHub) checkRuns(ctx context.Context, commit string) (List[Check], error) {
	toRead := right{g.api.token, g.path}
	if g.api.budget.denied(toRead) {
		return List[Check]{}, errNoCheckRuns
	}
	runs, err := everyPage(ctx, g.api, g.path+"/commits/"+commit+"/check-runs?per_page=100",
		func(page github.ListCheckRunsResults) (*int, []*github.CheckRun) { return page.Total, page.CheckRuns })
	if hasStatus(err, http.StatusForbidden) {
		if strings.Contains(err.Error(), "not accessible") { // any other 403 may pass
			g.api.budget.deny(toRead)
		}
		return List[Check]{}, errNoCheckRuns
	}
	return convert(runs, func(r *github.CheckRun) Check {
		check := runCheck(r.GetName(), r.GetStatus(), r.GetConclusion(), r.GetHTMLURL())
		check.output = clip(r.GetOutput().GetTitle()+"\n"+r.GetOutput().GetSummary(), maxCommentBytes)
		return check
	}), err
}

func (g *gitHub) workflowRuns(ctx context.Context, commit string) (List[Check], error) {
	runs, err := everyPage(ctx, g.api, g.path+"/actions/runs?per_page=100&head_sha="+commit,
		func(page github.WorkflowRuns) (*int, []*github.WorkflowRun) {
			return page.TotalCount, page.WorkflowRuns
		})
	return convert(runs, func(r *github.WorkflowRun) Check {
		return runCheck(r.GetName(), r.GetStatus(), r.GetConclusion(), r.GetHTMLURL())
	}), err
}

// statuses judges the entries, because the combined state is "pending" when
// there are none.
func (g *gitHub) statuses(ctx context.Context, commit string) (List[Check], error) {
	statuses, err := everyPage(ctx, g.api, g.path+"/commits/"+commit+"/status?per_page=100",
		func(page github.CombinedStatus) (*int, []*github.RepoStatus) { return page.TotalCount, page.Statuses })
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
