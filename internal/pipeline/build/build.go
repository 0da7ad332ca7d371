// Package build is the state of a build, and the rules by which it changes.
//
// It is a state machine that does no I/O. Each phase's work ends in an Outcome, and
// Next takes a Build and an Outcome to the next Build and its Effects. Nothing else
// changes a phase, counts a loop or voids a verdict.
//
//	prime → triage → consult → plan → review → execute → final → land
//	           └───── short road ───────┘         ↑ ↑───────┴──────┤
//	                                              └──── repair ←───┘
//
// The build of an issue starts with the phase read, before prime. The review of a pull request has only the phase
// appraise.
//
// Whatever the outcomes, these hold: work is executed only under a plan that passed
// review, a commit lands only with every gate open and after the builds before it, and
// only a person can give a loop more rounds than its limit.
package build

import (
	"slices"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/landing"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/plan"
	"github.com/ratatoskr/ratatoskr/internal/proof"
)

// Phase is where a build stands.
type Phase string

// The phases.
const (
	Reading    Phase = "read" // only if the task is an issue
	Priming    Phase = "prime"
	Triaging   Phase = "triage"
	Consulting Phase = "consult"
	Planning   Phase = "plan"
	Reviewing  Phase = "review"
	Executing  Phase = "execute" // each todo is verified as it is handed in
	Judging    Phase = "final"   // the gates on the commit
	Landing    Phase = "land"
	Repairing  Phase = "repair"   // the work moves to a new base
	Appraising Phase = "appraise" // the only phase of a ReviewPull
)

// Phases returns the phases that a build may pass through, in order. Repairing is left out, since it leads back.
func Phases() []Phase {
	return []Phase{Priming, Triaging, Consulting, Planning, Reviewing, Executing, Judging, Landing}
}

// How often each loop may run.
const (
	maxRounds     = 3 // of plan review
	maxTries      = 3 // of one todo
	maxAmendments = 4
	maxReturns    = 2 // to an executor: from the gates, from the audit, and from red CI
	maxFailures   = 2 // on the short road
	maxQuestions  = 3
)

// Mode is how far a build goes.
type Mode string

// The modes. The `pipeline` key in sessions.yml uses the same spelling for the first three.
const (
	ToCode     Mode = ""
	PlanOnly   Mode = "plan"        // it ends with the reviewed plan
	ReviewPlan Mode = "review-plan" // the task is a plan, to be judged
	ReviewPull Mode = "review-pull" // anyone's pull request is proved and judged
)

// Road decides which roles a build meets. The gates that code decides run on both roads.
type Road string

const shortRoad, fullRoad Road = "short", "full"

// Order is what a build is asked to do.
type Order struct {
	Repo   string `json:"repo,omitempty"`   // a listed repository's name,
	Path   string `json:"path,omitempty"`   // or any repository's absolute path
	Task   string `json:"task,omitempty"`   // in a person's or an agent's words,
	Change string `json:"change,omitempty"` // or an OpenSpec change on the base,
	Issue  int    `json:"issue,omitempty"`  // or an issue on the repository's forge,
	Label  *Label `json:"label,omitempty"`  // the label that asked for Issue, if any
	Review string `json:"review,omitempty"` // the pull request of a ReviewPull
	Chat   string `json:"chat,omitempty"`   // what led up to the task
	Mode   Mode   `json:"mode,omitempty"`
	// After lists the work of the builds that must merge first. Each comes after the builds that it depends on.
	After []string `json:"after,omitempty"`

	// These three come from a session type. System and Model apply to the planner and the executors.
	System  string        `json:"system,omitempty"`
	Model   string        `json:"model,omitempty"`
	Timeout time.Duration `json:"timeout,omitempty"` // of each agent run

	Wake   string `json:"wake,omitempty"`   // the agent that hears of the outcome,
	Typed  bool   `json:"typed,omitempty"`  // unless the owner typed the order and it merged
	Owners bool   `json:"owners,omitempty"` // the owner gave or approved this very order
}

