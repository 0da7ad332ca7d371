package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/google/go-github/v62/github"
)

var skipCI = regexp.MustCompile(`(?i)\[(skip ci|ci skip|no ci|skip actions|actions skip)\]|(skip-checks):`)

// KeepCI disarms the words with which a commit message switches checks off.
func KeepCI(text string) string { return skipCI.ReplaceAllString(text, "($1$2)") }

type gitHubLander struct {
	branches
	*gitHub
	owner string
}

// final makes a refusal of what no retry will change.
func final(doing string, err error) error {
	if e, ok := errors.AsType[*statusError](err); ok && e.status/100 == 4 {
		return &RefusedError{Reason: fmt.Sprintf("could not %s: %v", doing, err)}
	}
	return err
}

func (g gitHubLander) Open(ctx context.Context, c Change) (Pull, error) {
	query := url.Values{"head": {g.owner + ":" + c.Branch}, "state": {"all"}}
	found, err := list[*github.PullRequest](ctx, g.api, g.path+"/pulls?"+query.Encode(), maxItems)
	if err != nil {
		return Pull{}, final("look for the pull request", err)
	}
	for _, pr := range found.Items {
		if pr.GetHead().GetRef() != c.Branch {
			continue
		}
		if c.Replaces != "" { // its evidence is that of the earlier commit
			path := fmt.Sprintf("%s/pulls/%d", g.path, pr.GetNumber())
			if _, err := send[*github.PullRequest](ctx, g.api, http.MethodPatch, path, github.PullRequest{Body: &c.Body}); err != nil {
				return Pull{}, final("update the pull request", err)
			}
		}
		return g.standing(ctx, c, pr)
	}
	repo, _, err := get[github.Repository](ctx, g.api, g.path)
	if err != nil {
		return Pull{}, final("open the pull request", err)
	}
	pr, err := send[*github.PullRequest](ctx, g.api, http.MethodPost, g.path+"/pulls",
		github.NewPullRequest{Title: &c.Title, Body: &c.Body, Head: &c.Branch, Base: repo.DefaultBranch})
	switch {
	case err == nil:
		return g.standing(ctx, c, pr)
	case strings.Contains(err.Error(), "already exists"):
		return Pull{}, err // the next try finds it
	}
	return Pull{}, final("open the pull request", err)
}

func (g gitHubLander) Pull(ctx context.Context, c Change, number int) (Pull, error) {
	pull, _, err := g.look(ctx, c, number)
	return pull, err
}

// look leaves a 404 to a retry, since a new pull request can answer so briefly.
func (g gitHubLander) look(ctx context.Context, c Change, number int) (Pull, *github.PullRequest, error) {
	pr, _, err := get[*github.PullRequest](ctx, g.api, fmt.Sprintf("%s/pulls/%d", g.path, number))
	if err != nil {
		return Pull{}, nil, err
	}
	pull, err := g.standing(ctx, c, pr)
	return pull, pr, err
}

// standing says what a pull request means for c.
func (g gitHubLander) standing(ctx context.Context, c Change, pr *github.PullRequest) (Pull, error) {
	pull := Pull{Number: pr.GetNumber(), URL: pr.GetHTMLURL(), State: Open, Head: pr.GetHead().GetSHA()}
	switch {
	case pull.Number == 0:
		return Pull{}, errors.New("could not read GitHub's answer: it is no pull request")
	case pr.GetMerged() || pr.MergedAt != nil:
		landed, err := g.landed(ctx, c, pr)
		if err != nil {
			return Pull{}, err
		}
		pull.State = Closed
		if landed {
			pull.State, pull.MergedAs = Merged, pr.GetMergeCommitSHA()
		}
	case pr.GetState() == "closed":
		pull.State = Closed
	case pull.Head != c.Commit: // the head of a pull request can lag its branch
		mirror, err := g.mirrors.Fetch(ctx, g.repo)
		if err != nil {
			return Pull{}, err
		}
		pull.Head = mirror.Branches[c.Branch]
	}
	return pull, nil
}

// landed reports whether a merged pull request took c.Commit to the base. A
// person may have replaced its commit, or pointed it at another branch.
func (g gitHubLander) landed(ctx context.Context, c Change, pr *github.PullRequest) (bool, error) {
	repo, _, err := get[github.Repository](ctx, g.api, g.path)
	if err != nil || pr.GetBase().GetRef() != repo.GetDefaultBranch() {
		return false, err
	}
	if pr.GetHead().GetSHA() == c.Commit {
		return true, nil
	}
	commits, err := list[*github.RepositoryCommit](ctx, g.api, fmt.Sprintf("%s/pulls/%d/commits?per_page=100", g.path, pr.GetNumber()), maxItems)
	return slices.ContainsFunc(commits.Items, func(commit *github.RepositoryCommit) bool { return commit.GetSHA() == c.Commit }), err
}
