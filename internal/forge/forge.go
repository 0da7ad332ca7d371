// Package forge reads repositories, and lands work in them, on GitHub, on Gitea and in
// plain git alike.
//
// An empty result means that there is nothing: whatever could not be read is an
// error. Results are bounded, and say so when they are cut. Checks belong to a
// commit, never to a branch. A token goes to its own forge and to no other host.
//
// What GitHub and Gitea have in common is written once, in the files named hosted, on
// top of the interface host. Their own files only speak their APIs.
package forge

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/home"
)

// Forge is one repository. It serves one goroutine for one piece of work: what it
// reads from the hub's mirror shows the repository as it was when opened.
type Forge interface {
	code
	// PullRequests lists the open pull requests, newest first. On plain git they are the branches that are not merged
	// into the base.
	PullRequests(ctx context.Context) (List[PullRequest], error)
	// PullRequest takes a number or, on plain git, a branch.
	PullRequest(ctx context.Context, id string) (PullRequestDetail, error)
	// Issues lists the open issues, newest first, or returns ErrNoTracker.
	Issues(ctx context.Context) (List[Issue], error)
	// Issue returns an issue with its comments, or ErrNoTracker.
	Issue(ctx context.Context, number int) (IssueDetail, error)
	// Checks returns every check on one commit. ref names a commit, a branch or a pull request, and "" means the base.
	Checks(ctx context.Context, ref string) (Checks, error)
}

// code is the part of a Forge that git alone can answer.
type code interface {
	// Log lists the newest commits of a branch, tag or commit, or of the base for "".
	Log(ctx context.Context, ref string) (List[Commit], error)
	// Branches lists the branches by name.
	Branches(ctx context.Context) (List[Branch], error)
	// Folders names the folders directly in dir on the base.
	Folders(ctx context.Context, dir string) (List[string], error)
}

// ErrNoTracker is the error for a question about issues in a repository that has no issue tracker.
var ErrNoTracker = errors.New("plain git has no issue tracker, so there are no issues to be had")

// Forges opens repositories. It is safe for concurrent use.
type Forges struct {
	Mirrors *fence.Mirrors

	config func() *config.Config
	tokens tokens
	budget budget
	work   string // where checkouts for CI go
}

// New returns the forges of a home folder, without any I/O. It calls cfg
// whenever it needs the settings, so that edits apply at once.
func New(homeDir string, cfg func() *config.Config) *Forges {
	f := &Forges{config: cfg, work: filepath.Join(homeDir, home.WorkDir)}
	f.Mirrors = fence.NewMirrors(filepath.Join(homeDir, home.MirrorsDir), f.gitToken)
	return f
}

// Open returns the Forge of repo. It first makes sure that the forge shows the repository, so that a later 404 is
// about the thing that was asked for.
func (f *Forges) Open(ctx context.Context, repo config.Repo) (Forge, error) {
	h, err := f.host(ctx, repo)
	if err != nil {
		return nil, err
	}
	if h == nil {
		return f.fetchPlain(ctx, repo)
	}
	if _, err := h.defaultBranch(ctx); err != nil {
		return nil, err
	}
	if g, ok := h.(*gitHub); ok { // a repository on GitHub need not be listed, so it may have no mirror
		return hosted{g, h}, nil
	}
	git, err := f.fetchPlain(ctx, repo)
	return hosted{git, h}, err
}

// fetchPlain reads repo from its newly fetched mirror.
func (f *Forges) fetchPlain(ctx context.Context, repo config.Repo) (*plain, error) {
	repo, err := f.Upstream(ctx, repo)
	if err != nil {
		return nil, err
	}
	mirror, err := f.Mirrors.Fetch(ctx, repo)
	if err != nil {
		return nil, err
	}
	return openPlain(repo, mirror)
}

// Upstream returns the repository that work on repo starts from and is pushed to. If repo is a person's clone of a
// repository on a forge, Upstream returns the repository on the forge, under a mirror name of its own.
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
	h, err := f.host(ctx, repo)
	if err != nil {
		return nil, err
	}
	remote := branches{mirrors: f.Mirrors, repo: repo, ci: ci, work: f.work}
	if h != nil {
		return hostedLander{remote, h}, nil
	}
	remote.mergedBy = repo.Commits.Or(f.config().Commits)
	return plainLander{remote}, nil
}

// Author returns the author of the hub's commits in repo. The zero value means Ratatoskr's own name, unsigned.
func (f *Forges) Author(ctx context.Context, repo config.Repo) (config.Commits, error) {
	by := repo.Commits.Or(f.config().Commits)
	h, err := f.host(ctx, repo)
	if err != nil || h == nil || by.Name != "" && by.Email != "" {
		return by, err
	}
	account, err := h.account(ctx)
	if isRefusal(err) { // an app's token has no account, and a narrow token may not read its account
		return by, nil
	}
	return by.Or(account), err
}
