// Package landing is the one way in which work reaches a base branch: push one
// commit, open or find its pull request, wait for its checks and, where needed,
// the owner, merge that commit, and only then clean up.
//
// Each step reads the live state before it acts, so after a crash or a lost
// reply it does nothing twice. Whatever goes wrong, the branch is kept. A commit
// that no longer fits its base is Outdated, and its maker does the work again.
package landing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/approval"
	"github.com/ratatoskr/ratatoskr/internal/forge"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/store"
	"github.com/ratatoskr/ratatoskr/internal/workspace"
)

// Service lands the work of one home.
type Service struct {
	Home       *home.Home
	Forges     *forge.Forges
	Workspaces *workspace.Workspaces
	Secrets    func(*home.State) []string // what may not leave the machine
	Log        *slog.Logger

	turns sync.Map // by repository name: the chan that lets one landing run at a time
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
	// Retest has the tests run here on the merged tree, if the base has moved, also on
	// a forge that has checks of its own.
	Retest bool
	// Allowed is a commit whose set-up the owner has allowed credentials, if any.
	Allowed string
	// Guarded are paths in the commit for which even the push needs the owner's `!yes`.
	Guarded []string
	// Steered, if set, is how many corrections the work has heeded. With more,
	// nothing merges and the step runs again.
	Steered *int
	// Listen, if set, takes in what was said on the pull request, just before a merge.
	Listen func(ctx context.Context, number int) error
	// Stack is the work that must merge first, if any.
	Stack Stack
}

// Landing is one commit on its way. It is part of a session's state.
type Landing struct {
	Change forge.Change `json:"change"`
	// Made, if set, is the commit as it was made, before it got its author. SignedWith is the author's key.
	Made       string `json:"made,omitempty"`
	SignedWith string `json:"signed_with,omitempty"`
	// Why, if set, is the reason that the merge needs the owner's `!yes` even
	// when the checks are green.
	Why string `json:"why,omitempty"`
	// The merge request starts with Lead, if that is set, and ends with the diff of the paths in Focus, or of all paths
	// if Focus is empty. Without a Lead, the title and Evidence come before the diff.
	Lead     string       `json:"lead,omitempty"`
	Evidence string       `json:"evidence,omitempty"`
	Focus    []string     `json:"focus,omitempty"`
	Files    []store.File `json:"files,omitempty"` // attached to the request
	// Agreed says that the owner has approved this change already.
	Agreed bool `json:"agreed,omitempty"`
	// ByHand says that the owner merges: the landing ends as Ready once the checks are not against the commit.
	ByHand bool `json:"by_hand,omitempty"`

	// Shown lists the requests for this work so far, oldest first.
	Shown []Shown `json:"shown,omitempty"`

	// These fields say how far the landing has come. An Outcome says what to do next.
	Behind bool   `json:"behind,omitempty"` // it waits for its Stack
	Pushed bool   `json:"pushed,omitempty"`
	Opened bool   `json:"opened,omitempty"`
	Number int    `json:"number,omitempty"`
	URL    string `json:"url,omitempty"`
	Ready  bool   `json:"ready,omitempty"`
	Merged bool   `json:"merged,omitempty"`
	Head   string `json:"head,omitempty"` // of the base, after the merge
	Try    try    `json:"try"`
}

// try is the part of a landing that starts afresh when the session is resumed.
type try struct {
	Session  string            `json:"session"`
	Since    time.Time         `json:"since"` // from when checks_seconds counts
	Polls    int               `json:"polls"`
	Faults   int               `json:"faults"`             // in a row
	Outage   time.Time         `json:"outage,omitzero"`    // when the first of Faults happened
	Commands string            `json:"commands,omitempty"` // the commands that Verdict rests on
	Merges   int               `json:"merges"`             // tries to merge that failed because the base moved
	Verdict  forge.Verdict     `json:"verdict"`
	Repairs  int               `json:"repairs,omitempty"` // see Landing.Repair
	Unpushed forge.Verdict     `json:"unpushed,omitzero"` // while the push waits for a yes
	Push     *approval.Request `json:"push,omitempty"`
	Request  *approval.Request `json:"request,omitempty"` // to merge
	Doubt    string            `json:"doubt,omitempty"`   // what Request says against the checks
	Green    bool              `json:"green,omitempty"`   // Request shows the checks as green
	Reasons  *int              `json:"reasons,omitempty"` // how many of the work's stored reasons Request gives
	Updates  int               `json:"updates,omitempty"` // of the branch, for a forge that wants it up to date
	Blocked  blocked           `json:"blocked,omitzero"`
}

