package build

import (
	"fmt"
	"slices"

	"github.com/ratatoskr/ratatoskr/internal/gate"
	"github.com/ratatoskr/ratatoskr/internal/proof"
)

// Proved is the proof's report on Head.
type Proved struct {
	Report       proof.Report
	MergesAnyway bool // the repository merges whatever the verdict is
}

func (o Proved) apply(t *transition) {
	t.Proof = &o.Report
	result := gate.Result{Status: gate.Status(o.Report.Verdict), Detail: o.Report.Numbers()}
	t.addGate(Gate{Name: ProofGate, Result: result})
	testable := proof.Report{Untested: slices.DeleteFunc(slices.Clone(o.Report.Untested), func(u proof.Untested) bool {
		return !u.Tried
	})}
	if o.MergesAnyway || t.AskedForTests || len(testable.Untested) == 0 {
		return
	}
	t.AskedForTests = true
	t.sendBack("Code took back or broke each hunk of your change, and for these no test failed. Add a test that would " +
		"notice, or remove what the task does not need. If no honest test could notice one, change nothing and say " +
		"why in your summary: the build then goes on, marked as unproven.\n" + testable.Places(30))
	// No gate has failed yet, so a gate that fails the same commit must still send it back.
	t.ReworkOf = ""
}

// WhyAsk is the reason that the merge needs the owner's yes under a repository's `merge`, or "".
func (b Build) WhyAsk(merge string) string {
	switch {
	case merge == "auto", merge == "proven" && b.Proof != nil && b.Proof.Verdict == proof.Proven:
		return ""
	case merge == "proven" && b.Proof != nil:
		return fmt.Sprintf("only proven work merges unasked (`merge: proven`), and this is %s", b.Proof.Verdict)
	case merge == "proven":
		return "only proven work merges unasked (`merge: proven`), and this has no proof"
	}
	return "a build in this repository merges only on your word (`merge: approve`)"
}
