package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/google/go-github/v62/github"
)

const noCheckRuns = "The token may not read check runs, as is so for fine-grained tokens. " +
	"The jobs of Actions runs stand in for them; other apps' checks are not shown."

// job is a check run or a job, with the Actions run that it belongs to, if any.
type job struct {
	Check
	run *github.WorkflowRun
	app int64
}

func (g *gitHub) checksOn(ctx context.Context, commit string) (Checks, error) {
	checks := Checks{Commit: commit, Items: []Check{}}
	runs, runsErr := g.workflowRuns(ctx, commit)
	if runsErr != nil && !errors.Is(runsErr, errNoRight) {
		return Checks{}, runsErr
	}
	current := slices.DeleteFunc(slices.Clone(runs), func(old *github.WorkflowRun) bool {
		return slices.ContainsFunc(runs, func(run *github.WorkflowRun) bool {
			return sameWorkflow(old, run) && run.GetID() > old.GetID()
		})
	})
	jobs, err := g.checkRuns(ctx, commit, runs)
	if errors.Is(err, errNoRight) {
		checks.Note = noCheckRuns
		jobs, err = g.jobs(ctx, current)
		err = cmp.Or(runsErr, err)
	}
	if err != nil {
		return Checks{}, err
	}
	for _, j := range jobs {
		replaces := func(newer job) bool {
			return newer.id > j.id && newer.Name == j.Name && newer.app == j.app && sameWorkflow(newer.run, j.run)
		}
		if j.run != nil && !slices.Contains(current, j.run) ||
			j.Detail == "cancelled" && slices.ContainsFunc(jobs, replaces) {
			continue
		}
		checks.Items = append(checks.Items, j.Check)
	}
	for _, run := range current {
		check := runCheck(run.GetName(), run.GetStatus(), run.GetConclusion(), run.GetHTMLURL())
		if !slices.ContainsFunc(jobs, func(j job) bool {
			return j.run == run && (j.State == check.State || j.State == Failed && check.State != Pending)
		}) {
			checks.runs = append(checks.runs, check)
		}
	}
	if checks.Note == "" {
		if err := g.annotate(ctx, checks.Items); err != nil {
			return Checks{}, err
		}
	}
	statuses, err := g.statuses(ctx, commit)
	checks.Items = append(checks.Items, statuses...)
	return checks, err
}

// sameWorkflow reports whether one run can take the other's place. Either may be nil.
func sameWorkflow(a, b *github.WorkflowRun) bool {
	return a.GetWorkflowID() == b.GetWorkflowID() && a.GetName() == b.GetName() && a.GetEvent() == b.GetEvent()
}

var errNoRight = errors.New("the token may not read it")

// everyPage collects from pages that give a total. A page without a total is not an answer from GitHub, and must not
// pass for an empty list.
func everyPage[P, T any](ctx context.Context, a api, path string, read func(P) (total *int, items []T)) ([]T, error) {
	complete := true
	all, err := collect(ctx, a, path, math.MaxInt, func(page P) []T {
		total, items := read(page)
		complete = complete && total != nil
		return items
	})
	switch {
	case !complete:
		return nil, errors.New("could not read GitHub's answer: it is no list of checks")
	case all.Cut:
		return nil, errors.New("the commit has too many checks to read them all: see them on GitHub")
	}
	return all.Items, err
}

// withRight runs read, and turns a 403 for a missing right into errNoRight. The 403 is remembered, since each one
// counts against the rate limit.
func withRight[T any](g *gitHub, to string, read func() ([]T, error)) ([]T, error) {
	right := right{g.api.token, g.path + "/" + to}
	if g.api.budget.denied(right) {
		return nil, fmt.Errorf("%s: GitHub answered 403: %w", to, errNoRight)
	}
	items, err := read()
	// Any other 403 may be temporary.
	if hasStatus(err, http.StatusForbidden) && strings.Contains(err.Error(), "not accessible") {
		g.api.budget.deny(right)
		return nil, fmt.Errorf("%s: GitHub answered 403: %w", to, errNoRight)
	}
	return items, err
}

func (g *gitHub) workflowRuns(ctx context.Context, commit string) ([]*github.WorkflowRun, error) {
	return withRight(g, "Actions runs", func() ([]*github.WorkflowRun, error) {
		return everyPage(ctx, g.api, g.path+"/actions/runs?per_page=100&head_sha="+commit,
			func(page github.WorkflowRuns) (*int, []*github.WorkflowRun) {
				return page.TotalCount, page.WorkflowRuns
			})
	})
}

func (g *gitHub) checkRuns(ctx context.Context, commit string, runs []*github.WorkflowRun) ([]job, error) {
	found, err := withRight(g, "check runs", func() ([]*github.CheckRun, error) {
		return everyPage(ctx, g.api, g.path+"/commits/"+commit+"/check-runs?per_page=100",
			func(page github.ListCheckRunsResults) (*int, []*github.CheckRun) { return page.Total, page.CheckRuns })
	})
	jobs := make([]job, len(found))
	for i, r := range found {
		j := job{Check: runCheck(r.GetName(), r.GetStatus(), r.GetConclusion(), r.GetHTMLURL()), app: r.GetApp().GetID()}
		output := r.GetOutput()
		j.id, j.output = r.GetID(), clip(output.GetTitle()+"\n"+output.GetSummary()+"\n"+output.GetText(), maxCommentBytes)
		suite := r.GetCheckSuite().GetID()
		at := slices.IndexFunc(runs, func(run *github.WorkflowRun) bool { return run.GetCheckSuiteID() == suite })
		if at >= 0 && suite != 0 {
			j.run = runs[at]
		}
		jobs[i] = j
	}
	return jobs, err
}

