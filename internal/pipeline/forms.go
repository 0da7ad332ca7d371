package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync"

	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/plan"
	"github.com/ratatoskr/ratatoskr/internal/tools"
)

// form is a tool call with which a role ends its run.
type form[T any] struct {
	spec tools.Spec[T]
	help string
}

var (
	briefForm = form[build.Brief]{tools.Define[build.Brief]("SubmitBrief"), "Hand in the brief."}
	risksForm = form[risks]{tools.Define[risks]("SubmitRisks"), "Hand in the risks. An empty list is a fair answer."}
	planForm  = form[plan.Plan]{tools.Define[plan.Plan]("SubmitPlan"),
		"Hand in the whole plan. Code lints it, and a reviewer judges it."}
	workForm = form[build.Work]{tools.Define[build.Work]("SubmitWork"),
		"Hand in your work. Code then compares the files with your scope and runs the checks."}
	verdictForm = form[build.Verdict]{tools.Define[build.Verdict]("SubmitVerdict"),
		"Hand in your verdict. An approval with a blocker counts as a rejection."}

	askForm = form[build.Ask]{tools.Define[build.Ask]("AskOwner"),
		"Ask what only the owner can decide, when a wrong guess would waste the work. " +
			"This ends your run; you run again with the answer."}
	declineForm = form[refusal]{tools.Define[refusal]("Decline"),
		"End the whole build as failed, for good, because the task cannot be done honestly."}
)

type risks struct {
	Risks []string `json:"risks" jsonschema:"each a risk, with its evidence and what the plan should do about it"`
}

type refusal struct {
	Reason string `json:"reason" jsonschema:"for the owner: what you found, and what would make it possible"`
}

func (r refusal) check() error {
	if strings.TrimSpace(r.Reason) == "" {
		return errors.New("the reason is empty")
	}
	return nil
}

// maxRefused is how many hand-ins of one run may fail their check.
const maxRefused = 3

// collector counts the forms that one run hands in. A provider may call tools from goroutines of its own.
type collector struct {
	mu       sync.Mutex
	received int
	refusals []error
}

// finished reports whether the run is over.
func (t *collector) finished() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.received > 0 || len(t.refusals) >= maxRefused
}

// bind returns the form's tool. The tool passes each form to accept, and records the result in t.
func (f form[T]) bind(t *collector, accept func(context.Context, T) error) tools.Tool {
	tool := f.spec.Bind(f.help, func(ctx context.Context, in T) (string, error) {
		return "Recorded. Your run is over.", accept(ctx, in)
	})
	call := tool.Call
	tool.Call = func(ctx context.Context, input json.RawMessage) (string, error) {
		t.mu.Lock()
		defer t.mu.Unlock()
		output, err := call(ctx, input)
		if err != nil {
			t.refusals = append(t.refusals, err)
			return "", err
		}
		t.received++
		return output, nil
	}
	return tool
}
