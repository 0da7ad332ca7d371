package build

import (
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Effect is something that follows from an outcome, outside the build's own state.
type Effect interface{ effect() }

type (
	// Log is a step in the session's log.
	Log struct{ Actor, Text string }
	// Tell is progress, posted in the chat.
	Tell struct{ Text string }
	// Score adds to a role's record whether its work held up.
	Score struct {
		Role string
		Held bool
	}
	// Tripped remembers, for later builds in the repository, that a gate has failed.
	Tripped struct{ Gate, Detail string }
	// Report adds a verdict's blockers to the findings ledger.
	Report struct {
		Run, Commit string
		Blockers    []string
	}
	// Pack saves a commit where another home can get it.
	Pack struct{ Commit string }
	// Name records that a commit is this build's, so that it can be looked up.
	Name struct{ Commit string }
	// VoidRequests withdraws the requests that the owner has yet to answer.
	VoidRequests struct{}
	// Wait pauses the session.
	Wait struct{ Next jobs.Next }
	// End is the session's one result.
	End struct {
		State  store.State
		Text   string
		Wake   string // the agent that is told of the result, if any
		Waiver Waiver // the waiver to offer, unless it is zero
	}
)

// Waiver is a gate, and the one plan or commit for which the owner may waive it.
type Waiver struct {
	Gate, Subject string
	Commit        string // set if Subject is a commit
	Failure       string
}

func (Log) effect()          {}
func (Tell) effect()         {}
func (Score) effect()        {}
func (Tripped) effect()      {}
func (Report) effect()       {}
func (Pack) effect()         {}
func (Name) effect()         {}
func (VoidRequests) effect() {}
func (Wait) effect()         {}
func (End) effect()          {}
