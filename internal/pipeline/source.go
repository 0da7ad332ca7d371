package pipeline

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/landing"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
	"github.com/ratatoskr/ratatoskr/internal/tools"
	"github.com/ratatoskr/ratatoskr/internal/workspace"
)

// source is a build's repository, with the branches and folders that are the build's.
type source struct {
	landings *landing.Service
	mirrors  *fence.Mirrors
	job      *jobs.Job
	state    *home.State
	repo     config.Repo // the repository that work starts from and is pushed to
	change   string      // the OpenSpec change that is built, if any
}

func (s *source) branch() string {
	if s.change != "" {
		return fence.BranchPrefix + "build-" + s.change + "-" + s.job.Work
	}
	return fence.BranchPrefix + "build-" + s.job.Work
}

// dir is one of the build's folders.
func (s *source) dir(name string) string {
	return filepath.Join(s.state.Dir, home.WorkDir, s.job.Work+"."+name)
}

// checkout is where code looks at a commit.
func (s *source) checkout(ctx context.Context, b build.Build, commit string) workspace.Checkout {
	return workspace.Checkout{
		Repo: s.repo, Commit: commit, Dir: s.dir("clean"), Approved: b.Allowed, Progress: s.job.ShowOutput(ctx),
	}
}

// worktree names a todo's branch and folder, by the worktree's number.
func (s *source) worktree(n int) (branch, dir string) {
	return fmt.Sprintf("%stodo-%s-%d", fence.BranchPrefix, s.job.Work, n), s.dir(strconv.Itoa(n))
}

// discard removes a worktree whose work is on another branch. If that fails, the sweep removes it later.
func (s *source) discard(ctx context.Context, worktree int) {
	branch, dir := s.worktree(worktree)
	if err := s.mirrors.Discard(ctx, s.repo, branch, dir); err != nil {
		s.landings.Log.Warn("a worktree was not removed", "dir", dir, "err", err)
	}
}

// kept says where the work is, should the session end unfinished.
func (s *source) kept(b build.Build) string {
	switch {
	case b.Head == "":
		return ""
	case b.Pushed == b.Head:
		return fmt.Sprintf("The branch %s is kept, in %s.", s.branch(), s.repo.Name)
	case b.Head != b.Base:
		return fmt.Sprintf("Its work is kept on the branch %s of %s.", s.branch(), s.mirrors.Dir(s.repo))
	case b.Trees > 0:
		return fmt.Sprintf("Its work is kept on the branches %stodo-%s-* of %s.",
			fence.BranchPrefix, s.job.Work, s.mirrors.Dir(s.repo))
	}
	return "What it has done so far is kept."
}

// graft adds a worktree's commit to the build's commit, and returns the combined commit.
func (s *source) graft(ctx context.Context, b build.Build, commit string) (string, error) {
	return s.mirrors.Graft(ctx, s.repo, fence.Graft{
		Commit: commit, Branch: s.branch(), Base: b.Base, Head: b.Head,
		Message: s.landings.Message(s.job, b.Brief.Title(), b.Plan.Summary),
	})
}

// changes is what the executors have changed.
func (s *source) changes(ctx context.Context, b build.Build) ([]fence.Change, error) {
	changes, err := s.mirrors.Changes(ctx, s.repo, b.Base, b.Head)
	return slices.DeleteFunc(changes, func(c fence.Change) bool { return slices.Contains(b.Archived, c.Path) }), err
}

func pathsOf(changes []fence.Change) []string {
	paths := make([]string, len(changes))
	for i, change := range changes {
		paths[i] = change.Path
	}
	return paths
}

// focus names the paths whose diff is worth reading. It returns nil if the whole diff is.
func (s *source) focus(changes []fence.Change) []string {
	if s.change == "" {
		return nil
	}
	return pathsOf(changes)
}

// widen adds to the scope of a plan, or of its rework, the files that the base has changed since the build began.
// Such a file may hold a new caller of something that the work renames.
func (s *source) widen(ctx context.Context, b build.Build, scope tools.Scope) (tools.Scope, error) {
	if b.FirstBase == "" {
		return scope, nil
	}
	changes, err := s.mirrors.Changes(ctx, s.repo, b.FirstBase, b.Base)
	paths := append(pathsOf(changes), b.Conflicts...)
	return scope.With(paths), err
}

// outside names the changes that scope does not allow.
func (s *source) outside(ctx context.Context, changes []fence.Change, scope tools.Scope) (faults []string, err error) {
	for _, change := range changes {
		switch {
		case !scope.Allows(change.Path):
			faults = append(faults, change.Path)
		case s.change != "" && strings.HasPrefix(change.Path, "openspec/"):
			faults = append(faults, change.Path+" says what is to be built, and only code changes it")
		case change.IsSubmodule():
			faults = append(faults, change.Path+" is another repository")
		case change.IsLink():
			_, target, err := s.mirrors.Contents(ctx, s.repo, change)
			if err != nil {
				return nil, err
			}
			// With a "..", where a link leads would depend on the other links.
			rest := strings.TrimLeft(target, "./")
			resolved := path.Join(path.Dir(change.Path), target)
			escapes := path.IsAbs(target) || strings.Contains(rest, "..") || strings.HasPrefix(resolved, "..")
			if escapes || !scope.Allows(resolved) {
				faults = append(faults, fmt.Sprintf("%s is a link to %s", change.Path, target))
			}
		}
	}
	return faults, nil
}
