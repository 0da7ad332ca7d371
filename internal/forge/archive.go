package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/fence"
)

const (
	maxRangeCommits = 300 // a release holds more than a log shows
	maxBlamedLines  = 300
	maxLineBytes    = 200
)

// Archive answers questions about a repository's past. It reads the hub's mirror on every
// forge, since GitHub's REST API has no blame, and no dates for tags.
type Archive struct{ git *plain }

// Tag is a tag and the commit that it names.
type Tag struct {
	Name   string `json:"name"`
	Commit Commit `json:"commit"`
}

// CommitDetail is a commit with its whole message, and what it changes in its first parent.
type CommitDetail struct {
	Commit
	Message string `json:"message"`
	Diff    Diff   `json:"diff"`
}

// Archive fetches a listed repository, and returns its past as of now.
func (f *Forges) Archive(ctx context.Context, repo config.Repo) (Archive, error) {
	git, err := f.fetchPlain(ctx, repo)
	return Archive{git}, err
}

// Tags lists the tags of commits, the newest commit first.
func (a Archive) Tags(ctx context.Context) (List[Tag], error) {
	refs, err := a.git.objects.IterReferences()
	if err != nil {
		return List[Tag]{}, err
	}
	var tags []Tag
	err = refs.ForEach(func(ref *plumbing.Reference) error {
		name, isTag := strings.CutPrefix(ref.Name().String(), "refs/tags/")
		if !isTag {
			return nil
		}
		commit, err := a.git.peel(ref.Hash())
		if errors.Is(err, errNoCommit) {
			return nil
		}
		if err != nil {
			return err
		}
		tags = append(tags, Tag{name, commitFromGit(commit)})
		return ctx.Err()
	})
	slices.SortFunc(tags, func(a, b Tag) int {
		return cmp.Or(b.Commit.Time.Compare(a.Commit.Time), cmp.Compare(b.Name, a.Name))
	})
	return firstOf(tags, maxItems), err
}

var errNoCommit = errors.New("that names no commit")

// peel follows annotated tags to their commit.
func (p *plain) peel(hash plumbing.Hash) (*object.Commit, error) {
	found, err := object.GetObject(p.objects, hash)
	switch found := found.(type) {
	case *object.Commit:
		return found, err
	case *object.Tag:
		return p.peel(found.Target)
	}
	return nil, cmp.Or(err, errNoCommit)
}

// commit is resolve for a commit that must exist.
func (a Archive) commit(ref string) (*object.Commit, error) {
	commit, err := a.git.resolve(ref)
	if err == nil && commit == nil {
		err = errors.New("it has no commits yet")
	}
	return commit, err
}

// between returns the history of from, and the commit that to names. An empty name means the base.
func (a Archive) between(ctx context.Context, from, to string) (history, *object.Commit, error) {
	tip, err := a.commit(to)
	if err != nil {
		return history{}, nil, err
	}
	past, err := a.git.historyOf(ctx, from)
	return past, tip, err
}

// Range lists the commits that to has and from lacks, newest first.
func (a Archive) Range(ctx context.Context, from, to string) (List[Commit], error) {
	past, tip, err := a.between(ctx, from, to)
	if err != nil {
		return List[Commit]{}, err
	}
	own, _, err := a.git.beyond(ctx, past, tip)
	commits := convert(firstOf(own, maxRangeCommits), commitFromGit)
	commits.Cut = commits.Cut || slices.ContainsFunc(own, a.git.isShallow)
	return commits, err
}

func (p *plain) isShallow(c *object.Commit) bool {
	return slices.ContainsFunc(c.ParentHashes, func(h plumbing.Hash) bool { return slices.Contains(p.absent, h) })
}

// RangeDiff returns what the commits of a Range change together.
func (a Archive) RangeDiff(ctx context.Context, from, to string) (Diff, error) {
	past, tip, err := a.between(ctx, from, to)
	if err != nil {
		return Diff{}, err
	}
	own, fork, err := a.git.beyond(ctx, past, tip)
	if err != nil || len(own) == 0 {
		return Diff{}, err
	}
	return a.git.diff(ctx, fork, tip.Hash)
}

// Commit returns the commit that ref names, or the newest of the base for "".
func (a Archive) Commit(ctx context.Context, ref string) (CommitDetail, error) {
	commit, err := a.commit(ref)
	if err != nil {
		return CommitDetail{}, err
	}
	if a.git.isShallow(commit) {
		return CommitDetail{}, fmt.Errorf("the clone is shallow, and lacks the parent of %.10s", commit.Hash)
	}
	var parent plumbing.Hash
	if len(commit.ParentHashes) > 0 {
		parent = commit.ParentHashes[0]
	}
	diff, err := a.git.diff(ctx, parent, commit.Hash)
	return CommitDetail{commitFromGit(commit), clip(commit.Message, maxBodyBytes), diff}, err
}

// Blame returns the lines numbered from through to of a file on the base. A to of zero is the file's end.
func (a Archive) Blame(ctx context.Context, path string, from, to int) (List[fence.BlamedLine], error) {
	if _, err := a.commit(""); err != nil {
		return List[fence.BlamedLine]{}, err
	}
	last := from + maxBlamedLines // one extra line shows whether the list is cut
	lines, err := a.git.mirror.Blame(ctx, path, from, min(cmp.Or(to, last), last))
	return convert(firstOf(lines, maxBlamedLines), func(line fence.BlamedLine) fence.BlamedLine {
		if len(line.Text) > maxLineBytes {
			line.Text = line.Text[:maxLineBytes] + " [cut]"
		}
		line.Text = strings.ToValidUTF8(line.Text, "\uFFFD")
		return line
	}), err
}
