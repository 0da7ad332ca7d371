// Package forge reads repositories on GitHub and in plain git through one
// interface.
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
)

// Forge is one repository. It serves one goroutine for one piece of work: on
// plain git it shows the repository as it was when opened.
type Forge interface {
	// Log lists the newest commits of a branch or commit, or of the base for "".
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
}

// New returns the forges of a home folder, without any I/O. It calls github
// whenever it needs the settings, so that edits apply at once.
func New(homeDir string, github func() config.GitHub) *Forges {
	f := &Forges{github: github}
	f.Mirrors = fence.NewMirrors(filepath.Join(homeDir, "mirrors"), f.gitToken)
	return f
}

// Open reaches repo: it fetches a plain one, and asks GitHub whether it is there.
func (f *Forges) Open(ctx context.Context, repo config.Repo) (Forge, error) {
	if repo.Forge != "git" {
		site, err := parseSite(f.github())
		if err != nil {
			return nil, err
		}
		origin, err := fence.Origin(ctx, repo.URL)
		if err != nil && repo.Forge == "" {
			return nil, fmt.Errorf("could not open %s: %w", repo.Name, err)
		}
		if owner, name, ok := site.repository(origin); ok {
			return f.openGitHub(ctx, site, owner, name)
		}
		if repo.Forge == "github" {
			if site.Owner == "" {
				return nil, fmt.Errorf("%s has `forge: github` and its url is not on GitHub: set github.owner in config.yml", repo.Name)
			}
			return f.openGitHub(ctx, site, site.Owner, repo.Name)
		}
	}
	mirror, err := f.Mirrors.Fetch(ctx, repo)
	if err != nil {
		return nil, err
	}
	return openPlain(repo, mirror)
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
