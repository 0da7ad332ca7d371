package pipeline

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/fence/sandbox"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/tools"
)

// dir is one of the build's folders.
func (r *run) dir(name string) string {
	return filepath.Join(r.state.Dir, home.WorkDir, r.job.Work+"."+name)
}

// inCheckout runs fn on a clean checkout of a commit.
func (r *run) inCheckout(ctx context.Context, commit string, fn func(*os.Root) error) error {
	dir := r.dir("clean")
	defer func() { _ = sandbox.RemoveAll(dir) }()
	if err := r.mirrors.CheckoutAt(ctx, r.repo, commit, dir); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return fn(root)
}

// lazyCheckout checks a commit out only if a tool call needs it.
func (r *run) lazyCheckout(commit string) (tools.Mount, func()) {
	dir := r.dir("read")
	var once sync.Once
	var err error
	return tools.Mount{Dir: func(ctx context.Context) (string, error) {
		once.Do(func() { err = r.mirrors.CheckoutAt(ctx, r.repo, commit, dir) })
		return dir, err
	}}, func() { _ = sandbox.RemoveAll(dir) }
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
