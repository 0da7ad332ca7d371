// Package landing is the one way in which work reaches a base branch: push one
// commit, open or find its pull request, wait for its checks and, where needed,
// the owner, merge that commit, and only then clean up.
//
// Each step reads the live state before it acts, so after a crash or a lost
// reply it does nothing twice. Whatever goes wrong, the branch is kept.
package landing

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/approval"
	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/forge"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/workspace"
)

// Dock lands the work of one home.
type Dock struct {
	Home       *home.Home
	Forges     *forge.Forges
	Workspaces *workspace.Workspaces
	Secrets    func(*home.State) []string // what may not leave the machine
	Log        *slog.Logger

	turns sync.Map // from a repository's name to the chan that its one landing holds
}

// Target is where work lands.
type Target struct {
	Repo config.Repo
	// Gate, if set, judges the merged tree on plain git, before any test command.
	// Its error is a red check.
	Gate func(dir string) error
	// GateIsCheck says that Gate is enough to merge on, and GateOnly that Repo has
	// no commands to run besides.
	GateIsCheck, GateOnly bool
	// Steered, if set, is how many corrections the work has heeded. With more,
	// nothing merges and the step runs again.
	Steered *int
}

// Landing is one commit on its way. It is part of a session's state.
type Landing struct {
	Change forge.Change `json:"change"`
	// Why, if set, is the reason that the merge needs the owner's `!yes` even
	// when the checks are green.
	Why string `json:"why,omitempty"`
	// Evidence is shown with the request for that, in whole lines, and so is the
	// diff of the paths in Focus, or else of all.
	Evidence string   `json:"evidence,omitempty"`
	Focus    []string `json:"focus,omitempty"`
	// Agreed says that the owner has approved this change already.
	Agreed bool `json:"agreed,omitempty"`
	// ByHand says that it ends, Ready, once its checks are not against it.
	ByHand bool `json:"by_hand,omitempty"`

	Opened bool   `json:"opened,omitempty"`
	Number int    `json:"number,omitempty"`
	URL    string `json:"url,omitempty"`
	Merged bool   `json:"merged,omitempty"`
	Ready  bool   `json:"ready,omitempty"`
	Try    try    `json:"try"`
}

// try is what a resumed landing starts afresh.
type try struct {
	Session  string            `json:"session"`
	Since    time.Time         `json:"since"` // from when checks_seconds counts
	Polls    int               `json:"polls"`
	Faults   int               `json:"faults"`             // in a row
	Outage   time.Time         `json:"outage,omitzero"`    // since the first of those
	Commands string            `json:"commands,omitempty"` // that Verdict rests on
	Merges   int               `json:"merges"`             // that a moving base has foiled
	Verdict  forge.Verdict     `json:"verdict"`
	Request  *approval.Request `json:"request,omitempty"`
}

// Name is what people call the landing: its pull request, or its branch.
func (l *Landing) Name() string {
	if l.URL != "" {
		return l.URL
	}
	return "branch " + l.Change.Branch
}

func workdir(cfg *config.Config, job *jobs.Job) string {
	return filepath.Join(cfg.Dir, home.WorkDir, job.Work)
}

func branchOf(job *jobs.Job, topic string) string { return fence.BranchPrefix + topic + "-" + job.Work }

// FreshWorktree is Worktree without what an earlier run of the step has left in it.
func (d *Dock) FreshWorktree(ctx context.Context, job *jobs.Job, repo config.Repo, topic string) (*fence.Worktree, error) {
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
func (d *Dock) Worktree(ctx context.Context, job *jobs.Job, repo config.Repo, topic string) (*fence.Worktree, error) {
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
func (d *Dock) Describe(title, body string) (string, string) {
	secrets := d.Secrets(d.Home.State())
	return forge.KeepCI(prose.Line(prose.Scrub(title, secrets), 120)), forge.KeepCI(prose.Clip(prose.Scrub(body, secrets), 32<<10))
}

// Commit commits a worktree and returns the landing for that commit.
func (d *Dock) Commit(ctx context.Context, tree *fence.Worktree, title, body string) (*Landing, fence.Snapshot, error) {
	title, body = d.Describe(title, body)
	snapshot, err := tree.Commit(ctx, title+"\n\n"+body)
	if err != nil {
		return nil, snapshot, fmt.Errorf("git could not commit the work: %w", err)
	}
	return &Landing{Change: forge.Change{Branch: tree.Branch, Commit: snapshot.Commit, Title: title, Body: body}}, snapshot, nil
}

// pollAfter spaces the looks at a forge. On GitHub an unchanged answer is free.
var pollAfter = []time.Duration{time.Second, 2 * time.Second, 4 * time.Second, 8 * time.Second, 15 * time.Second, 30 * time.Second, time.Minute}

func (t *try) pause() time.Duration {
	t.Polls++
	return pollAfter[min(t.Polls, len(pollAfter))-1]
}

// Land takes l as far as it can go now. Unless l is then Merged or Ready, the
// session's step returns what Land does.
func (d *Dock) Land(ctx context.Context, job *jobs.Job, target Target, l *Landing) (jobs.Next, error) {
	if l.Merged || l.Ready {
		return jobs.Next{}, nil
	}
	job.Slot = false
	if l.Try.Session != job.ID {
		l.Try = try{Session: job.ID, Since: time.Now()}
	}
	v := &voyage{Dock: d, Landing: l, job: job, state: d.Home.State(), target: target}
	next, err := v.advance(ctx)
	_, refused := errors.AsType[*forge.RefusedError](err)
	switch {
	case err == nil:
		l.Try.Faults = 0
		return next, nil
	case refused || ctx.Err() != nil:
		return next, err
	case errors.Is(err, forge.ErrHeadMoved):
		return next, fmt.Errorf("%s no longer ends in %s, the commit that was checked, so nothing was merged and any approval is void; "+
			"review it and merge it by hand, or ask anew", l.Name(), v.commit())
	}

	// The forge is in trouble, which a no or an expiry need not wait out, and which
	// costs the owner no request.
	if l.Try.Faults == 0 {
		l.Try.Outage = time.Now()
	}
	if l.Try.Request != nil {
		approved, next, err := approval.Await(ctx, job, v.state.Config, *l.Try.Request)
		if !approved && !next.Waits() {
			return next, err
		}
		if !approved {
			l.Try.Outage = time.Now()
		}
	}
	if l.Try.Faults++; v.overdue(l.Try.Outage) {
		return next, fmt.Errorf("%s was out of reach for longer than limits.checks_seconds: %w", target.Repo.Name, err)
	}
	if busy, ok := errors.AsType[*forge.BusyError](err); ok {
		return jobs.Wait(time.Until(busy.Until), "The forge's rate limit is reached; it goes on by itself."), nil
	}
	wait, reason := pollAfter[min(l.Try.Faults, len(pollAfter))-1], fmt.Sprintf("It keeps trying to reach %s: %v", target.Repo.Name, err)
	if l.Try.Faults == 3 { // once, and not for a hiccup
		return jobs.Poll(wait, reason).Telling(fmt.Sprintf("Session %s waits. %s", job.ID, reason)), nil
	}
	return jobs.Poll(wait, reason), nil
}
