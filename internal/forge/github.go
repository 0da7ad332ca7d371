package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/google/go-github/v62/github"

	"github.com/ratatoskr/ratatoskr/config"
)

// maxFolderEntries is where GitHub stops listing a folder, without a word.
const maxFolderEntries = 1000

// gitHub is a repository on GitHub.
type gitHub struct {
	api   api
	owner string
	path  string // repos/<owner>/<name>
}

func (g *gitHub) repository(ctx context.Context) (*github.Repository, error) {
	repo, _, err := get[github.Repository](ctx, g.api, g.path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", strings.TrimPrefix(g.path, "repos/"), err)
	}
	return &repo, nil
}

func (g *gitHub) defaultBranch(ctx context.Context) (string, error) {
	repo, err := g.repository(ctx)
	return repo.GetDefaultBranch(), err
}

func (g *gitHub) resolve(ctx context.Context, ref string) (string, error) {
	log, err := g.log(ctx, ref, 1)
	if err != nil || len(log.Items) == 0 {
		return "", err
	}
	return log.Items[0].SHA, nil
}

// account gives GitHub's no-reply address for the account, since GitHub refuses a push that shows a private address.
func (g *gitHub) account(ctx context.Context) (config.Commits, error) {
	user, _, err := get[github.User](ctx, g.api, "user")
	if err != nil {
		return config.Commits{}, err
	}
	if user.GetLogin() == "" {
		return config.Commits{}, errors.New("could not read GitHub's answer: it is no account")
	}
	domain := strings.TrimPrefix(g.api.client.BaseURL.Hostname(), "api.")
	return config.Commits{
		Name:  cmp.Or(user.GetName(), user.GetLogin()),
		Email: fmt.Sprintf("%d+%s@users.noreply.%s", user.GetID(), user.GetLogin(), domain),
	}, nil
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
	base, err := g.defaultBranch(ctx)
	if err != nil {
		return List[Branch]{}, err
	}
	branches, err := list[*github.Branch](ctx, g.api, g.path+"/branches?per_page=100", maxItems)
	return convert(branches, func(b *github.Branch) Branch {
		return Branch{Name: b.GetName(), Commit: b.GetCommit().GetSHA(), Base: b.GetName() == base}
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
