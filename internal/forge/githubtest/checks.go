package githubtest

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"net/http"
	"slices"
	"strconv"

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

// Check is a check on a commit. Each check that is not a Status has an Actions run to itself.
type Check struct {
	Name   string
	Result string // a conclusion or a status's state, such as success; "" is unfinished
	Output string // a job's summary, or a status's description
	Kind   Kind

	// These apply to a Job.
	Workflow, Event string // by default a job has its own workflow, with the job's name
	Annotation      string // on line 7 of cart.go
	Log             string
	Unpaid          bool // it has failed without starting

	id int64 // of the check run, the job, the run and the suite alike
}

const unpaid = "The job was not started because recent account payments have failed " +
	"or your spending limit needs to be increased."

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
	r.checks[commit] = slices.DeleteFunc(r.checksOn(commit), func(c Check) bool {
		return c.Name == check.Name && c.Kind == check.Kind
	})
	r.addCheck(commit, check)
}

// AddCheck adds a Job to a commit, beside any of the same name.
func (r *Repo) AddCheck(commit, name, conclusion string) {
	r.server.mu.Lock()
	defer r.server.mu.Unlock()
	r.checksOn(commit)
	r.addCheck(commit, Check{Name: name, Result: conclusion})
}

// SetStatus is SetCheck for a Status.
func (r *Repo) SetStatus(commit, context, state string) {
	r.SetCheck(commit, Check{Name: context, Result: state, Kind: Status})
}

func (r *Repo) addCheck(commit string, c Check) {
	c.id = r.nextID()
	r.checks[commit] = append(r.checks[commit], c)
}

func (r *Repo) checksOn(commit string) []Check {
	if _, asked := r.checks[commit]; !asked {
		r.checks[commit] = nil
		for _, c := range r.defaults {
			r.addCheck(commit, c)
		}
	}
	return r.checks[commit]
}

// withCheck finds the check with the id in the path.
func withCheck(handle func(Check, exchange)) func(*Repo, exchange) {
	return func(r *Repo, x exchange) {
		id := cmp.Or(x.req.PathValue("check_run_id"), x.req.PathValue("job_id"), x.req.PathValue("run_id"))
		for _, checks := range r.checks {
			if i := slices.IndexFunc(checks, func(c Check) bool { return strconv.FormatInt(c.id, 10) == id }); i >= 0 {
				handle(checks[i], x)
				return
			}
		}
		x.notFound()
	}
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
			runs = append(runs, &github.CheckRun{
				ID: &c.id, Name: &c.Name, Status: status, Conclusion: conclusion,
				Output: &github.CheckRunOutput{Summary: &c.Output}, CheckSuite: &github.CheckSuite{ID: &c.id},
			})
		}
	}
	reply(x, http.StatusOK, github.ListCheckRunsResults{Total: new(len(runs)), CheckRuns: page(x, runs)})
}

func (r *Repo) listWorkflowRuns(x exchange) {
	var runs []*github.WorkflowRun
	for _, c := range r.checksOn(x.req.FormValue("head_sha")) {
		workflow := c.id
		if c.Workflow != "" {
			workflow = int64(crc32.ChecksumIEEE([]byte(c.Workflow)))
		}
		if status, conclusion := c.progress(); c.Kind != Status {
			runs = append(runs, &github.WorkflowRun{
				ID: &c.id, CheckSuiteID: &c.id, WorkflowID: &workflow, Name: new(cmp.Or(c.Workflow, c.Name)),
				Event: new(cmp.Or(c.Event, "pull_request")), Status: status, Conclusion: conclusion,
			})
		}
	}
	reply(x, http.StatusOK, github.WorkflowRuns{TotalCount: new(len(runs)), WorkflowRuns: page(x, runs)})
}

// listJobs shows a job that never started with no steps and no runner.
func listJobs(c Check, x exchange) {
	type job struct {
		github.WorkflowJob
		Steps []github.TaskStep `json:"steps"`
	}
	jobs := []job{}
	if status, conclusion := c.progress(); c.Kind == Job {
		j := job{github.WorkflowJob{ID: &c.id, Name: &c.Name, Status: status, Conclusion: conclusion}, []github.TaskStep{}}
		if !c.Unpaid {
			j.RunnerName, j.Steps = new("GitHub Actions 1"), []github.TaskStep{{Name: new("Set up job")}}
		}
		jobs = append(jobs, j)
	}
	reply(x, http.StatusOK, struct {
		Total int   `json:"total_count"`
		Jobs  []job `json:"jobs"`
	}{len(jobs), jobs})
}

func listAnnotations(c Check, x exchange) {
	var notes []github.CheckRunAnnotation
	if c.Unpaid {
		notes = append(notes, github.CheckRunAnnotation{
			Path: new(".github"), AnnotationLevel: new("failure"), Message: new(unpaid),
		})
	}
	if c.Annotation != "" {
		notes = append(notes, github.CheckRunAnnotation{
			Path: new("cart.go"), StartLine: new(7), AnnotationLevel: new("failure"), Message: &c.Annotation,
		})
	}
	replyPage(x, notes)
}

// redirectToLog sends the client to another host, as GitHub does.
func (r *Repo) redirectToLog(x exchange) {
	withCheck(func(c Check, x exchange) {
		if c.Log == "" {
			x.notFound()
			return
		}
		r.server.logs = append(r.server.logs, c.Log)
		http.Redirect(x.w, x.req, fmt.Sprint(r.server.logHost, "/", len(r.server.logs)-1), http.StatusFound)
	})(r, x)
}

func (s *Server) serveLog(w http.ResponseWriter, req *http.Request) {
	if req.Header.Get("Authorization") != "" {
		s.t.Errorf("the token was sent to the host that keeps the logs")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	n, _ := strconv.Atoi(req.URL.Path[1:])
	fmt.Fprint(w, s.logs[n])
}

// getStatus always says pending, as GitHub does when there are no statuses, so
// that only a client that judges the entries gets it right.
func (r *Repo) getStatus(x exchange) {
	var statuses []*github.RepoStatus
	for _, c := range r.checksOn(x.req.PathValue("ref")) {
		if c.Kind == Status {
			statuses = append(statuses, &github.RepoStatus{
				Context: &c.Name, State: new(cmp.Or(c.Result, "pending")), Description: &c.Output,
			})
		}
	}
	reply(x, http.StatusOK, github.CombinedStatus{
		State: new("pending"), TotalCount: new(len(statuses)), Statuses: page(x, statuses),
	})
}
