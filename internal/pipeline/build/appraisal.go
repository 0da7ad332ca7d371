package build

import (
	"fmt"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/proof"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Fetched is the pull request that is to be appraised. Its Ground is the commit at which it branches off its base.
type Fetched struct {
	Ground
	Head string // one commit with its whole change
	Name string // for people: which pull request, at which commit
}

func (o Fetched) apply(t *transition) {
	t.standOn(o.Ground)
	t.Head, t.Appraised = o.Head, o.Name
	t.log("", "it looks at %s", o.Name)
}

// PullProved is the proof's report on the fetched pull request.
type PullProved struct{ Report proof.Report }

func (o PullProved) apply(t *transition) {
	t.Proof = &o.Report
	t.log("", "the proof: %s. %s", o.Report.Verdict, o.Report.Numbers())
}

// PullJudged is the reviewer's verdict on the fetched pull request, or the reason that there is none.
type PullJudged struct {
	Verdict Verdict
	Silence string
}

func (o PullJudged) apply(t *transition) {
	state, verdict := store.Done, o.Verdict.String()
	if o.Silence != "" {
		state, verdict = store.Failed, "There is no verdict: "+o.Silence
	}
	t.end(End{State: state, Text: strings.TrimSpace(paragraphs(
		fmt.Sprintf("Review of %s. Nothing was changed or posted on the forge.", t.Appraised),
		"The reviewer:\n"+prose.Quote(verdict),
		t.verdict(),
		quoteAny(t.Proof.Places(10)+prose.Ends(t.Proof.Failure, 4<<10)),
	))})
}
