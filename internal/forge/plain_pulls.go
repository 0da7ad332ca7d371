package forge

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// maxDiffedBytes bounds the files that are compared, as that is done in memory.
const maxDiffedBytes = 1 << 20

// history is a commit and all its ancestors.
type history struct {
	order []plumbing.Hash // newest first
	has   map[plumbing.Hash]bool
}

func (p *plain) historyOf(ctx context.Context, ref string) (history, error) {
	h := history{has: map[plumbing.Hash]bool{}}
	head, err := p.resolve(ref)
	if err != nil {
		return h, err
	}
	err = p.walk(ctx, head, nil, func(c *object.Commit) bool {
		h.order, h.has[c.Hash] = append(h.order, c.Hash), true
		return true
	})
	return h, err
}

func (p *plain) PullRequests(ctx context.Context) (List[PullRequest], error) {
	base, err := p.historyOf(ctx, "")
	if err != nil {
		return List[PullRequest]{}, err
	}
	var pulls []PullRequest
	for branch, hash := range p.mirror.Branches {
		if base.has[plumbing.NewHash(hash)] {
			continue
		}
		tip, err := p.resolve(branch)
		if err != nil {
			return List[PullRequest]{}, err
		}
		pulls = append(pulls, p.pull(branch, tip))
	}
	slices.SortFunc(pulls, func(a, b PullRequest) int {
		return cmp.Or(b.Updated.Compare(a.Updated), cmp.Compare(a.Branch, b.Branch))
	})
	return firstOf(pulls, maxItems), nil
}

func (p *plain) pull(branch string, tip *object.Commit) PullRequest {
	c := commitFromGit(tip)
	return PullRequest{
		Issue:  Issue{Title: c.Subject, Author: c.Author, State: "open", Updated: c.Time},
		Branch: branch, Commit: c.SHA, Base: p.mirror.Base,
	}
}

func (p *plain) PullRequest(ctx context.Context, branch string) (PullRequestDetail, error) {
	if _, ok := p.mirror.Branches[branch]; !ok {
		return PullRequestDetail{}, fmt.Errorf(
			"in plain git a pull request is a branch, and there is no branch %q: `prs` alone lists them", branch)
	}
	tip, err := p.resolve(branch)
	if err != nil {
		return PullRequestDetail{}, err
	}
	base, err := p.historyOf(ctx, "")
	if err != nil {
		return PullRequestDetail{}, err
	}
	own, fork, err := p.beyond(ctx, base, tip)
	if err != nil {
		return PullRequestDetail{}, err
	}
	slices.Reverse(own)
	detail := PullRequestDetail{
		PullRequest: p.pull(branch, tip),
		Discussion:  discussion(""),
		Commits:     convert(firstOf(own, maxCommits), commitFromGit),
	}
	if len(own) == 0 {
		detail.State = "merged"
		return detail, nil
	}
	detail.Diff, err = p.diff(ctx, fork, tip.Hash)
	return detail, err
}

// beyond returns the commits up to tip that base lacks, newest first. It also returns their fork point: the newest
// commit of base that they build on.
func (p *plain) beyond(ctx context.Context, base history, tip *object.Commit) (
	own []*object.Commit, fork plumbing.Hash, err error,
) {
	parents := map[plumbing.Hash]bool{}
	err = p.walk(ctx, tip, base.has, func(c *object.Commit) bool {
		own = append(own, c)
		for _, parent := range c.ParentHashes {
			parents[parent] = true
		}
		return true
	})
	if i := slices.IndexFunc(base.order, func(h plumbing.Hash) bool { return parents[h] }); i >= 0 {
		fork = base.order[i]
	}
	return own, fork, err
}

// tree returns a commit's tree. For the zero hash it is empty.
func (p *plain) tree(hash plumbing.Hash) (*object.Tree, error) {
	if hash.IsZero() {
		return &object.Tree{}, nil
	}
	commit, err := object.GetCommit(p.objects, hash)
	if err != nil {
		return nil, err
	}
	return commit.Tree()
}

// diff compares file by file, and stops once it has more than can be shown.
func (p *plain) diff(ctx context.Context, from, to plumbing.Hash) (Diff, error) {
	before, err := p.tree(from)
	if err != nil {
		return Diff{}, err
	}
	after, err := p.tree(to)
	if err != nil {
		return Diff{}, err
	}
	changes, err := object.DiffTreeWithOptions(ctx, before, after,
		&object.DiffTreeOptions{DetectRenames: true, OnlyExactRenames: true})
	if err != nil {
		return Diff{}, err
	}
	var text strings.Builder
	omitted := false
	for _, change := range changes {
		if text.Len() > maxDiffBytes {
			break
		}
		if !p.diffable(change.From.TreeEntry) || !p.diffable(change.To.TreeEntry) {
			fmt.Fprintf(&text, "Not shown, being large or a submodule: %s\n", cmp.Or(change.To.Name, change.From.Name))
			omitted = true
			continue
		}
		patch, err := change.PatchContext(ctx)
		if err != nil {
			return Diff{}, err
		}
		if err := patch.Encode(&text); err != nil {
			return Diff{}, err
		}
	}
	diff := boundedDiff(text.String())
	diff.Cut = diff.Cut || omitted
	return diff, nil
}

func (p *plain) diffable(entry object.TreeEntry) bool {
	if entry.Hash.IsZero() {
		return true
	}
	size, err := p.objects.EncodedObjectSize(entry.Hash)
	return err == nil && entry.Mode.IsFile() && size <= maxDiffedBytes
}
