package forge

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/storer"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/fence"
)

// plain is a repository that is only git, read from its mirror.
type plain struct {
	repo    config.Repo
	mirror  fence.Mirror
	objects *filesystem.Storage
	absent  []plumbing.Hash // the parents at which a shallow history ends
}

func openPlain(repo config.Repo, mirror fence.Mirror) (*plain, error) {
	objects := filesystem.NewStorage(osfs.New(mirror.Dir), cache.NewObjectLRU(8*cache.MiByte))
	p := &plain{repo: repo, mirror: mirror, objects: objects}
	shallow, err := objects.Shallow()
	if err != nil {
		return nil, err
	}
	for _, hash := range shallow {
		commit, err := object.GetCommit(objects, hash)
		if err != nil {
			return nil, err
		}
		p.absent = append(p.absent, slices.DeleteFunc(commit.ParentHashes, func(parent plumbing.Hash) bool {
			return objects.HasEncodedObject(parent) == nil
		})...)
	}
	return p, nil
}

// resolve finds the commit of a branch or a tag, or a commit by the start of its hash. For "" and HEAD it gives the
// base's commit, or nil in an empty repository.
func (p *plain) resolve(ref string) (*object.Commit, error) {
	if ref == "HEAD" {
		ref = ""
	}
	if ref == "" && p.mirror.Base == "" {
		return nil, nil
	}
	if hash, ok := p.mirror.Branches[cmp.Or(ref, p.mirror.Base)]; ok {
		return object.GetCommit(p.objects, plumbing.NewHash(hash))
	}
	tag, err := p.objects.Reference(plumbing.NewTagReferenceName(ref))
	if err == nil {
		return p.peel(tag.Hash())
	}
	if !errors.Is(err, plumbing.ErrReferenceNotFound) {
		return nil, err
	}
	prefix, err := hex.DecodeString(ref[:len(ref)&^1])
	if err != nil || len(ref) < shortSHA {
		return nil, unknownRef(ref)
	}
	hashes, err := p.objects.HashesWithPrefix(prefix)
	if err != nil {
		return nil, err
	}
	hashes = slices.DeleteFunc(hashes, func(h plumbing.Hash) bool {
		return !strings.HasPrefix(h.String(), strings.ToLower(ref))
	})
	switch len(hashes) {
	case 0:
		return nil, unknownRef(ref)
	case 1:
		return object.GetCommit(p.objects, hashes[0])
	}
	return nil, fmt.Errorf("%s is the start of more than one hash: give more of it", ref)
}

// walk visits tip and its ancestors, newest first, until visit returns false.
// It does not enter the commits in stop.
func (p *plain) walk(
	ctx context.Context, tip *object.Commit, stop map[plumbing.Hash]bool, visit func(*object.Commit) bool,
) error {
	if tip == nil {
		return nil
	}
	return object.NewCommitIterCTime(tip, stop, p.absent).ForEach(func(c *object.Commit) error {
		if !visit(c) {
			return storer.ErrStop
		}
		return ctx.Err()
	})
}

func (p *plain) Log(ctx context.Context, ref string) (List[Commit], error) {
	tip, err := p.resolve(ref)
	if err != nil {
		return List[Commit]{}, err
	}
	var commits []*object.Commit
	err = p.walk(ctx, tip, nil, func(c *object.Commit) bool {
		commits = append(commits, c)
		return len(commits) <= maxCommits
	})
	log := convert(firstOf(commits, maxCommits), commitFromGit)
	log.Cut = log.Cut || len(p.absent) > 0
	return log, err
}

func commitFromGit(c *object.Commit) Commit {
	return Commit{SHA: c.Hash.String(), Author: c.Author.Name, Time: c.Committer.When.UTC(), Subject: subject(c.Message)}
}

func (p *plain) Branches(context.Context) (List[Branch], error) {
	names := slices.Sorted(maps.Keys(p.mirror.Branches))
	return convert(firstOf(names, maxItems), func(name string) Branch {
		return Branch{Name: name, Commit: p.mirror.Branches[name], Base: name == p.mirror.Base}
	}), nil
}

// Folders descends by itself, because go-git's Tree gives the same error for a
// folder that is not there and for an object that it cannot find.
func (p *plain) Folders(_ context.Context, dir string) (List[string], error) {
	none := List[string]{Items: []string{}}
	head, err := p.resolve("")
	if err != nil || head == nil {
		return none, err
	}
	tree, err := head.Tree()
	if err != nil {
		return none, err
	}
	for name := range strings.SplitSeq(dir, "/") {
		i := slices.IndexFunc(tree.Entries, func(e object.TreeEntry) bool { return e.Name == name && e.Mode == filemode.Dir })
		if i < 0 {
			return none, nil
		}
		if tree, err = object.GetTree(p.objects, tree.Entries[i].Hash); err != nil {
			return none, err
		}
	}
	var names []string
	for _, entry := range tree.Entries {
		if entry.Mode == filemode.Dir {
			names = append(names, entry.Name)
		}
	}
	return firstOf(names, maxItems), nil
}

func (p *plain) Issues(context.Context) (List[Issue], error) { return List[Issue]{}, ErrNoTracker }

func (p *plain) Issue(context.Context, int) (IssueDetail, error) { return IssueDetail{}, ErrNoTracker }

func (p *plain) Checks(_ context.Context, ref string) (Checks, error) {
	commit, err := p.resolve(ref)
	if err != nil {
		return Checks{}, err
	}
	checks := Checks{
		Items: []Check{},
		Note:  "Plain git keeps no results of checks, so this says nothing about whether tests pass.",
	}
	if commit != nil {
		checks.Commit = commit.Hash.String()
	}
	if p.repo.Test != "" {
		checks.Note += " The test command is `" + p.repo.Test + "`; this lookup does not run it."
	}
	return checks, nil
}
