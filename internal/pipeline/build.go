package pipeline

import (
	"slices"

	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/gate"
	"github.com/ratatoskr/ratatoskr/internal/landing"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/plan"
	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// Phase is where a build stands.
type Phase string

const (
	priming    Phase = "prime"
	triaging   Phase = "triage"
	consulting Phase = "consult"
	planning   Phase = "plan"
	reviewing  Phase = "review"
	executing  Phase = "execute" // each todo is verified as it is handed in
	judging    Phase = "final"   // the final wave, and then the audit
	leaving    Phase = "land"
)

// Phases returns them in the order in which a build meets them.
func Phases() []Phase {
	return []Phase{priming, triaging, consulting, planning, reviewing, executing, judging, leaving}
}

// How often each loop may run before the build stops.
const (
	maxRounds     = 3 // of plan review
	maxTries      = 3 // of one todo
	maxAmendments = 4
	maxReturns    = 2 // to execute: from the final wave, from the audit, and from red CI
)

// Build is a build's state. Its JSON form is stored.
type Build struct {
	Order
	Phase   Phase  `json:"phase"`
	Session string `json:"session"` // that ran it last; another one has resumed it
	Place   string `json:"place"`   // the home in whose mirror its commits are
	Steps   int    `json:"steps"`
	Steered int    `json:"steered,omitempty"` // corrections that have been heeded
	Loops   loops  `json:"loops"`

	Base  string `json:"base"`
	Head  string `json:"head"`            // the base, and one commit with all verified work
	Test  string `json:"test,omitempty"`  // as detected on the base
	Guide string `json:"guide,omitempty"` // the base's AGENTS.md or CLAUDE.md

	Brief    Brief      `json:"brief"`
	Advice   []advice   `json:"advice,omitempty"`
	Plan     *plan.Plan `json:"plan,omitempty"`
	Feedback string     `json:"feedback,omitempty"` // why the planner is asked again
	Approved string     `json:"approved,omitempty"` // the hash of the plan that passed review

	Todos    map[string]*Progress `json:"todos,omitempty"` // by id
	Rework   string               `json:"rework,omitempty"`
	Trees    int                  `json:"trees,omitempty"`    // worktrees made so far
	Archived []string             `json:"archived,omitempty"` // paths that the conductor itself changed
	Notes    []string             `json:"notes,omitempty"`    // only ever appended to

	Gates   []Gate   `json:"gates,omitempty"` // on Head
	Waivers []string `json:"waivers,omitempty"`
	Uses    []Use    `json:"uses,omitempty"`

	Landing *landing.Landing `json:"landing,omitempty"`
	Pushed  string           `json:"pushed,omitempty"` // the commit on the remote branch
}

// loops counts against the limits above.
type loops struct {
	Rounds     int    `json:"rounds,omitempty"`
	Amendments int    `json:"amendments,omitempty"`
	Final      int    `json:"final,omitempty"`
	Audit      int    `json:"audit,omitempty"`
	RedCI      int    `json:"red_ci,omitempty"`
	Stalled    string `json:"stalled,omitempty"` // a commit that rework left as it was
}

type advice struct {
	Role  string   `json:"role"`
	Risks []string `json:"risks"`
}

// Progress is how far one todo has come.
type Progress struct {
	Digest string `json:"digest"` // of what it was asked to do
	Done   bool   `json:"done,omitempty"`
	Again  bool   `json:"again,omitempty"` // an earlier form of it is done, so it may need no change

	Tree   int      `json:"tree,omitempty"` // its worktree's number
	From   string   `json:"from,omitempty"` // the commit that is cut from
	Commit string   `json:"commit,omitempty"`
	Litter []string `json:"litter,omitempty"`
	Moved  bool     `json:"moved,omitempty"` // that worktree is in another home

	Handed  *work  `json:"handed,omitempty"` // and not yet verified
	Tries   int    `json:"tries,omitempty"`
	Failed  string `json:"failed,omitempty"`  // the commit of the last try
	Problem string `json:"problem,omitempty"` // with that
	Stuck   bool   `json:"stuck,omitempty"`   // only another plan can help
}

// Gate is a gate's word on one commit.
type Gate struct {
	Name string `json:"name"`
	gate.Result
	Role   string `json:"role,omitempty"` // that judged, if it was not code
	Waived bool   `json:"waived,omitempty"`
}

// Open reports whether the commit may pass.
func (g Gate) Open() bool { return g.Status == gate.Pass || g.Status == gate.Inert || g.Waived }

// rejected reports whether a role, and not code, has failed the commit.
func (g Gate) rejected() bool { return g.Role != "" && g.Status == gate.Fail }

// Use is what a role was offered, and what it took.
type Use struct {
	Role      string   `json:"role"`
	Runs      int      `json:"runs"`
	Providers []string `json:"providers"`
	Declared  []string `json:"declared"`
	Used      []string `json:"used"`
}

// afresh gives every loop its full length again, which only a person brings
// about. A model's rejection stands: asking again would be a throw of the dice.
func (b *Build) afresh() {
	b.Loops = loops{}
	for _, p := range b.Todos {
		p.afresh()
	}
	b.Gates = slices.DeleteFunc(b.Gates, func(g Gate) bool { return !g.Open() && !g.rejected() })
}

func (p *Progress) afresh() { p.Tries, p.Failed, p.Stuck = 0, "", false }

// voidPasses has the commit judged anew, against a task or plan that has changed.
// A role's rejection stands here too.
func (b *Build) voidPasses() {
	b.Gates = slices.DeleteFunc(b.Gates, func(g Gate) bool { return !g.Waived && !g.rejected() })
}

// moveHead voids the final wave if the commit is another.
func (r *run) moveHead(head string) {
	if head != r.Head {
		r.Head, r.Gates = head, nil
		r.keep()
	}
}

func (r *run) keep() {
	r.job.Kept = "Its work is kept on the branch " + r.branch() + " of " + r.mirrors.Dir(r.repo) + "."
}

// rework sends the commit back to an executor.
func (r *run) rework(why string) {
	delete(r.Todos, reworkID)
	r.Phase, r.Rework = executing, why
	r.log("", "back to execute: %s", prose.Line(why, 300))
}

func (r *run) branch() string {
	if r.Change != "" {
		return fence.BranchPrefix + "build-" + r.Change + "-" + r.job.Work
	}
	return fence.BranchPrefix + "build-" + r.job.Work
}

// trivial reports whether the short road applies, which has fewer roles and
// every gate that is code.
func (b *Build) trivial() bool {
	return b.Brief.Size == trivial && (b.Plan == nil || len(b.Plan.Todos) == 1)
}

func appendNew(list []string, items ...string) []string {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
