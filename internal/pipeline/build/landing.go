package build

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/landing"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Prepared reports whether Landing is the landing of Head.
func (b Build) Prepared() bool { return b.Landing != nil && b.Landing.Judged() == b.Head }

// IsAbout reports whether a request is about Head. The request may name the signed copy of Head instead. Proof and
// Views belong to a request only if it is about Head.
func (b Build) IsAbout(a store.Approval) bool {
	return a.Commit == b.Head || slices.Contains(b.Shown, landing.Shown{Commit: b.Head, Code: a.Code})
}

// Landed is the result of one step of the landing.
type Landed struct {
	Landing landing.Landing
	Outcome landing.Outcome
	Repo    string // the repository's name, for people
}

func (o Landed) apply(t *transition) {
	l := o.Landing
	t.Landing, t.Pushed, t.Shown = &l, l.OnRemote(), l.Shown
	t.Pull = cmp.Or(l.Number, t.Pull)
	switch o.Outcome.Kind {
	case landing.Pending, landing.Ended:
		Held{o.Outcome.Next}.apply(t)
	case landing.Merged:
		t.finish(fmt.Sprintf("Merged into %s of %s, as %s", l.Change.Base, o.Repo, l.MergedAs()))
	case landing.Ready:
		checks := string(l.Try.Verdict.Light)
		if failed := l.Try.Verdict.Optional; failed != "" {
			checks += ", but one that is not required has not passed: " + prose.Line(failed, 500)
		}
		t.finish(fmt.Sprintf("Ready in %s, and yours to merge (`merge: never`): %s. Checks: %s", o.Repo, l.Name(), checks))
	case landing.Red:
		t.mendRed(o.Outcome)
	case landing.Outdated:
		t.startRepair(o.Outcome)
	}
}

// Overtaken says that the pull request has merged at an earlier commit, while the build was back at work.
type Overtaken struct {
	Landing landing.Landing // the landing of the earlier commit
	Kept    string          // where the later work is
}

func (o Overtaken) apply(t *transition) {
	o.Landing.Merged = true
	t.Landing = &o.Landing
	text := fmt.Sprintf("Pull request #%d has merged at %.12s, while the build was back at work.", t.Pull, t.Pushed)
	if t.Head != t.Pushed {
		text += " Nothing that it has done since is merged; ask anew if that is still wanted. " + o.Kept
	}
	t.end(End{State: store.Done, Text: text})
}

func (t *transition) finish(ending string) {
	t.end(End{State: store.Done, Text: fmt.Sprintf("%s.\n%s\n%s",
		ending, prose.Quote(prose.Line(t.Brief.Goal, 300)+t.corrected()), strings.TrimSpace(t.Evidence(200)))})
}

// corrected returns a warning that the goal is out of date, if a person has since corrected the task.
func (b Build) corrected() string {
	if b.Steered == 0 {
		return ""
	}
	return fmt.Sprintf("\nThat was the first goal, and %s followed.", prose.Count(b.Steered, "correction"))
}

// leaveLanding takes the commit off its way to the base. The next landing gathers its evidence anew.
func (t *transition) leaveLanding() {
	if t.Phase == Landing {
		t.Landing = nil
		t.do(VoidRequests{})
	}
}

func (t *transition) mendRed(o landing.Outcome) {
	if t.Loops.RedCI >= maxReturns || t.Loops.Stalled == t.Head {
		t.fail(o.Err.Error())
		return
	}
	t.Loops.RedCI++
	t.do(Tripped{"CI", o.Detail})
	t.countFailure()
	t.tell("goes back to work, because the checks on %s failed.", t.Landing.Name())
	t.sendBack("The checks on the pushed commit failed:\n" + o.Detail)
}

// startRepair starts a repair, within the limit. A repair that follows a lower build's new commit is not counted,
// because the lower build's own limits bound how often that happens.
func (t *transition) startRepair(o landing.Outcome) {
	switch {
	case o.Below:
		t.log("", "a repair that is not counted: %v", o.Err)
	case t.Loops.Repairs >= landing.MaxRepairs:
		t.fail(o.GiveUp().Error())
		return
	default:
		t.Loops.Repairs++
		t.log("", "repair %d of at most %d: %s", t.Loops.Repairs, landing.MaxRepairs, prose.Line(o.Err.Error(), 300))
	}
	t.tell("%s", o.Repairing())
	t.leaveLanding()
	t.Phase, t.Repair = Repairing, &Repair{Commit: t.Head, Failure: o.Detail}
}

// Rebased says that the work is on a new base, with conflict markers where it did not merge.
// The move undoes the archiving of the build's OpenSpec change.
type Rebased struct {
	Ground
	Head      string
	Conflicts []string
}

func (o Rebased) apply(t *transition) {
	t.FirstBase = cmp.Or(t.FirstBase, t.Base)
	t.standOn(o.Ground)
	t.moveHead(o.Head)
	t.Archived, t.Conflicts = nil, appendNew(t.Conflicts, o.Conflicts...)
	t.Loops = loops{Repairs: t.Loops.Repairs, Failures: t.Loops.Failures}
	t.log("", "the work is moved onto %.12s, with %s", t.Base, prose.Count(len(o.Conflicts), "conflict"))

	why := "Other work has reached the base since, and your folder has both merged. Keep what each side " +
		"set out to do. A test that came with the base may have to follow your change; a reviewer judges that."
	if len(o.Conflicts) > 0 {
		why += "\nThese files did not merge. Resolve git's conflict markers in them, where the base's side comes first. " +
			"A file with no markers is binary, or one side has deleted or moved it:\n" + prose.Bullets(o.Conflicts, 300)
	}
	if t.Repair.Failure != "" {
		why += "\nThe checks failed on the merged tree:\n" + t.Repair.Failure
	}
	if len(o.Conflicts) == 0 && t.Repair.Failure == "" {
		t.Phase, t.Repair = Judging, nil
		return
	}
	t.sendBack(why)
	// No gate has judged this commit yet, so a gate that fails it must still send it back.
	t.ReworkOf = ""
}
