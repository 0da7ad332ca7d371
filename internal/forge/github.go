package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/google/go-github/v62/github"

	"github.com/ratatoskr/ratatoskr/internal/fence"
)

// maxFolderEntries is where GitHub stops listing a folder, without a word.
const maxFolderEntries = 1000

// gitHub is a repository on GitHub.
type gitHub struct {
	api  api
	path string // repos/<owner>/<name>
	base string
}

func (f *Forges) gitHub(ctx context.Context, at location) (*gitHub, error) {
	if err := errors.Join(fence.CheckName(at.owner), fence.CheckName(at.name)); err != nil {
		return nil, err
	}
	token, err := f.tokens.get(ctx, at.site)
	return &gitHub{api: newAPI(at.site, token, &f.budget), path: "repos/" + at.owner + "/" + at.name}, err
}

// openGitHub makes sure that the repository can be seen, so that a later 404
// is about the thing that was asked for.
func (f *Forges) openGitHub(ctx context.Context, at location) (Forge, error) {
	g, err := f.gitHub(ctx, at)
	if err != nil {
		return nil, err
	}
	repo, _, err := get[github.Repository](ctx, g.api, g.path)
	if err != nil {
		return nil, fmt.Errorf("%s/%s: %w", at.owner, at.name, err)
	}
	g.base = repo.GetDefaultBranch()
	return g, nil
}

func (g *gitHub) Log(ctx context.Context, ref string) (List[Commit], error) {
	return g.log(ctx, ref, maxCommits)
}

// log names ref in the query: in the path, a branch with a slash could spell
// another endpoint.
func (g *gitHub) log(ctx context.Context, ref string, n int) (List[Commit], error) {
	path := fmt.Sprintf("%s/commits?per_page=%d", g.path, n)
	if ref != "" {
		path += "&sha=" + url.QueryEscape(ref)
	}
	commits, err := list[*github.RepositoryCommit](ctx, g.api, path, n)
	empty := hasStatus(err, http.StatusConflict)
	switch {
	case ref == "" && empty:
		return convert(commits, commitFromGitHub), nil
	case ref != "" && (empty || hasStatus(err, http.StatusNotFound)):
		return List[Commit]{}, unknownRef(ref)
	}
	return convert(commits, commitFromGitHub), err
}

func unknownRef(ref string) error {
	return fmt.Errorf("there is no branch or commit %q: `branches` lists the branches, and `tags` the tags", ref)
}

func commitFromGitHub(c *github.RepositoryCommit) Commit {
	return Commit{
		SHA:     c.GetSHA(),
		Author:  c.GetCommit().GetAuthor().GetName(),
		Time:    c.GetCommit().GetCommitter().GetDate().UTC(),
		Subject: subject(c.GetCommit().GetMessage()),
	}
}

func (g *gitHub) Branches(ctx context.Context) (List[Branch], error) {
	branches, err := list[*github.Branch](ctx, g.api, g.path+"/branches?per_page=100", maxItems)
	return convert(branches, func(b *github.Branch) Branch {
		return Branch{Name: b.GetName(), Commit: b.GetCommit().GetSHA(), Base: b.GetName() == g.base}
	}), err
}

func (g *gitHub) Folders(ctx context.Context, dir string) (List[string], error) {
	path := g.path + "/contents/" + (&url.URL{Path: dir}).EscapedPath()
	entries, _, err := get[[]*github.RepositoryContent](ctx, g.api, path)
	if err != nil && !hasStatus(err, http.StatusNotFound) {
		return List[string]{}, err
	}
	var names []string
	for _, entry := range entries {
		if entry.GetType() == "dir" {
			names = append(names, entry.GetName())
		}
	}
	folders := firstOf(names, maxItems)
	folders.Cut = folders.Cut || len(entries) >= maxFolderEntries
	return folders, nil
}
