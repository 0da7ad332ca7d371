package githubtest

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/google/go-github/v62/github"
)

// Kind is the way in which a check reports.
type Kind int

// The kinds.
const (
	Job      Kind = iota // a check run, and the Actions run behind it
	Status               // a commit status
	Workflow             // an Actions run whose jobs have not registered
)

// Check is a check on a commit.
type Check struct {
	Name   string
	Result string // a conclusion or a status's state, such as success; "" is unfinished
	Output string // a job's summary
	Kind   Kind
}

// SetDefaultChecks sets the checks that a commit gets when it is first asked
// about or given a check. At first there are none.
func (r *Repo) SetDefaultChecks(defaults ...Check) {
	r.server.mu.Lock()
	defer r.server.mu.Unlock()
	r.defaults = slices.Clone(defaults)
}

// SetCheck puts a check on a commit given by its full hash, in the place of
// those of the same name and kind.
func (r *Repo) SetCheck(commit string, check Check) {
	r.server.mu.Lock()
	defer r.server.mu.Unlock()
	r.checks[commit] = append(slices.DeleteFunc(r.checksOn(commit), func(c Check) bool { return c.Name == check.Name && c.Kind == check.Kind }), check)
}

// AddCheck adds a Job to a commit, beside any of the same name.
func (r *Repo) AddCheck(commit, name, conclusion string) {
	r.server.mu.Lock()
	defer r.server.mu.Unlock()
	r.checks[commit] = append(r.checksOn(commit), Check{Name: name, Result: conclusion})
}

// SetStatus is SetCheck for a Status.
func (r *Repo) SetStatus(commit, context, state string) {
	r.SetCheck(commit, Check{Name: context, Result: state, Kind: Status})
}

func (r *Repo) checksOn(commit string) []Check {
	if _, asked := r.checks[commit]; !asked {
		r.checks[commit] = slices.Clone(r.defaults)
	}
	return r.checks[commit]
}

func (c Check) progress() (status, conclusion *string) {
	if c.Result == "" {
		return new("in_progress"), nil
	}
	return new("completed"), &c.Result
}

func (r *Repo) listCheckRuns(x exchange) {
	var runs []*github.CheckRun
	for _, c := range r.checksOn(x.req.PathValue("ref")) {
		if status, conclusion := c.progress(); c.Kind == Job {
			runs = append(runs, &github.CheckRun{Name: &c.Name, Status: status, Conclusion: conclusion, Output: &github.CheckRunOutput{Summary: &c.Output}})
		}
	}
	reply(x, http.StatusOK, github.ListCheckRunsResults{Total: new(len(runs)), CheckRuns: page(x, runs)})
}

func (r *Repo) listWorkflowRuns(x exchange) {
	var runs []*github.WorkflowRun
	for _, c := range r.checksOn(x.req.FormValue("head_sha")) {
		if status, conclusion := c.progress(); c.Kind != Status {
			runs = append(runs, &github.WorkflowRun{Name: &c.Name, Status: status, Conclusion: conclusion})
		}
	}
	reply(x, http.StatusOK, github.WorkflowRuns{TotalCount: new(len(runs)), WorkflowRuns: page(x, runs)})
}

// getStatus always says pending, as GitHub does when there are no statuses, so
// that only a client that judges the entries gets it right.
func (r *Repo) getStatus(x exchange) {
	var statuses []*github.RepoStatus
	for _, c := range r.checksOn(x.req.PathValue("ref")) {
		if c.Kind == Status {
			statuses = append(statuses, &github.RepoStatus{Context: &c.Name, State: new(cmp.Or(c.Result, "pending"))})
		}
	}
	reply(x, http.StatusOK, github.CombinedStatus{State: new("pending"), TotalCount: new(len(statuses)), Statuses: page(x, statuses)})
}
