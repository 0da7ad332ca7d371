package githubtest

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/google/go-github/v62/github"
)

// repoPath starts every path, in the words of GitHub's description.
const repoPath = "/repos/{owner}/{repo}"

// Patterns for scripting the requests with which work lands.
const (
	FindPulls     = "GET " + repoPath + "/pulls"
	CreatePull    = "POST " + repoPath + "/pulls"
	GetPull       = "GET " + repoPath + "/pulls/{pull_number}"
	MergePull     = "PUT " + repoPath + "/pulls/{pull_number}/merge"
	CheckRuns     = "GET " + repoPath + "/commits/{ref}/check-runs"
	Statuses      = "GET " + repoPath + "/commits/{ref}/status"
	Account       = "GET /user"
	CreateComment = "POST " + repoPath + "/issues/{issue_number}/comments"
	Reviews       = GetPull + "/reviews"
	WorkflowRuns  = "GET " + repoPath + "/actions/runs"
)

// endpoints maps ServeMux patterns to handlers. Wildcards have the names that
// GitHub's description gives them, so a pattern finds its operation there.
func endpoints() map[string]func(*Repo, exchange) {
	const get = "GET " + repoPath
	return map[string]func(*Repo, exchange){
		get:                         (*Repo).getRepo,
		get + "/branches":           (*Repo).listBranches,
		get + "/commits":            (*Repo).listCommits,
		get + "/contents/{path...}": (*Repo).listFolder,

		CheckRuns:    (*Repo).listCheckRuns,
		Statuses:     (*Repo).getStatus,
		WorkflowRuns: (*Repo).listWorkflowRuns,

		get + "/actions/runs/{run_id}/jobs":            withCheck(listJobs),
		get + "/actions/jobs/{job_id}/logs":            (*Repo).redirectToLog,
		get + "/check-runs/{check_run_id}/annotations": withCheck(listAnnotations),

		Account:                          getAccount,
		get + "/rules/branches/{branch}": (*Repo).listRules,
		get + "/branches/{branch}": func(_ *Repo, x exchange) {
			reply(x, http.StatusOK, github.Branch{Protected: new(false)})
		},
		get + "/branches/{branch}/protection": func(_ *Repo, x exchange) {
			x.refuse(http.StatusNotFound, "Branch not protected")
		},

		get + "/issues": (*Repo).listIssues,
		get + "/issues/{issue_number}": withThread(func(_ *Repo, t *thread, x exchange) {
			reply(x, http.StatusOK, t.issue)
		}),
		get + "/issues/{issue_number}/comments": withThread(func(_ *Repo, t *thread, x exchange) {
			replyPage(x, t.comments)
		}),
		get + "/issues/{issue_number}/timeline": withThread(func(_ *Repo, t *thread, x exchange) {
			replyPage(x, t.timeline)
		}),

		"PATCH " + repoPath + "/issues/{issue_number}": withThread((*Repo).updateIssue),
		CreateComment: withThread((*Repo).createComment),
		"PATCH " + repoPath + "/issues/comments/{comment_id}":       (*Repo).editComment,
		CreatePull + "/{pull_number}/comments/{comment_id}/replies": withThread((*Repo).createReply),

		MergePull + "-async": withThread((*Repo).enqueue),
		GetPull + "/merge-async/{uuid}": withThread(func(_ *Repo, t *thread, x exchange) {
			reply(x, http.StatusOK, t.joining)
		}),

		FindPulls:             (*Repo).listPulls,
		CreatePull:            (*Repo).createPull,
		GetPull:               withThread((*Repo).getPull),
		MergePull:             withThread((*Repo).mergePull),
		GetPull + "/commits":  withThread((*Repo).listPullCommits),
		Reviews:               withThread(func(_ *Repo, t *thread, x exchange) { replyPage(x, t.reviews) }),
		GetPull + "/comments": withThread(func(_ *Repo, t *thread, x exchange) { replyPage(x, t.remarks) }),

		"PATCH " + repoPath + "/pulls/{pull_number}": withThread((*Repo).updatePull),
	}
}

func (s *Server) routes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle("/", Refuse(http.StatusNotFound, "Not Found"))
	for pattern, handle := range endpoints() {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, req *http.Request) {
			s.mu.Lock()
			defer s.mu.Unlock()
			x := exchange{w, req, s.pageSize}
			if r := s.repos[req.PathValue("repo")]; pattern == Account || r != nil && req.PathValue("owner") == Owner {
				handle(r, x)
			} else {
				x.notFound()
			}
		})
	}
	return mux
}

// withThread finds the thread with the number in the path. Every pull request
// is an issue, but an issue is no pull request.
func withThread(handle func(*Repo, *thread, exchange)) func(*Repo, exchange) {
	return func(r *Repo, x exchange) {
		n, _ := strconv.Atoi(cmp.Or(x.req.PathValue("pull_number"), x.req.PathValue("issue_number")))
		if n < 1 || n > len(r.threads) || strings.Contains(x.req.Pattern, "/pulls/") && r.threads[n-1].branch == "" {
			x.notFound()
			return
		}
		handle(r, r.threads[n-1], x)
	}
}

func getAccount(_ *Repo, x exchange) {
	reply(x, http.StatusOK, github.User{ID: new(int64(7)), Login: new(Login), Name: new("The Hub")})
}

func (r *Repo) getRepo(x exchange) {
	allows := func(method string) *bool { return new(slices.Contains(r.methods, method)) }
	reply(x, http.StatusOK, github.Repository{
		Name: &r.name, Owner: user(Owner), DefaultBranch: new(r.base()),
		AllowMergeCommit: allows("merge"), AllowSquashMerge: allows("squash"), AllowRebaseMerge: allows("rebase"),
	})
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
	for _, line := range r.git("ls-tree", cmp.Or(x.req.FormValue("ref"), "HEAD")+":"+x.req.PathValue("path")) {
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
