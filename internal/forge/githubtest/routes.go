package githubtest

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/google/go-github/v62/github"
)

func (s *Server) routes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle("/", Refuse(http.StatusNotFound, "Not Found"))
	route := func(method, path string, handle func(*Repo, exchange)) {
		mux.HandleFunc(method+" /repos/"+Owner+"/{repo}"+path, func(w http.ResponseWriter, req *http.Request) {
			s.mu.Lock()
			defer s.mu.Unlock()
			if r := s.repos[req.PathValue("repo")]; r != nil {
				handle(r, exchange{w, req})
			} else {
				exchange{w, req}.notFound()
			}
		})
	}
	get := func(path string, handle func(*Repo, exchange)) { route(http.MethodGet, path, handle) }

	get("", (*Repo).getRepo)
	get("/branches", (*Repo).listBranches)
	get("/commits", (*Repo).listCommits)
	get("/commits/{sha}/check-runs", (*Repo).listCheckRuns)
	get("/commits/{sha}/status", (*Repo).getStatus)
	get("/actions/runs", (*Repo).listWorkflowRuns)
	get("/contents/{path...}", (*Repo).listFolder)
	get("/issues", (*Repo).listIssues)
	get("/issues/{number}", withThread(func(_ *Repo, t *thread, x exchange) { reply(x, http.StatusOK, t.issue) }))
	get("/issues/{number}/comments", withThread(func(_ *Repo, t *thread, x exchange) { replyPage(x, t.comments) }))
	get("/pulls", (*Repo).listPulls)
	get("/pulls/{number}", withThread((*Repo).getPull))
	get("/pulls/{number}/commits", withThread((*Repo).listPullCommits))
	get("/pulls/{number}/reviews", withThread(func(_ *Repo, t *thread, x exchange) { replyPage(x, t.reviews) }))
	get("/pulls/{number}/comments", withThread(func(_ *Repo, t *thread, x exchange) { replyPage(x, t.remarks) }))
	return mux
}

// withThread finds the thread with the number in the path. Every pull request
// is an issue, but an issue is no pull request.
func withThread(handle func(*Repo, *thread, exchange)) func(*Repo, exchange) {
	return func(r *Repo, x exchange) {
		n, _ := strconv.Atoi(x.req.PathValue("number"))
		if n < 1 || n > len(r.threads) || strings.Contains(x.req.Pattern, "/pulls/") && r.threads[n-1].branch == "" {
			x.notFound()
			return
		}
		handle(r, r.threads[n-1], x)
	}
}

func (r *Repo) getRepo(x exchange) {
	reply(x, http.StatusOK, github.Repository{Name: &r.name, Owner: user(Owner), DefaultBranch: new(r.base())})
}

func (r *Repo) listBranches(x exchange) {
	heads := r.heads()
	var branches []github.Branch
	for _, name := range slices.Sorted(maps.Keys(heads)) {
		branches = append(branches, github.Branch{Name: &name, Commit: &github.RepositoryCommit{SHA: new(heads[name])}})
	}
	replyPage(x, branches)
}

func (r *Repo) listCommits(x exchange) {
	switch commits := r.log(cmp.Or(x.req.FormValue("sha"), "HEAD")); {
	case commits != nil:
		replyPage(x, commits)
	case len(r.heads()) == 0:
		x.refuse(http.StatusConflict, "Git Repository is empty.")
	default:
		x.notFound()
	}
}

func (r *Repo) listFolder(x exchange) {
	var entries []github.RepositoryContent
	for _, line := range r.git("ls-tree", "HEAD:"+x.req.PathValue("path")) {
		facts, name, _ := strings.Cut(line, "\t")
		kind := "file"
		if strings.Contains(facts, " tree ") {
			kind = "dir"
		}
		entries = append(entries, github.RepositoryContent{Name: &name, Type: &kind})
	}
	if entries == nil {
		x.notFound()
		return
	}
	reply(x, http.StatusOK, entries[:min(len(entries), 1000)])
}

func (r *Repo) listCheckRuns(x exchange) {
	runs := r.runs[x.req.PathValue("sha")]
	reply(x, http.StatusOK, github.ListCheckRunsResults{Total: new(len(runs)), CheckRuns: page(x, runs)})
}

func (r *Repo) listWorkflowRuns(x exchange) {
	var runs []*github.WorkflowRun
	for _, run := range r.runs[x.req.FormValue("head_sha")] {
		runs = append(runs, &github.WorkflowRun{Name: run.Name, Status: run.Status, Conclusion: run.Conclusion})
	}
	reply(x, http.StatusOK, github.WorkflowRuns{TotalCount: new(len(runs)), WorkflowRuns: page(x, runs)})
}

// getStatus always says pending, as GitHub does when there are no statuses, so
// that only a client that judges the entries gets it right.
func (r *Repo) getStatus(x exchange) {
	statuses := r.statuses[x.req.PathValue("sha")]
	reply(x, http.StatusOK, github.CombinedStatus{State: new("pending"), TotalCount: new(len(statuses)), Statuses: page(x, statuses)})
}

func (r *Repo) listIssues(x exchange) {
	var issues []github.Issue
	for _, t := range slices.Backward(r.threads) {
		issues = append(issues, t.issue)
	}
	replyPage(x, issues)
}

func (r *Repo) listPulls(x exchange) {
	base, heads := r.base(), r.heads()
	var pulls []github.PullRequest
	for _, t := range slices.Backward(r.threads) {
		if t.branch != "" {
			pulls = append(pulls, t.pull(base, heads[t.branch]))
		}
	}
	replyPage(x, pulls)
}

func (r *Repo) getPull(t *thread, x exchange) {
	if !strings.HasSuffix(x.req.Header.Get("Accept"), ".diff") {
		reply(x, http.StatusOK, t.pull(r.base(), r.heads()[t.branch]))
		return
	}
	for _, line := range r.git("diff", "HEAD..."+t.branch, "--") {
		fmt.Fprintln(x.w, line)
	}
}

func (r *Repo) listPullCommits(t *thread, x exchange) {
	commits := r.log("HEAD.." + t.branch)
	slices.Reverse(commits)
	replyPage(x, commits)
}

func (t *thread) pull(base, head string) github.PullRequest {
	i := t.issue
	return github.PullRequest{
		Number: i.Number, Title: i.Title, Body: i.Body, State: i.State, User: i.User, UpdatedAt: i.UpdatedAt, HTMLURL: i.HTMLURL,
		Head: &github.PullRequestBranch{Ref: &t.branch, SHA: &head},
		Base: &github.PullRequestBranch{Ref: &base},
	}
}