// request returns the last request that was put to the owner, if any.
func (t *try) request() *approval.Request { return cmp.Or(t.Request, t.Push) }

// Name is what people call the landing: its pull request, or its branch.
func (l *Landing) Name() string {
	if l.URL != "" {
		return l.URL
	}
	return "branch " + l.Change.Branch
}

// OnRemote is the hub's commit on the remote branch, if there is one.
func (l *Landing) OnRemote() string {
	if l.Pushed || l.Opened {
		return l.Change.Commit
	}
	return l.Change.Replaces
}

// pollAfter spaces the polls of a forge. On GitHub an unchanged answer does not count against the rate limit.
var pollAfter = []time.Duration{
	time.Second, 2 * time.Second, 4 * time.Second, 8 * time.Second, 15 * time.Second, 30 * time.Second, time.Minute,
}

func (s *step) pause() time.Duration {
	s.Try.Polls++
	return min(pollAfter[min(s.Try.Polls, len(pollAfter))-1], s.target.Repo.Poll())
}

// Land takes a landing as far as it can go now. It returns the landing as it then
// stands, also with an error.
func (d *Service) Land(ctx context.Context, job *jobs.Job, target Target, l Landing) (Landing, Outcome, error) {
	if l.Merged {
		return l, Outcome{Kind: Merged}, nil
	}
	if l.Try.Session != job.ID {
		l.Try = try{Session: job.ID}
	}
	if l.Try.Since.IsZero() || !l.Opened {
		l.Try.Since = time.Now()
	}
	s := &step{Service: d, Landing: &l, job: job, state: d.Home.State(), target: target}
	o, err := s.advance(ctx)
	if err == nil && (o.Kind == Outdated || o.Kind == Red) {
		o, err = s.withdraw(ctx, o)
	}
	_, refused := errors.AsType[*forge.RefusedError](err)
	switch {
	case err == nil:
		l.Try.Faults = 0
	case refused || ctx.Err() != nil:
	case errors.Is(err, forge.ErrHeadMoved):
		err = fmt.Errorf("%s no longer ends in %s, the commit that was checked, "+
			"so nothing was merged and any approval is void; "+
			"review it and merge it by hand, or ask anew", l.Name(), s.commit())
	default:
		o, err = s.waitForOutage(ctx, err)
	}
	return l, o, err
}

// waitForOutage waits for a forge that is out of reach. A no or an expiry still ends the landing at once, and the
// time during which a request is open does not count as part of the outage.
func (s *step) waitForOutage(ctx context.Context, trouble error) (Outcome, error) {
	if s.Try.Faults == 0 {
		s.Try.Outage = time.Now()
	}
	if request := s.Try.request(); request != nil {
		approved, o, err := s.await(ctx, *request)
		if !approved && !o.Next.Waits() {
			return o, err
		}
		if !approved {
			s.Try.Outage = time.Now()
		}
	}
	s.Try.Faults++
	if s.overdue(s.Try.Outage) {
		return Outcome{}, fmt.Errorf("%s was out of reach for longer than limits.checks_seconds: %w",
			s.target.Repo.Name, trouble)
	}
	if busy, ok := errors.AsType[*forge.BusyError](trouble); ok {
		return pending(jobs.Wait(time.Until(busy.Until), "The forge's rate limit is reached; it goes on by itself.")), nil
	}
	reason := fmt.Sprintf("It keeps trying to reach %s: %v", s.target.Repo.Name, trouble)
	if s.Try.Faults == 3 { // tell the owner once, and not about a brief fault
		s.job.Tell(fmt.Sprintf("Session %s waits. %s", s.job.ID, reason))
	}
	return pending(jobs.Poll(pollAfter[min(s.Try.Faults, len(pollAfter))-1], reason)), nil
}
