package main

import (
	"encoding/json"
	"sync/atomic"

	"github.com/ratatoskr/ratatoskr/examples/internal/stage"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/plan"
)

// script plays every role, for the commit that is being redone.
type script struct{ work atomic.Pointer[work] }

type brief struct {
	Size     string    `json:"size"`
	Goal     string    `json:"goal"`
	Criteria []string  `json:"criteria"`
	Plan     plan.Plan `json:"plan"`
}

type bash struct {
	Command string `json:"command"`
}

// answer tells the roles apart by the tool with which each must end. Reviewers always
// approve, so only code can stop a build.
func (s *script) answer(t *stage.Turn) {
	w := s.work.Load()
	switch {
	case t.Offered("SubmitBrief"):
		criteria := []string{"The files are the commit's."}
		t.Call("SubmitBrief", encode(brief{"standard", w.plan.Todos[0].Title, criteria, w.plan}))
	case t.Offered("SubmitRisks"):
		t.Call("SubmitRisks", `{"risks": []}`)
	case t.Offered("SubmitPlan"):
		t.Call("SubmitPlan", encode(w.plan))
	case t.Offered("SubmitVerdict"):
		t.Call("SubmitVerdict", `{"verdict": "approve"}`)
	case t.Offered("SubmitWork"):
		for _, command := range w.commands {
			t.Call("Bash", encode(bash{command}))
		}
		t.Call("SubmitWork", `{"summary": "The files are now as the commit has them."}`)
	default:
		t.Say("(scripted) Noted.")
	}
}

func encode[T brief | plan.Plan | bash](input T) string {
	data, _ := json.Marshal(input) // strings and slices of them always encode
	return string(data)
}
