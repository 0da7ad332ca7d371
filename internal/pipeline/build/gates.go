package build

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/gate"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// The gates, by the names that people see.
const (
	lintGate   = "plan lint"
	reviewGate = "plan review"
	verifyGate = "verify"

	IntegrityGate  = "test integrity"
	ImportsGate    = "imports"
	ComplianceGate = "plan compliance"
	RegressionGate = "regression"
	QAGate         = "QA"
	ProofGate      = "proof"
	QualityGate    = "quality"
	FidelityGate   = "scope fidelity"
	SecurityGate   = "security"
	AuditGate      = "audit"
)

// codeGates run one after the other, cheap ones first, and before any reviewer is paid.
var codeGates = []string{IntegrityGate, ImportsGate, ComplianceGate, RegressionGate, QAGate, ProofGate}

// Reviewer names the role that judges a gate. It returns "" for a gate that code decides.
func Reviewer(gate string) string {
	return map[string]string{
		QualityGate: "reviewer", FidelityGate: "oracle", SecurityGate: "security-reviewer", AuditGate: "auditor",
	}[gate]
}

// Gate is a gate's result on one commit.
type Gate struct {
	Name string `json:"name"`
	gate.Result
	Role   string `json:"role,omitempty"`   // the role that judged; empty if code did
	Commit string `json:"commit,omitempty"` // only in Earlier
	Waived bool   `json:"waived,omitempty"`

	Findings []Finding `json:"findings,omitempty"` // the role's
	Views    []View    `json:"views,omitempty"`    // of the QA commands
}

// View is a file that the QA commands have left to be shown, on the base and on the commit.
type View struct {
	Name   string     `json:"name"`
	Before store.File `json:"before"`
	After  store.File `json:"after"`
}

// Views returns the views of Head.
func (b Build) Views() []View {
	qa, _ := b.Gate(QAGate)
	return qa.Views
}

// ViewFiles returns the files of Head's views, except the files that have a Problem.
func (b Build) ViewFiles() (files []store.File) {
	for _, v := range b.Views() {
		files = append(files, v.Before, v.After)
	}
	return slices.DeleteFunc(files, func(f store.File) bool { return f.Problem != "" })
}

// Open reports whether the commit may pass. The proof gate is always open: its status is the proof's verdict, which
// only decides whether the owner is asked.
func (g Gate) Open() bool {
	return g.Status == gate.Pass || g.Status == gate.Inert || g.Waived || g.Name == ProofGate
}

// Verdict is what a role said, without what code has added.
func (g Gate) Verdict() string {
	return strings.TrimPrefix(strings.TrimPrefix(g.Detail, independent), notIndependent)
}

// rejected reports whether a role, and not code, has failed the commit.
func (g Gate) rejected() bool { return g.Role != "" && g.Status == gate.Fail }

// Word is the gate's status, and whether it was waived.
func (g Gate) Word() string {
	if g.Waived {
		return string(g.Status) + ", waived"
	}
	return string(g.Status)
}

func named(name string) func(Gate) bool { return func(g Gate) bool { return g.Name == name } }

func find(gates []Gate, name string) (Gate, bool) {
	if i := slices.IndexFunc(gates, named(name)); i >= 0 {
		return gates[i], true
	}
	return Gate{}, false
}

// Gate returns a gate's result on Head, if the gate has run.
func (b Build) Gate(name string) (Gate, bool) { return find(b.Gates, name) }

// EarlierVerdict returns a reviewer's last verdict on another commit, if there is one.
func (b Build) EarlierVerdict(name string) (Gate, bool) { return find(b.Earlier, name) }

// reviews lists the gates on this commit that are a role's verdict.
func (b Build) reviews() (names []string) {
	if !b.Short() {
		names = append(names, QualityGate, FidelityGate)
	}
	if b.Sensitive {
		names = append(names, SecurityGate)
	}
	return append(names, AuditGate)
}

// DueGates names the gates to run now: the next code gate or, once all code gates are open, every reviewer that has
// yet to judge.
func (b Build) DueGates() []string {
	for _, name := range codeGates {
		g, ran := b.Gate(name)
		if !ran {
			return []string{name}
		}
		if !g.Open() {
			return nil
		}
	}
	return slices.DeleteFunc(b.reviews(), func(name string) bool { return slices.ContainsFunc(b.Gates, named(name)) })
}

// Cleared reports whether every gate is open for Head. An older version stored builds with no proof.
func (b Build) Cleared() bool {
	return !slices.ContainsFunc(slices.Concat(codeGates, b.reviews()), func(name string) bool {
		g, ran := b.Gate(name)
		return name != ProofGate && (!ran || !g.Open())
	})
}

// closedGates lists the gates that hold the commit back. Reviewers' gates count only once every code gate is open.
func (b Build) closedGates() (closed []Gate) {
	for _, name := range slices.Concat(codeGates, b.reviews()) {
		if g, ran := b.Gate(name); ran && !g.Open() {
			closed = append(closed, g)
			if g.Role == "" {
				break
			}
		}
	}
	return closed
}

// waives matches the label of a gate's waiver.
func waives(gate string) func(string) bool {
	return func(label string) bool { return strings.HasPrefix(label, gate+", ") }
}

// voidGates drops each result on Head that keep rejects. A gate's waiver is dropped with its result.
func (t *transition) voidGates(keep func(Gate) bool) {
	for _, g := range t.Gates {
		if !keep(g) && g.Role != "" && g.Status != gate.CouldNotRun {
			g.Commit = t.Head
			t.Earlier = append(slices.DeleteFunc(t.Earlier, named(g.Name)), g)
		}
	}
	t.Gates = slices.DeleteFunc(t.Gates, func(g Gate) bool { return !keep(g) })
	if _, kept := t.Gate(ProofGate); !kept {
		t.Proof = nil
	}
	t.Waivers = slices.DeleteFunc(t.Waivers, func(label string) bool {
		return !waives(reviewGate)(label) &&
			!slices.ContainsFunc(t.Gates, func(g Gate) bool { return g.Waived && waives(g.Name)(label) })
	})
}

// voidPasses has the commit judged anew, against a task or plan that has changed.
// A role's rejection stands.
func (t *transition) voidPasses() { t.voidGates(func(g Gate) bool { return g.Waived || g.rejected() }) }

// moveHead sets Head, and voids every gate's result unless the commit is the same.
func (t *transition) moveHead(head string) {
	if head == t.Head {
		return
	}
	t.voidGates(func(Gate) bool { return false })
	t.Head = head
	t.do(Pack{head})
}

// Waived says that the owner has let the plan or commit past a gate that stopped the build.
type Waived struct {
	Gate    string
	Session string // the session that holds the signed yes
}

func (o Waived) apply(t *transition) {
	if o.Gate == reviewGate {
		t.adoptPlan(nil)
	} else if i := slices.IndexFunc(t.Gates, named(o.Gate)); i >= 0 {
		t.Gates[i].Waived = true
	} else {
		return
	}
	t.Waivers = append(t.Waivers, fmt.Sprintf("%s, by the owner's signed yes in session %s", o.Gate, o.Session))
}
