package githubtest

import (
	"fmt"
	"path/filepath"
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
	threads  []*thread          // by number, from 1
	checks   map[string][]Check // by commit
	defaults []Check
	methods  []string // of merging
	rules    Rules
	lastID   int64
}

// thread is an issue, or with a branch a pull request.
type thread struct {
	issue  github.Issue
	branch string
	pullState
	timeline []*github.Timeline
	comments []*github.IssueComment
	reviews  []*github.PullRequestReview
	remarks  []*github.PullRequestComment
}

// AddRepo adds a repository that starts as a copy of the one at source.
func (s *Server) AddRepo(name, source string) *Repo {
	s.t.Helper()
	r := &Repo{
		Dir: filepath.Join(s.t.TempDir(), name+".git"), server: s, name: name,
		clock:   time.Now().UTC().Truncate(time.Second),
		checks:  map[string][]Check{},
		methods: []string{"merge", "squash", "rebase"},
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
	return r.newThread(branch, title, body).issue.GetNumber()
}

func (r *Repo) newThread(branch, title, body string) *thread {
	number := len(r.threads) + 1
	t := &thread{branch: branch, issue: github.Issue{
		Number: &number, Title: &title, Body: &body, State: new("open"), User: user("author"), UpdatedAt: r.tick(),
		HTMLURL: new(fmt.Sprintf("https://github.example/%s/%s/issues/%d", Owner, r.name, number)),
	}}
	if branch != "" {
		t.issue.PullRequestLinks = &github.PullRequestLinks{}
		t.issue.HTMLURL = new(strings.Replace(t.issue.GetHTMLURL(), "/issues/", "/pull/", 1))
		t.base = r.base()
		r.follow(t)
	}
	r.threads = append(r.threads, t)
	return t
}

func (r *Repo) nextID() int64 {
	r.lastID++
	return r.lastID
}

// tick gives each event a time of its own.
func (r *Repo) tick() *github.Timestamp {
	r.clock = r.clock.Add(time.Minute)
	return &github.Timestamp{Time: r.clock}
}

func user(login string) *github.User { return &github.User{Login: &login} }
