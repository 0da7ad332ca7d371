// Package forge reads repositories, and lands work in them, on GitHub and in
// plain git alike.
//
// An empty result means that there is nothing: whatever could not be read is an
// error. Results are bounded, and say so when they are cut. Checks belong to a
// commit, never to a branch. The GitHub token goes to the configured GitHub and
// to no other host.
package forge

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/home"
)

// Forge is one repository. It serves one goroutine for one piece of work: on
// plain git it shows the repository as it was when opened.
type Forge interface {
	// Log lists the newest commits of a branch, tag or commit, or of the base for "".
	Log(ctx context.Context, ref string) (List[Commit], error)
	// Branches lists the branches by name.
	Branches(ctx context.Context) (List[Branch], error)
	// Folders names the folders directly in dir on the base.
	Folders(ctx context.Context, dir string) (List[string], error)
	// PullRequests lists the open ones, newest first. On plain git they are the
	// branches that are not merged into the base.
	PullRequests(ctx context.Context) (List[PullRequest], error)
	// PullRequest takes a number on GitHub, and a branch on plain git.
	PullRequest(ctx context.Context, id string) (PullRequestDetail, error)
	// Issues lists the open ones, newest first, or returns ErrNoTracker.
	Issues(ctx context.Context) (List[Issue], error)
	// Issue returns one with its comments, or ErrNoTracker.
	Issue(ctx context.Context, number int) (IssueDetail, error)
	// Checks returns every check on one commit: the one named, the newest of a
	// branch or of a pull request, or that of the base for "".
	Checks(ctx context.Context, ref string) (Checks, error)
}

// ErrNoTracker is what a forge that has no issues at all says about them.
var ErrNoTracker = errors.New("plain git has no issue tracker, so there are no issues to be had")

// Forges opens repositories. It is safe for concurrent use.
type Forges struct {
	Mirrors *fence.Mirrors

	github func() config.GitHub
	tokens tokens
	budget budget
	work   string // where checkouts for CI go
}

// New returns the forges of a home folder, without any I/O. It calls github
// whenever it needs the settings, so that edits apply at once.
func New(homeDir string, github func() config.GitHub) *Forges {
	f := &Forges{github: github, work: filepath.Join(homeDir, home.WorkDir)}
	f.Mirrors = fence.NewMirrors(filepath.Join(homeDir, home.MirrorsDir), f.gitToken)
	return f
}

// Open reaches repo: it fetches a plain one, and asks GitHub whether it is there.
func (f *Forges) Open(ctx context.Context, repo config.Repo) (Forge, error) {
	at, err := f.locate(ctx, repo)
	if err != nil {
		return nil, err
	}
	if at.onGitHub() {
		return f.openGitHub(ctx, at)
	}
	mirror, err := f.Mirrors.Fetch(ctx, repo)
	if err != nil {
		return nil, err
	}
	git, err := openPlain(repo, mirror)
	if err != nil {
		return nil, err
	}
	return git, nil
}

// Upstream returns the repository from which work on repo is cut, and to which it
// is pushed. For a person's clone of one on GitHub that is GitHub's, under a
// mirror name of its own.
func (f *Forges) Upstream(ctx context.Context, repo config.Repo) (config.Repo, error) {
	at, err := f.locate(ctx, repo)
	if err == nil && at.origin != "" && at.origin != repo.URL {
		repo.Name, repo.URL = repo.Name+".origin", at.origin
	}
	return repo, err
}

// Lander returns the way to land work in an Upstream repository. It makes no
// request.
func (f *Forges) Lander(ctx context.Context, repo config.Repo, ci CI) (Lander, error) {
	at, err := f.locate(ctx, repo)
	if err != nil {
		return nil, err
	}
	remote := branches{f.Mirrors, repo, ci, f.work}
	if !at.onGitHub() {
		return plainLander{remote}, nil
	}
	g, err := f.gitHub(ctx, at)
	return gitHubLander{remote, g, at.owner}, err
}

// location is a repository's place on GitHub, if it has one.
type location struct {
	site
	owner, name string
	origin      string // the URL on GitHub that says so, if one does
}

func (l location) onGitHub() bool { return l.name != "" }

func (f *Forges) locate(ctx context.Context, repo config.Repo) (location, error) {
	if repo.Forge == "git" {
		return location{}, nil
	}
	site, err := parseSite(f.github())
	if err != nil {
		return location{}, err
	}
	origin, err := fence.Origin(ctx, repo.URL)
	if err != nil && repo.Forge == "" {
		return location{}, fmt.Errorf("could not open %s: %w", repo.Name, err)
	}
	if owner, name, ok := site.repository(origin); ok {
		return location{site, owner, name, origin}, nil
	}
	if repo.Forge != "github" {
		return location{}, nil
	}
	if site.Owner == "" {
		return location{}, fmt.Errorf("%s has `forge: github` and its url is not on GitHub: set github.owner in config.yml", repo.Name)
	}
	return location{site: site, owner: site.Owner, name: repo.Name}, nil
}

// repository returns the owner and name in a URL on GitHub. A repository with
// no url of its own is at github.com whichever API is configured, so that host
// always counts.
func (s site) repository(gitURL string) (owner, name string, ok bool) {
	u, ok := fence.ParseURL(gitURL)
	if !ok {
		return "", "", false
	}
	host := strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(u.Hostname()), "www."), "ssh.")
	if host != "github.com" && host != s.web.Hostname() {
		return "", "", false
	}
	owner, name, ok = strings.Cut(strings.TrimSuffix(strings.Trim(u.Path, "/"), ".git"), "/")
	return owner, name, ok
}
