package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/google/go-github/v62/github"
)

// mergeRequest always names the commit: without it GitHub merges whatever is there.
type mergeRequest struct {
	SHA     string `json:"sha"`
	Method  string `json:"merge_method,omitempty"`
	Message string `json:"commit_message,omitempty"`
	Action  string `json:"merge_action,omitempty"`
}

var methodRefused = regexp.MustCompile(`(?i)(merges|merge commits|merge method) (are|is) not allowed|` +
	`must not contain merge commits`)

func (g *gitHub) merge(ctx context.Context, pull hostedPull, message string) error {
	repo, err := g.repository(ctx)
	if err != nil {
		return err
	}
	rules, err := g.rulesOf(ctx, pull.Base)
	if err != nil {
		return err
	}
	if rules.has("merge_queue") {
		return g.enqueue(ctx, pull)
	}
	if pull.behind {
		return ErrBehind
	}
	// A token that may not see the repository's settings finds its method by trying.
	for _, method := range rules.mergeMethods(repo) {
		_, err = send[github.PullRequestMergeResult](ctx, g.api, http.MethodPut,
			fmt.Sprintf("%s/pulls/%d/merge", g.path, pull.Number),
			mergeRequest{SHA: pull.Commit, Method: method, Message: message})
		if !hasStatus(err, http.StatusMethodNotAllowed) || !methodRefused.MatchString(err.Error()) {
			return g.whyUnmerged(ctx, pull, err)
		}
	}
	return &RefusedError{Reason: "the repository's settings and its rulesets have no merge method in common; " +
		"allow one in both, and resume"}
}

// whyUnmerged sorts a failed merge by what the caller can do about it.
func (g *gitHub) whyUnmerged(ctx context.Context, pull hostedPull, err error) error {
	answer, answered := errors.AsType[*statusError](err)
	switch {
	case !answered:
		return err
	case strings.Contains(strings.ToLower(answer.message), "head branch is out of date"): // the status is 405 or 409
		return ErrBehind
	case answer.status == http.StatusConflict:
		return ErrHeadMoved
	case answer.status != http.StatusMethodNotAllowed:
		return err
	}
	pull, readErr := g.pull(ctx, pull.Number) // the attempt has made GitHub work out whether the pull request merges
	switch says := strings.ToLower(answer.message); {
	case readErr != nil:
		return readErr
	case strings.Contains(says, "base branch was modified"):
		return ErrBaseMoved
	case strings.Contains(says, "merge queue"): // only an administrator can see a branch protection rule's queue
		return g.enqueue(ctx, pull)
	case pull.behind:
		return ErrBehind
	case strings.Contains(says, "not mergeable") && pull.untried:
		return ErrBaseMoved // GitHub is still trying the merge with a new base
	}
	return unmetRule(answer.message)
}

// queueAnswer is where a request to join the merge queue stands.
type queueAnswer struct {
	Status  string `json:"status"`
	Details struct {
		Message string `json:"message"`
		UUID    string `json:"uuid"`
	} `json:"details"`
}

// enqueue adds the pull request to the merge queue, unless it is there. GitHub does that
// in the background, and gives up if the branch has moved by then.
func (g *gitHub) enqueue(ctx context.Context, pull hostedPull) error {
	path := fmt.Sprintf("%s/pulls/%d/merge-async", g.path, pull.Number)
	answer, err := send[queueAnswer](ctx, g.api, http.MethodPut, path,
		mergeRequest{SHA: pull.Commit, Action: "merge_queue"})
	joined := answer.Status == "pending"
	for pause := 100 * time.Millisecond; err == nil && answer.Status == "pending" && pause < 10*time.Second; pause *= 2 {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
		answer, _, err = get[queueAnswer](ctx, g.api, path+"/"+url.PathEscape(answer.Details.UUID))
	}
	switch {
	case hasStatus(err, http.StatusNotFound):
		return &RefusedError{Reason: fmt.Sprintf("#%d must go through a merge queue, "+
			"which this GitHub does not let the token join; "+
			"add it to the queue by hand, and resume once it has merged", pull.Number)}
	case hasStatus(err, http.StatusConflict): // an earlier request is still being worked on
	case err != nil || answer.Status == "merged":
		return err
	case answer.Status == "failed":
		return unmetRule(answer.Details.Message)
	case answer.Status != "enqueued" && answer.Status != "pending":
		return errors.New("could not read GitHub's answer about the merge queue")
	}
	return &WaitError{Reason: "its turn in the merge queue", Joined: joined}
}
