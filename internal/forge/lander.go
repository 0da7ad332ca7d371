package forge

import (
	"context"
	"errors"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/fence"
)

// Lander takes a branch of the hub's mirror to its repository's base. Every
// method can be called again after a crash or a lost reply, and then does
// nothing twice. An error is worth a retry unless it is a *RefusedError or one
// of the errors below.
type Lander interface {
	// Push makes the remote branch point at c.Commit. It never overwrites commits
	// that someone else put there.
	Push(ctx context.Context, c Change) error
	// Open returns the pull request for c.Branch, in any state, and creates it
	// if there is none.
	Open(ctx context.Context, c Change) (Pull, error)
	// Pull reads the present state of c's pull request.
	Pull(ctx context.Context, c Change, number int) (Pull, error)
	// Verdict judges the checks on c.Commit. It is given its own last verdict on
	// that commit, or the zero Verdict, and the time. A commit that does not merge into
	// the base is a *fence.ConflictError.
	Verdict(ctx context.Context, c Change, last Verdict, now time.Time) (Verdict, error)
	// Trial judges, on this machine alone, whether c.Commit still fits a base that has moved. The commit need not be
	// pushed. Only a Red verdict or a conflict says anything.
	Trial(ctx context.Context, c Change, last Verdict) (Verdict, error)
	// Merge merges exactly c.Commit, as judged by v, and returns the base's new commit
	// only when that commit is known to hold c.Commit. The caller decides whether v is good enough.
	// A rule of the forge that is not met yet is ErrBehind or a *WaitError.
	Merge(ctx context.Context, c Change, number int, v Verdict) (string, error)
	// DeleteBranch removes the remote branch, if it is still at c.Commit.
	DeleteBranch(ctx context.Context, c Change) error
}

// Change is one commit on one branch.
type Change struct {
	Branch string `json:"branch"`
	Commit string `json:"commit"`
	Title  string `json:"title"`
	Body   string `json:"body"`
	// Base, if set, fixes the branch to merge into, so that it does not change when a checkout switches branch.
	Base string `json:"base,omitempty"`
	// Replaces is the hub's own earlier commit on the remote branch, if any.
	Replaces string `json:"replaces,omitempty"`
	// Original, if set, is a commit on an older base, whose change Commit holds.
	Original string `json:"original,omitempty"`
}

// PullState is where a pull request stands.
type PullState string

// The states. On plain git a branch that was deleted unmerged is Closed, and on
// a forge so is a pull request whose merge did not take the commit to the base.
const (
	Open   PullState = "open"
	Merged PullState = "merged"
	Closed PullState = "closed"
)

// Pull is a pull request or, on plain git, a pushed branch.
type Pull struct {
	Number int // zero on plain git
	URL    string
	State  PullState
	Head   string // the branch's commit now; never an older commit that lags behind our push
	// MergedAs is the base's commit that holds the change, once the state is Merged.
	MergedAs string
	// Version changes whenever something, such as a review, may have changed the forge's answer to a merge. It is empty
	// where trying a merge costs nothing.
	Version string
}

// Light is the sum of a commit's checks.
type Light string

// The lights.
const (
	Amber     Light = "pending" // not all have finished, or none has begun
	Green     Light = "green"
	Red       Light = "red"
	Unchecked Light = "unchecked" // no check will judge the commit
)

// Verdict is what the checks say about one commit. It is stored as JSON.
type Verdict struct {
	Light  Light  `json:"light"`
	Detail string `json:"detail"` // what passed, what is missing, or the failing output

	// Stalled is set with Amber if a check was cancelled or never started, which only a person can mend.
	Stalled bool `json:"stalled,omitempty"`
	// Optional names the checks that have failed or stand still, and that required_checks does not list.
	Optional string `json:"optional,omitempty"`

	// On a forge, Seen is a digest of the set of checks, and Since is when that set last changed.
	Seen  string    `json:"seen,omitempty"`
	Since time.Time `json:"since,omitzero"`

	// Base is the base's commit that was merged with, and Tested is the result. If the base has not moved, Tested is the
	// commit itself.
	Base   string `json:"base,omitempty"`
	Tested string `json:"tested,omitempty"`
}

var (
	// ErrHeadMoved says that the branch is no longer at the commit.
	ErrHeadMoved = errors.New("the branch has moved")
	// ErrBaseMoved says that a new Verdict is needed before another Merge.
	ErrBaseMoved = errors.New("the base has moved")
	// ErrBehind says that the forge merges only a branch that holds all of the base.
	ErrBehind = errors.New("the branch is behind its base")
)

// WaitError says that the forge will merge once something has happened there, such as a review.
type WaitError struct {
	Reason string // completes "It waits for"
	Joined bool   // this call has put the commit in the forge's merge queue
}

func (e *WaitError) Error() string { return "it waits for " + e.Reason }

// RefusedError is a no that a retry will not change: a refused push, or
// a missing right. Reason names the cause and the way forward.
type RefusedError = fence.RefusedError

// BusyError says that the forge wants no request before Until.
type BusyError struct {
	Until time.Time
}

func (e *BusyError) Error() string {
	return "the forge's rate limit is reached: try again at " + e.Until.UTC().Format("15:04:05 UTC")
}

// Trial is a merge into the base that has been made, and not yet pushed.
type Trial struct {
	Base   string
	Commit string
	Dir    string // a clean checkout of Commit, which CI may alter
	// Extra says that other checks judge the commit, and this trial only looks for what a moved base breaks.
	Extra bool
}

// CI judges a merge on the hub's machine, and stands in for checks on plain git. It returns a Verdict's Light and
// Detail. An error means that it could not run.
type CI func(context.Context, Trial) (Light, string, error)
