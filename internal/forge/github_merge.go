package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/google/go-github/v62/github"
)

// mergeRequest always names the commit: without it GitHub merges whatever is there.
type mergeRequest struct {
	SHA    string `json:"sha"`
	Method string `json:"merge_method"`
	// Message is that of the commit, less its subject, so that a squash keeps its trailers.
	Message string `json:"commit_message,omitempty"`
}

// Merge looks before it asks, since an earlier reply may have been lost.
func (g gitHubLander) Merge(ctx context.Context, c Change, number int, v Verdict) (string, error) {
	repo, _, err := get[github.Repository](ctx, g.api, g.path)
	if err != nil {
		return "", err
	}
	pull, pr, err := g.look(ctx, c, number)
	switch base := pr.GetBase().GetRef(); {
	case err != nil || pull.State == Merged:
		return pull.MergedAs, err
	case pull.Head != c.Commit:
		return "", ErrHeadMoved
	case base != repo.GetDefaultBranch():
		return "", &RefusedError{Reason: fmt.Sprintf("#%d now goes into %s; point it at %s again and resume, or merge it by hand", number, base, repo.GetDefaultBranch())}
	case pull.State == Closed:
		return "", &RefusedError{Reason: fmt.Sprintf("#%d is closed; reopen it, and resume", number)}
	case pr.GetHead().GetSHA() != c.Commit:
		return "", fmt.Errorf("#%d does not show the pushed commit yet", number)
	}
	mirror, err := g.fetch(ctx, c)
	if err != nil {
		return "", err
	}
	if mirror.Head() != v.Base {
		return "", ErrBaseMoved
	}
	body, err := g.mirrors.Body(ctx, g.repo, c.Commit)
	if err != nil {
		return "", err
	}

	result, err := send[github.PullRequestMergeResult](ctx, g.api, http.MethodPut,
		fmt.Sprintf("%s/pulls/%d/merge", g.path, number), mergeRequest{c.Commit, mergeMethod(&repo), body})
	if err == nil && result.GetMerged() {
		return result.GetSHA(), nil
	}
	if err == nil {
		err = errors.New("GitHub did not confirm the merge")
	}
	// The reply may have been lost, or someone else was quicker.
	pull, pr, readErr := g.look(ctx, c, number)
	if readErr != nil || pull.State == Merged {
		return pull.MergedAs, readErr
	}
	return "", whyUnmerged(pr, err)
}

// mergeMethod prefers a squash: a change is one commit, and that suits a linear
// history too. A token that may not see the settings gets none of them.
func mergeMethod(repo *github.Repository) string {
	switch {
	case repo.AllowSquashMerge == nil || repo.GetAllowSquashMerge():
		return "squash"
	case repo.GetAllowMergeCommit():
		return "merge"
	}
	return "rebase"
}

// whyUnmerged sorts a failed merge by what the caller can do about it.
func whyUnmerged(pr *github.PullRequest, err error) error {
	says := strings.ToLower(err.Error())
	switch {
	case hasStatus(err, http.StatusConflict):
		return ErrHeadMoved
	case !hasStatus(err, http.StatusMethodNotAllowed):
		return final("merge", err)
	case strings.Contains(says, "base branch was modified"):
		return ErrBaseMoved
	case strings.Contains(says, "not mergeable") && pr.Mergeable == nil:
		return ErrBaseMoved // GitHub is still trying the merge with a new base
	case strings.Contains(says, "merge queue"):
		return &RefusedError{Reason: fmt.Sprintf("#%d must go through a merge queue, which the hub cannot use; add it to the queue by hand", pr.GetNumber())}
	}
	return &RefusedError{Reason: fmt.Sprintf("#%d cannot be merged: %v; resolve the conflict or meet the rule there, and then merge it by hand or resume", pr.GetNumber(), err)}
}
