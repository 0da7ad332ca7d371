package pipeline

import (
	"context"
	"fmt"
	"path/filepath"
	"strconv"

	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/workspace"
)

// dir is one of the build's folders.
func (r *run) dir(name string) string {
	return filepath.Join(r.state.Dir, home.WorkDir, r.job.Work+"."+name)
}

func (r *run) checkout(commit, name string) workspace.Checkout {
	return workspace.Checkout{Repo: r.repo, Commit: commit, Dir: r.dir(name)}
}

func (r *run) treeOf(n int) (branch, dir string) {
	return fmt.Sprintf("%stodo-%s-%d", fence.BranchPrefix, r.job.Work, n), r.dir(strconv.Itoa(n))
}

// discard removes a worktree whose work is on another branch. One that stays is swept later.
func (r *run) discard(ctx context.Context, tree int) {
	branch, dir := r.treeOf(tree)
	if err := r.mirrors.Discard(ctx, r.repo, branch, dir); err != nil {
		r.dock.Log.Warn("a worktree was not removed", "dir", dir, "err", err)
	}
}
