package forge

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/google/go-github/v62/github"
)

func (g *gitHub) pulls(ctx context.Context) (List[PullRequest], error) {
	pulls, err := list[*github.PullRequest](ctx, g.api, g.path+"/pulls?state=open&per_page=100", maxItems)
	return convert(pulls, func(p *github.PullRequest) PullRequest { return pullFromGitHub(p).PullRequest }), err
}

func (g *gitHub) pull(ctx context.Context, number int) (hostedPull, error) {
	pull, _, err := get[github.PullRequest](ctx, g.api, fmt.Sprintf("%s/pulls/%d", g.path, number))
	return pullFromGitHub(&pull), err
}

func (g *gitHub) findPull(ctx context.Context, _, branch string) (hostedPull, error) {
	query := url.Values{"head": {g.owner + ":" + branch}, "state": {"all"}}
	found, err := list[*github.PullRequest](ctx, g.api, g.path+"/pulls?"+query.Encode(), maxItems)
	for _, pull := range found.Items {
		if pull.GetHead().GetRef() == branch {
			return pullFromGitHub(pull), nil
		}
	}
	return hostedPull{}, err
}

func (g *gitHub) createPull(ctx context.Context, base string, c Change) (hostedPull, error) {
	pull, err := send[github.PullRequest](ctx, g.api, http.MethodPost, g.path+"/pulls",
		github.NewPullRequest{Title: &c.Title, Body: &c.Body, Head: &c.Branch, Base: &base})
	return pullFromGitHub(&pull), err
}

func (g *gitHub) describePull(ctx context.Context, number int, body string) error {
	return g.write(ctx, http.MethodPatch, fmt.Sprint("/pulls/", number), body)
}

func (g *gitHub) pullCommits(ctx context.Context, number, limit int) (List[Commit], error) {
	path := fmt.Sprintf("%s/pulls/%d/commits?per_page=100", g.path, number)
	commits, err := list[*github.RepositoryCommit](ctx, g.api, path, limit)
	return convert(commits, commitFromGitHub), err
}

func (g *gitHub) pullDiff(ctx context.Context, number int) (Diff, error) {
	resp, err := g.api.open(ctx, fmt.Sprintf("%s/pulls/%d", g.path, number), "application/vnd.github.diff")
	if hasStatus(err, http.StatusNotAcceptable) { // too large for GitHub to give any of it
		return Diff{Cut: true}, nil
	}
	if err != nil {
		return Diff{}, err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(io.LimitReader(resp.Body, maxDiffBytes+1))
	return boundedDiff(string(text)), err
}

func pullFromGitHub(p *github.PullRequest) hostedPull {
	state := p.GetState()
	if p.GetMerged() || p.MergedAt != nil {
		state = "merged"
	} else if state == "open" && p.GetDraft() {
		state = "draft"
	}
	return hostedPull{
		PullRequest: PullRequest{
			Issue: Issue{
				Number: p.GetNumber(), Title: p.GetTitle(), Author: p.GetUser().GetLogin(), State: state,
				Labels: labelNames(p.Labels), Updated: p.GetUpdatedAt().UTC(), URL: p.GetHTMLURL(),
			},
			Branch: p.GetHead().GetRef(), Commit: p.GetHead().GetSHA(), Base: p.GetBase().GetRef(),
		},
		body: p.GetBody(), mergedAs: p.GetMergeCommitSHA(),
		version: fmt.Sprint(p.GetUpdatedAt().Unix(), " ", p.GetMergeableState()),
		untried: p.Mergeable == nil, behind: p.GetMergeableState() == "behind",
	}
}
