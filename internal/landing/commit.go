package landing

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/forge"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/prose"
)

func workdir(cfg *config.Config, job *jobs.Job) string {
	return filepath.Join(cfg.Dir, home.WorkDir, job.Work)
}

func branchOf(job *jobs.Job, topic string) string { return fence.BranchPrefix + topic + "-" + job.Work }

// FreshWorktree is Worktree without what an earlier run of the step has left in it.
func (d *Service) FreshWorktree(
	ctx context.Context, job *jobs.Job, repo config.Repo, topic string,
) (*fence.Worktree, error) {
	upstream, err := d.Forges.Upstream(ctx, repo)
	if err == nil {
		_, err = d.Forges.Mirrors.Fetch(ctx, upstream) // there may be no mirror yet
	}
	if err == nil {
		err = d.Forges.Mirrors.Discard(ctx, upstream, branchOf(job, topic), workdir(d.Home.State().Config, job))
	}
	if err != nil {
		return nil, err
	}
	return d.Worktree(ctx, job, repo, topic)
}

// Worktree returns the session's fenced worktree, on a branch named after topic
// and the session, so that a repeated step finds the same one.
func (d *Service) Worktree(
	ctx context.Context, job *jobs.Job, repo config.Repo, topic string,
) (*fence.Worktree, error) {
	repo, err := d.Forges.Upstream(ctx, repo)
	if err != nil {
		return nil, err
	}
	branch := branchOf(job, topic)
	tree, err := d.Forges.Mirrors.Worktree(ctx, repo, branch, workdir(d.Home.State().Config, job), "")
	if err == nil {
		job.Kept = fmt.Sprintf("Its work is kept on the branch %s of %s.", branch, d.Forges.Mirrors.Dir(repo))
	}
	return tree, err
}

// Describe makes a title and body fit to leave the machine: they are scrubbed,
// and no words in them can switch CI off.
func (d *Service) Describe(title, body string) (string, string) {
	secrets := d.Secrets(d.Home.State())
	title, body = prose.Scrub(title, secrets), prose.Scrub(body, secrets)
	return forge.KeepCI(prose.Line(title, 120)), forge.KeepCI(prose.Clip(body, 32<<10))
}

// Message returns the message of a session's commit. Its trailer leads back to the session.
func (d *Service) Message(job *jobs.Job, title, body string) string {
	title, body = d.Describe(title, body)
	return fmt.Sprintf("%s\n\nRatatoskr-Session: %s", strings.TrimSpace(title+"\n\n"+body), job.Work)
}

// Commit commits a worktree and returns the landing for that commit.
func (d *Service) Commit(
	ctx context.Context, job *jobs.Job, tree *fence.Worktree, title, body string,
) (*Landing, fence.Snapshot, error) {
	snapshot, err := tree.Commit(ctx, d.Message(job, title, body))
	if err != nil {
		return nil, snapshot, fmt.Errorf("git could not commit the work: %w", err)
	}
	title, body = d.Describe(title, body)
	change := forge.Change{Branch: tree.Branch, Commit: snapshot.Commit, Title: title, Body: body}
	return &Landing{Change: change}, snapshot, nil
}

// Rebase moves an Outdated commit, and the session's worktree with it, onto the
// newly fetched base. It returns the paths that did not merge.
func (d *Service) Rebase(
	ctx context.Context, job *jobs.Job, repo config.Repo, l *Landing,
) (conflicts []string, err error) {
	repo, err = d.Forges.Upstream(ctx, repo)
	if err != nil {
		return nil, err
	}
	mirror, err := d.Forges.Mirrors.Fetch(ctx, repo)
	if err != nil {
		return nil, err
	}
	_, conflicts, err = d.Forges.Mirrors.Rebase(ctx, repo, fence.Rebase{
		Commit: l.Change.Commit, Onto: mirror.Head(), Branch: l.Change.Branch, Dir: workdir(d.Home.State().Config, job),
	})
	return conflicts, err
}
