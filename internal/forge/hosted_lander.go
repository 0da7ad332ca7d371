package forge

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var skipCI = regexp.MustCompile(`(?i)\[(skip ci|ci skip|no ci|skip actions|actions skip)\]|(skip-checks):`)

// KeepCI disarms the words with which a commit message switches checks off.
func KeepCI(text string) string { return skipCI.ReplaceAllString(text, "($1$2)") }

// hostedLander lands work through a pull request on GitHub or Gitea.
type hostedLander struct {
	branches
	host host
}

func (h hostedLander) Open(ctx context.Context, c Change) (Pull, error) {
	base, err := h.host.defaultBranch(ctx)
	if err != nil {
		return Pull{}, final("open the pull request", err)
	}
	pr, err := h.host.findPull(ctx, base, c.Branch)
	if err != nil {
		return Pull{}, final("look for the pull request", err)
	}
	switch {
	case pr.Number == 0:
		pr, err = h.host.createPull(ctx, base, c)
		if err != nil && !strings.Contains(err.Error(), "already exists") { // if it already exists, the next try finds it
			err = final("open the pull request", err)
		}
	case c.Replaces != "": // the body still describes the earlier commit
		err = final("update the pull request", h.host.describePull(ctx, pr.Number, c.Body))
	}
	if err != nil {
		return Pull{}, err
	}
	return h.standing(ctx, c, pr)
}

func (h hostedLander) Pull(ctx context.Context, c Change, number int) (Pull, error) {
	pull, _, err := h.look(ctx, c, number)
	return pull, err
}

// look reads a pull request. It leaves a 404 to be retried, since a new pull request can briefly answer with 404.
func (h hostedLander) look(ctx context.Context, c Change, number int) (Pull, hostedPull, error) {
	pr, err := h.host.pull(ctx, number)
	if err != nil {
		return Pull{}, pr, err
	}
	pull, err := h.standing(ctx, c, pr)
	return pull, pr, err
}

// standing says what a pull request means for c.
func (h hostedLander) standing(ctx context.Context, c Change, pr hostedPull) (Pull, error) {
	pull := Pull{Number: pr.Number, URL: pr.URL, State: Open, Head: pr.Commit, Version: pr.version}
	switch {
	case pull.Number == 0:
		return Pull{}, errors.New("could not read the forge's answer: it is no pull request")
	case pr.State == "merged":
		landed, err := h.landed(ctx, c, pr)
		if err != nil {
			return Pull{}, err
		}
		pull.State = Closed
		if landed {
			pull.State, pull.MergedAs = Merged, pr.mergedAs
		}
	case pr.State == "closed":
		pull.State = Closed
	case pull.Head != c.Commit: // the head of a pull request can lag its branch
		mirror, err := h.mirrors.Fetch(ctx, h.repo)
		if err != nil {
			return Pull{}, err
		}
		pull.Head = mirror.Branches[c.Branch]
	}
	return pull, nil
}

// landed reports whether a merged pull request took c.Commit to the base. A
// person may have replaced its commit, or pointed it at another branch.
func (h hostedLander) landed(ctx context.Context, c Change, pr hostedPull) (bool, error) {
	base, err := h.host.defaultBranch(ctx)
	if err != nil || pr.Base != base {
		return false, err
	}
	if pr.Commit == c.Commit {
		return true, nil
	}
	commits, err := h.host.pullCommits(ctx, pr.Number, maxItems)
	return slices.ContainsFunc(commits.Items, func(commit Commit) bool { return commit.SHA == c.Commit }), err
}

// Merge looks before it asks, since an earlier reply may have been lost.
func (h hostedLander) Merge(ctx context.Context, c Change, number int, v Verdict) (string, error) {
	base, err := h.host.defaultBranch(ctx)
	if err != nil {
		return "", err
	}
	pull, pr, err := h.look(ctx, c, number)
	switch {
	case err != nil || pull.State == Merged:
		return pull.MergedAs, err
	case pull.Head != c.Commit:
		return "", ErrHeadMoved
	case pr.Base != base:
		return "", &RefusedError{Reason: fmt.Sprintf(
			"#%d now goes into %s; point it at %s again and resume, or merge it by hand", number, pr.Base, base)}
	case pull.State == Closed:
		return "", &RefusedError{Reason: fmt.Sprintf("#%d is closed; reopen it, and resume", number)}
	case pr.Commit != c.Commit:
		return "", fmt.Errorf("#%d does not show the pushed commit yet", number)
	case pr.State == "draft":
		return "", &WaitError{Reason: "someone to mark the pull request as ready, since it is a draft"}
	}
	mirror, err := h.fetch(ctx, c)
	if err != nil {
		return "", err
	}
	if mirror.Head() != v.Base {
		return "", ErrBaseMoved
	}
	message, err := h.mirrors.Body(ctx, h.repo, c.Commit) // so that a squash keeps its trailers
	if err != nil {
		return "", err
	}

	pr.diverged = v.Tested != c.Commit
	mergeErr := h.host.merge(ctx, pr, message)
	// The pull request is read again whatever the reply was: the reply may have been lost, or someone else may have
	// merged first.
	pull, _, err = h.look(ctx, c, number)
	switch {
	case err != nil || pull.State == Merged:
		return pull.MergedAs, err
	case mergeErr == nil:
		return "", fmt.Errorf("the forge does not show #%d as merged yet", number)
	}
	return "", final("merge", mergeErr)
}

// unmetRule is the error for a forge that will not merge yet, in its own words.
func unmetRule(message string) error {
	return &WaitError{Reason: fmt.Sprintf("a rule of the forge to be met (%s)", strings.TrimSuffix(message, "."))}
}