// jobs reads the jobs of Actions runs. A workflow's name stands for all of its jobs.
func (g *gitHub) jobs(ctx context.Context, runs []*github.WorkflowRun) (jobs []job, err error) {
	for _, run := range runs {
		found, err := everyPage(ctx, g.api, fmt.Sprintf("%s/actions/runs/%d/jobs?per_page=100", g.path, run.GetID()),
			func(page github.Jobs) (*int, []*github.WorkflowJob) { return page.TotalCount, page.Jobs })
		if err != nil {
			return nil, err
		}
		for _, j := range found {
			check := runCheck(j.GetName(), j.GetStatus(), j.GetConclusion(), j.GetHTMLURL())
			check.id, check.workflow = j.GetID(), run.GetName()
			if check.State == Failed && !check.stalled && j.Steps != nil && len(j.Steps) == 0 && j.GetRunnerName() == "" {
				check.stalled, check.output = true, "The job was not started. Its page tells why; often that is billing."
			}
			jobs = append(jobs, job{Check: check, run: run})
		}
	}
	return jobs, nil
}

// annotate adds each failed check run's annotations to its output. Only in an annotation does GitHub say that a job
// never started.
func (g *gitHub) annotate(ctx context.Context, checks []Check) error {
	const most = 20 // of each check
	for i, check := range checks {
		if check.State != Failed || check.id == 0 {
			continue
		}
		path := fmt.Sprintf("%s/check-runs/%d/annotations?per_page=100", g.path, check.id)
		notes, err := list[*github.CheckRunAnnotation](ctx, g.api, path, maxItems)
		if err != nil && !isRefusal(err) {
			return err
		}
		notes.Items = slices.DeleteFunc(notes.Items, func(n *github.CheckRunAnnotation) bool {
			return n.GetAnnotationLevel() != "failure"
		})
		for _, n := range notes.Items[:min(len(notes.Items), most)] {
			text := clip(n.GetMessage(), 500)
			if n.GetPath() != ".github" { // GitHub gives this path to a note on the job as a whole
				text = fmt.Sprintf("%s:%d: %s", n.GetPath(), n.GetStartLine(), text)
			}
			check.stalled = check.stalled || strings.HasPrefix(n.GetMessage(), "The job was not ")
			check.output = strings.TrimSpace(check.output + "\n" + text)
		}
		checks[i] = check
	}
	return nil
}

// statuses judges the entries, because the combined state is "pending" when
// there are none.
func (g *gitHub) statuses(ctx context.Context, commit string) (checks []Check, err error) {
	statuses, err := everyPage(ctx, g.api, g.path+"/commits/"+commit+"/status?per_page=100",
		func(page github.CombinedStatus) (*int, []*github.RepoStatus) { return page.TotalCount, page.Statuses })
	for _, s := range statuses {
		checks = append(checks, Check{
			Name: s.GetContext(), State: checkState(s.GetState()), Detail: s.GetState(), URL: s.GetTargetURL(),
			output: clip(s.GetDescription(), maxCommentBytes),
		})
	}
	return checks, err
}

func runCheck(name, status, conclusion, url string) Check {
	if status != "completed" {
		return Check{Name: name, State: Pending, Detail: status, URL: url}
	}
	stalled := slices.Contains([]string{"cancelled", "startup_failure", "action_required", "stale"}, conclusion)
	return Check{Name: name, State: checkState(conclusion), Detail: conclusion, URL: url, stalled: stalled}
}

// failureLog follows the redirect to the host that keeps the logs, which gets no token.
func (g *gitHub) failureLog(ctx context.Context, _ string, check Check) (string, error) {
	if check.id == 0 {
		return "", nil
	}
	req, err := g.api.client.NewRequest(http.MethodGet, fmt.Sprintf("%s/actions/jobs/%d/logs", g.path, check.id), nil)
	if err != nil {
		return "", err
	}
	req.Header.Set("Authorization", "Bearer "+g.api.token)
	client := http.Client{Timeout: requestTimeout, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		next.Header.Del("Authorization")
		if len(via) > 3 || next.URL.Scheme != "https" && next.URL.Scheme != req.URL.Scheme {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	resp, err := client.Do(req.WithContext(ctx))
	if err != nil {
		return "", errors.Unwrap(err) // without the address, which is signed
	}
	defer resp.Body.Close()
	switch resp.StatusCode {
	case http.StatusOK:
		return failingPart(resp.Body)
	case http.StatusNotFound: // the check is another app's
		return "", nil
	}
	return "", fmt.Errorf("GitHub answered %d", resp.StatusCode)
}
