package landing

import (
	"fmt"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// MaxRepairs is how often one piece of work is done again for a base that has moved.
const MaxRepairs = 5

// Kind is the way in which a step of a landing has ended.
type Kind int

// The kinds of Outcome.
const (
	Pending  Kind = iota // it goes on, as Next says
	Merged               // the base holds the commit
	Ready                // the commit is checked, and the owner's to merge
	Ended                // by a no, by expiry or by hand, as Next says
	Red                  // the checks fail on the commit as it stands
	Outdated             // the base has moved, and the work must be done again on top of it
)

// Outcome is the result of one step of a landing. A caller that cannot act on the Kind returns Next and Err from its
// own step.
type Outcome struct {
	Kind   Kind
	Next   jobs.Next
	Err    error  // of Red and Outdated: what is wrong, for people
	Detail string // the output of checks that failed
	Below  bool   // for Outdated: a lower build's commit has changed, not the base
}

func pending(next jobs.Next) Outcome { return Outcome{Kind: Pending, Next: next} }

// awaiting is the outcome of a request that is not approved.
func awaiting(next jobs.Next) Outcome {
	if next.Ends() {
		return Outcome{Kind: Ended, Next: next}
	}
	return pending(next)
}

func outdated(format string, args ...any) Outcome {
	return Outcome{Kind: Outdated, Err: fmt.Errorf(format, args...)}
}

// Repairing tells the owner of an Outdated commit, as the rest of a sentence about its session.
func (o Outcome) Repairing() string {
	cause, _, _ := strings.Cut(o.Err.Error(), "\n")
	return fmt.Sprintf("repairs its work, because %s. Any request for the old commit is void.",
		strings.TrimSuffix(cause, ":"))
}

// GiveUp is the error of an Outdated commit that has had all its repairs.
func (o Outcome) GiveUp() error {
	return fmt.Errorf(
		"its work was repaired %d times, and the base has moved again; resume it when the base is quieter. This time, %w",
		MaxRepairs, o.Err)
}

// Repair counts a repair of an Outdated commit, for work that has no loops of its
// own, and tells the owner. It fails when the session has had them all.
func (l *Landing) Repair(job *jobs.Job, o Outcome) error {
	if l.Try.Repairs >= MaxRepairs {
		return o.GiveUp()
	}
	l.Try.Repairs++
	why := prose.Line(o.Err.Error(), 300)
	job.Log("step", "", fmt.Sprintf("repair %d of at most %d: %s", l.Try.Repairs, MaxRepairs, why))
	job.Tell(fmt.Sprintf("Session %s %s This is repair %d of at most %d.",
		job.ID, o.Repairing(), l.Try.Repairs, MaxRepairs))
	return nil
}

// Replace makes l the landing of a commit that replaces the commit of old. old may be nil.
func (l *Landing) Replace(old *Landing) {
	if old != nil {
		l.Change.Replaces, l.Shown = old.OnRemote(), old.Shown
		l.Try = try{Session: old.Try.Session, Repairs: old.Try.Repairs}
	}
}
