package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	sdk "code.gitea.io/sdk/gitea"
)

func (g *gitea) pulls(ctx context.Context) (List[PullRequest], error) {
	pulls, err := pages(maxItems, func(page sdk.ListOptions) ([]*sdk.PullRequest, *sdk.Response, error) {
		return g.client(ctx).ListRepoPullRequests(g.owner, g.name,
			sdk.ListPullRequestsOptions{ListOptions: page, State: sdk.StateOpen})
	})
	if hasStatus(err, http.StatusNotFound) { // Gitea answers 404 for an empty repository
		if repo, repoErr := g.repository(ctx); repoErr == nil && repo.Empty {
			err = nil
		}
	}
	return convert(pulls, func(p *sdk.PullRequest) PullRequest { return pullFromGitea(p).PullRequest }), err
}

func (g *gitea) pull(ctx context.Context, number int) (hostedPull, error) {
	pull, err := answered(g.client(ctx).GetPullRequest(g.owner, g.name, int64(number)))
	return pullFromGitea(pull), err
}

func (g *gitea) findPull(ctx context.Context, base, branch string) (hostedPull, error) {
	pull, err := answered(g.client(ctx).GetPullRequestByBaseHead(g.owner, g.name, base, branch))
	if hasStatus(err, http.StatusNotFound) {
		return hostedPull{}, nil
	}
	return pullFromGitea(pull), err
}

func (g *gitea) createPull(ctx context.Context, base string, c Change) (hostedPull, error) {
	pull, err := answered(g.client(ctx).CreatePullRequest(g.owner, g.name,
		sdk.CreatePullRequestOption{Head: c.Branch, Base: base, Title: c.Title, Body: c.Body}))
	return pullFromGitea(pull), err
}

func (g *gitea) describePull(ctx context.Context, number int, body string) error {
	_, err := answered(g.client(ctx).EditPullRequest(g.owner, g.name, int64(number),
		sdk.EditPullRequestOption{Body: &body}))
	return err
}

// pullCommits reads all the commits before it applies limit, since Gitea lists the newest first.
func (g *gitea) pullCommits(ctx context.Context, number, limit int) (List[Commit], error) {
	all, err := pages(math.MaxInt, func(page sdk.ListOptions) ([]*sdk.Commit, *sdk.Response, error) {
		return g.client(ctx).ListPullRequestCommits(g.owner, g.name, int64(number),
			sdk.ListPullRequestCommitsOptions{ListOptions: page})
	})
	slices.Reverse(all.Items)
	commits := convert(firstOf(all.Items, limit), func(c *sdk.Commit) Commit {
		meta, own := cmp.Or(c.CommitMeta, &sdk.CommitMeta{}), cmp.Or(c.RepoCommit, &sdk.RepoCommit{})
		author := cmp.Or(own.Author, &sdk.CommitUser{}).Name
		return Commit{SHA: meta.SHA, Author: author, Time: meta.Created.UTC(), Subject: subject(own.Message)}
	})
	commits.Cut = commits.Cut || all.Cut
	return commits, err
}

func (g *gitea) pullDiff(ctx context.Context, number int) (Diff, error) {
	text, err := answered(g.client(ctx).GetPullRequestDiff(g.owner, g.name, int64(number), sdk.PullRequestDiffOptions{}))
	if errors.As(err, new(*http.MaxBytesError)) {
		return Diff{Cut: true}, nil
	}
	return boundedDiff(string(text)), err
}

func pullFromGitea(p *sdk.PullRequest) hostedPull {
	if p == nil || p.Head == nil || p.Base == nil {
		return hostedPull{}
	}
	state := string(p.State)
	if p.HasMerged {
		state = "merged"
	} else if p.State == sdk.StateOpen && p.Draft {
		state = "draft"
	}
	updated := *cmp.Or(p.Updated, &time.Time{})
	return hostedPull{
		PullRequest: PullRequest{
			Issue: Issue{
				Number: int(p.Index), Title: p.Title, Author: login(p.Poster), State: state,
				Labels: giteaLabels(p.Labels), Updated: updated.UTC(), URL: p.HTMLURL,
			},
			Branch: p.Head.Ref, Commit: p.Head.Sha, Base: p.Base.Ref,
		},
		body: p.Body, mergedAs: *cmp.Or(p.MergedCommitID, new("")),
	}
}

// mergeStyle is the first style that the repository allows, or "". A squash comes first, as on GitHub.
func mergeStyle(repo *sdk.Repository) sdk.MergeStyle {
	switch {
	case repo.AllowSquash:
		return sdk.MergeStyleSquash
	case repo.AllowMerge:
		return sdk.MergeStyleMerge
	case repo.AllowRebase:
		return sdk.MergeStyleRebase
	case repo.AllowRebaseMerge:
		return sdk.MergeStyleRebaseMerge
	case repo.AllowFastForwardOnlyMerge:
		return sdk.MergeStyleFastForwardOnly
	}
	return ""
}

func (g *gitea) merge(ctx context.Context, pull hostedPull, message string) error {
	repo, err := g.repository(ctx)
	if err != nil {
		return err
	}
	style := mergeStyle(repo)
	if style == "" {
		return &RefusedError{Reason: "the repository allows no merge style; allow one in its settings, and resume"}
	}
	if style == sdk.MergeStyleFastForwardOnly && pull.diverged {
		return ErrBehind
	}
	_, err = answered(g.client(ctx).MergePullRequest(g.owner, g.name, int64(pull.Number),
		sdk.MergePullRequestOption{Style: style, HeadCommitId: pull.Commit, Message: message}))
	answer, refused := errors.AsType[*statusError](err)
	if !refused {
		return err
	}
	switch says := strings.ToLower(answer.message); {
	case strings.Contains(says, "head out of date"):
		return ErrHeadMoved
	case strings.Contains(says, "behind the base"):
		return ErrBehind
	case strings.Contains(says, "out of date"):
		return ErrBaseMoved
	case strings.Contains(says, "try again later"):
		return fmt.Errorf("the forge has yet to work out whether #%d merges", pull.Number)
	case answer.status == http.StatusMethodNotAllowed &&
		(!strings.Contains(says, "not allowed") || strings.Contains(says, "[reason:")): // Forgejo adds "[reason:" for a rule
		return unmetRule(answer.message)
	}
	return err
}
