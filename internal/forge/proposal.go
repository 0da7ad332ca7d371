package forge

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
)

// Proposal is anyone's pull request, fetched into the hub's mirror.
type Proposal struct {
	PullRequest        // its Commit is the one that was fetched
	Body        string // as its author wrote it
	Fork        string // the commit at which it branches off its base
	Squashed    string // one commit on Fork with its whole change
}

// Proposal fetches a pull request of an Upstream repository, by its number or, on plain git, by its
// branch in any letter case. It writes nothing to the forge.
func (f *Forges) Proposal(ctx context.Context, repo config.Repo, id string) (p Proposal, err error) {
	h, err := f.host(ctx, repo)
	if err != nil {
		return p, err
	}
	var ref string
	if h == nil {
		p.PullRequest, err = f.branchNamed(ctx, repo, id)
		ref = "refs/heads/" + p.Branch
	} else {
		p.PullRequest, p.Body, err = numbered(ctx, h, id)
		ref = fmt.Sprintf("refs/pull/%d/head", p.Number)
	}
	if err != nil {
		return p, err
	}
	p.Commit, p.Fork, p.Squashed, err = f.Mirrors.Proposed(ctx, repo, ref, p.Base)
	return p, err
}

// numbered reads a pull request by its number, or by the address of its page.
func numbered(ctx context.Context, h host, id string) (pr PullRequest, body string, err error) {
	number, err := strconv.Atoi(id[strings.LastIndexByte(id, '/')+1:])
	if err != nil {
		return pr, "", fmt.Errorf("on a forge a pull request goes by its number, not by %q", id)
	}
	pull, err := h.pull(ctx, number)
	if err != nil {
		return pr, "", fmt.Errorf("pull request %d: %w", number, err)
	}
	_, page, isAddress := strings.Cut(id, "://")
	if isAddress && !strings.HasSuffix(strings.ToLower(pull.URL), "://"+strings.ToLower(page)) {
		return pr, "", fmt.Errorf("%s is not a pull request of this repository", id)
	}
	return pull.PullRequest, pull.body, nil
}

func (f *Forges) branchNamed(ctx context.Context, repo config.Repo, name string) (PullRequest, error) {
	git, err := f.fetchPlain(ctx, repo)
	if err != nil {
		return PullRequest{}, err
	}
	var found []string
	for branch := range git.mirror.Branches {
		if strings.EqualFold(branch, name) {
			found = append(found, branch)
		}
	}
	if len(found) != 1 {
		return PullRequest{}, fmt.Errorf(
			"in plain git a pull request is a branch, and %d are named %q; `!read prs %s` lists them",
			len(found), name, repo.Name)
	}
	tip, err := git.resolve(found[0])
	if err != nil {
		return PullRequest{}, err
	}
	return git.pull(found[0], tip), nil
}