// Build is a build's state. Its JSON form is stored, and later versions must read it.
type Build struct {
	Order
	Phase    Phase  `json:"phase"`
	Road     Road   `json:"road,omitempty"`
	Session  string `json:"session"` // the last to run the build; a new id means a resume
	Place    string `json:"place"`   // the home in whose mirror its commits are
	Steps    int    `json:"steps"`
	Steered  int    `json:"steered,omitempty"`  // corrections that have been heeded
	Declined bool   `json:"declined,omitempty"` // a declined build cannot be resumed
	Loops    loops  `json:"loops"`

	Base      string `json:"base"`
	FirstBase string `json:"first_base,omitempty"` // the original Base, if a repair has changed it
	Head      string `json:"head"`                 // the base, and one commit with all verified work
	Test      string `json:"test,omitempty"`       // as detected on the base
	Broken    string `json:"broken,omitempty"`     // Test's output, if no test passes on the base
	Guide     string `json:"guide,omitempty"`      // the base's AGENTS.md or CLAUDE.md

	Needs     []int  `json:"needs,omitempty"`     // the issues that Issue depends on
	Appraised string `json:"appraised,omitempty"` // the pull request and the commit that Review named

	Layers []Layer `json:"layers,omitempty"` // the part of Base that is other builds' work

	Brief     Brief      `json:"brief"`
	Advice    []Advice   `json:"advice,omitempty"`
	Questions []Question `json:"questions,omitempty"`

	Plan     *plan.Plan `json:"plan,omitempty"`
	Planner  string     `json:"planner,omitempty"`   // the role that wrote it
	Trial    string     `json:"trial,omitempty"`     // how its checks did on the base; empty until tried
	SentBack bool       `json:"sent_back,omitempty"` // code has refused a plan for its checks; it does so once
	Feedback string     `json:"feedback,omitempty"`  // why the plan must change
	Approved string     `json:"approved,omitempty"`  // the hash of the plan that passed review
	Cautions []string   `json:"cautions,omitempty"`  // the plan review's lesser findings

	Todos     map[string]Progress `json:"todos,omitempty"`     // by id
	Rework    string              `json:"rework,omitempty"`    // why the commit has come back
	ReworkOf  string              `json:"rework_of,omitempty"` // the commit that has come back
	Repair    *Repair             `json:"repair,omitempty"`
	Conflicts []string            `json:"conflicts,omitempty"` // the paths that did not merge, in any repair
	Trees     int                 `json:"trees,omitempty"`     // worktrees made so far
	Archived  []string            `json:"archived,omitempty"`  // paths that the conductor itself changed
	Notes     []string            `json:"notes,omitempty"`     // what the executors said
	Replies   []Answer            `json:"replies,omitempty"`   // the executors' answers to review comments

	// If an agent has changed the set-up's inputs, the set-up gets the repository's credentials only on the owner's yes.
	Withheld *Withheld `json:"withheld,omitempty"`
	Allowed  string    `json:"allowed,omitempty"` // the last commit whose inputs the owner allowed

	Inspected string   `json:"inspected,omitempty"` // the commit that Sensitive is about
	Sensitive bool     `json:"sensitive,omitempty"`
	Gates     []Gate   `json:"gates,omitempty"`   // on Head
	Earlier   []Gate   `json:"earlier,omitempty"` // each reviewer's last verdict on another commit
	Waivers   []string `json:"waivers,omitempty"` // each starts with its gate's name and a comma
	Uses      []Use    `json:"uses,omitempty"`

	Proof         *proof.Report `json:"proof,omitempty"`           // on Head
	AskedForTests bool          `json:"asked_for_tests,omitempty"` // untested hunks were sent back; that happens once

	Landing *landing.Landing `json:"landing,omitempty"`
	Pull    int              `json:"pull,omitempty"`   // the number of its pull request, which outlasts a Landing
	Pushed  string           `json:"pushed,omitempty"` // the commit on the remote branch
	Shown   []landing.Shown  `json:"shown,omitempty"`  // the requests for this commit and for earlier ones
}

// loops counts the rounds of each loop, for the limits above.
type loops struct {
	Rounds     int    `json:"rounds,omitempty"`
	Amendments int    `json:"amendments,omitempty"`
	Final      int    `json:"final,omitempty"`
	Audit      int    `json:"audit,omitempty"`
	RedCI      int    `json:"red_ci,omitempty"`
	Repairs    int    `json:"repairs,omitempty"`
	Failures   int    `json:"failures,omitempty"`
	Excusing   bool   `json:"excusing,omitempty"` // the planner was asked about tests that the plan does not excuse
	Stalled    string `json:"stalled,omitempty"`  // a commit that rework left as it was
}

// Advice is the risks that one role sees.
type Advice struct {
	Role  string   `json:"role"`
	Risks []string `json:"risks"`
}

// Repair is a move to a new base that an executor has yet to finish.
type Repair struct {
	Commit  string `json:"commit"`            // the work, on its old base
	Failure string `json:"failure,omitempty"` // the output of checks that failed on the merged tree
}

// Use records the tools that a role was offered, and the tools that it used.
type Use struct {
	Role      string   `json:"role"`
	Runs      int      `json:"runs"`
	Providers []string `json:"providers"`
	Declared  []string `json:"declared"`
	Used      []string `json:"used"`
}

// New returns a build that has not begun.
func New(o Order) Build {
	switch {
	case o.Issue != 0:
		return Build{Order: o, Phase: Reading}
	case o.Mode == ReviewPull:
		return Build{Order: o, Phase: Appraising}
	}
	return Build{Order: o, Phase: Priming}
}

// Short reports whether the build is on the short road.
func (b Build) Short() bool {
	if b.Road == "" { // an older version stored the build
		return b.Brief.Size == Trivial && (b.Plan == nil || len(b.Plan.Todos) == 1)
	}
	return b.Road == shortRoad
}

// MayWrite reports whether an executor may have tools that write.
func (b Build) MayWrite() bool {
	return b.Phase == Executing && b.Plan != nil && b.Plan.Hash() == b.Approved
}

// NeedsModel reports whether the next step may run a role.
func (b Build) NeedsModel() bool { return b.Phase != Landing && b.Phase != Reading }

// Repaired reports whether a moved base has sent the build back.
func (b Build) Repaired() bool { return b.Loops.Repairs > 0 }

func appendNew(list []string, items ...string) []string {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(slices.Clip(list), item)
		}
	}
	return list
}
