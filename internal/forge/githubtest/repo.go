package githubtest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/go-github/v62/github"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// Repo is a repository on the fake.
type Repo struct {
	Dir string // the bare repository; a test may push to it

	server   *Server
	name     string
	clock    time.Time
	threads  []*thread                       // by number, from 1
	runs     map[string][]*github.CheckRun   // by commit
	statuses map[string][]*github.RepoStatus // by commit
}

// thread is an issue, or with a branch a pull request.
type thread struct {
	issue    github.Issue
	branch   string
	comments []*github.IssueComment
	reviews  []*github.PullRequestReview
	remarks  []*github.PullRequestComment
}

// AddRepo adds a repository that starts as a copy of the one at source.
func (s *Server) AddRepo(name, source string) *Repo {
	s.t.Helper()
	r := &Repo{
		Dir: filepath.Join(s.t.TempDir(), name+".git"), server: s, name: name,
		clock:    time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC),
		runs:     map[string][]*github.CheckRun{},
		statuses: map[string][]*github.RepoStatus{},
	}
	testenv.Git(s.t, source, "clone", "--quiet", "--bare", ".", r.Dir)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.repos[name] = r
	return r
}

// AddIssue opens an issue and returns its number.
func (r *Repo) AddIssue(title, body string) int { return r.open("", title, body) }

// AddPull opens a pull request from branch into the default branch, and returns
// its number. Its head follows the branch.
func (r *Repo) AddPull(branch, title, body string) int { return r.open(branch, title, body) }

func (r *Repo) open(branch, title, body string) int {
	r.server.mu.Lock()
	defer r.server.mu.Unlock()
	number := len(r.threads) + 1
	t := &thread{branch: branch, issue: github.Issue{
		Number: &number, Title: &title, Body: &body, State: new("open"), User: user("author"), UpdatedAt: r.tick(),
		HTMLURL: new(fmt.Sprintf("https://github.example/%s/%s/issues/%d", Owner, r.name, number)),
	}}
	if branch != "" {
		t.issue.PullRequestLinks = &github.PullRequestLinks{}
	}
	r.threads = append(r.threads, t)
	return number
}

// AddComment comments on an issue or a pull request.
func (r *Repo) AddComment(number int, author, body string) {
	r.server.mu.Lock()
	defer r.server.mu.Unlock()
	t := r.threads[number-1]
	t.comments = append(t.comments, &github.IssueComment{User: user(author), Body: &body, CreatedAt: r.tick()})
}

// AddReview reviews a pull request, with a state such as APPROVED.
func (r *Repo) AddReview(number int, author, state, body string) {
	r.server.mu.Lock()
	defer r.server.mu.Unlock()
	t := r.threads[number-1]
	t.reviews = append(t.reviews, &github.PullRequestReview{User: user(author), State: &state, Body: &body, SubmittedAt: r.tick()})
}

// AddRemark comments on a line of a pull request's diff.
func (r *Repo) AddRemark(number int, author, path string, line int, body string) {
	r.server.mu.Lock()
	defer r.server.mu.Unlock()
	t := r.threads[number-1]
	t.remarks = append(t.remarks, &github.PullRequestComment{User: user(author), Path: &path, Line: &line, Body: &body, CreatedAt: r.tick()})
}

// AddCheck adds a check run, and the Actions run behind it, to a commit given
// by its full hash. With no conclusion it is in progress.
func (r *Repo) AddCheck(commit, name, conclusion string) {
	run := &github.CheckRun{Name: &name, Status: new("in_progress")}
	if conclusion != "" {
		run.Status, run.Conclusion = new("completed"), &conclusion
	}
	r.server.mu.Lock()
	defer r.server.mu.Unlock()
	r.runs[commit] = append(r.runs[commit], run)
}

// SetStatus sets a status of a commit given by its full hash.
func (r *Repo) SetStatus(commit, context, state string) {
	r.server.mu.Lock()
	defer r.server.mu.Unlock()
	others := slices.DeleteFunc(r.statuses[commit], func(s *github.RepoStatus) bool { return s.GetContext() == context })
	r.statuses[commit] = append(others, &github.RepoStatus{Context: &context, State: &state})
}

// tick gives each event a time of its own.
func (r *Repo) tick() *github.Timestamp {
	r.clock = r.clock.Add(time.Minute)
	return &github.Timestamp{Time: r.clock}
}

func user(login string) *github.User { return &github.User{Login: &login} }

// git returns the lines that a command prints, and none if it fails.
func (r *Repo) git(args ...string) []string {
	cmd := exec.Command("git", append([]string{"--git-dir", r.Dir}, args...)...)
	cmd.Env = []string{"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull}
	out, err := cmd.Output()
	if err != nil || len(out) == 0 {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(out), "\n"), "\n")
}

func (r *Repo) base() string { return strings.Join(r.git("symbolic-ref", "--short", "HEAD"), "") }

// heads maps each branch to its commit.
func (r *Repo) heads() map[string]string {
	heads := map[string]string{}
	for _, line := range r.git("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads") {
		name, commit, _ := strings.Cut(line, " ")
		heads[name] = commit
	}
	return heads
}

func (r *Repo) log(revisions string) (commits []*github.RepositoryCommit) {
	for _, line := range r.git("log", "--format=%H%x00%an%x00%cI%x00%s", "--end-of-options", revisions, "--") {
		field := strings.Split(line, "\x00")
		when, _ := time.Parse(time.RFC3339, field[2])
		author := &github.CommitAuthor{Name: &field[1], Date: &github.Timestamp{Time: when}}
		commits = append(commits, &github.RepositoryCommit{
			SHA: &field[0], Commit: &github.Commit{Author: author, Committer: author, Message: &field[3]},
		})
	}
	return commits
}
