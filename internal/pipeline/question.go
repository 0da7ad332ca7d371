package pipeline

import (
	"cmp"
	"context"
	"errors"

	"github.com/ratatoskr/ratatoskr/internal/approval"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
	"github.com/ratatoskr/ratatoskr/internal/tools"
)

// exits are the ways in which a role can end its run without its form.
type exits struct {
	step  *step
	role  string
	taken *interruption
}

// tools returns Decline and, while the build has a question left, AskOwner.
func (e *exits) tools(t *collector, b build.Build) []tools.Tool {
	decline := declineForm.bind(t, func(_ context.Context, r refusal) error {
		err := r.check()
		if err == nil {
			e.taken = &interruption{build.Declined{Role: e.role, Reason: r.Reason}, e.role + " declined the task"}
		}
		return err
	})
	if !b.MayAsk() {
		return []tools.Tool{decline}
	}
	return []tools.Tool{askForm.bind(t, e.ask), decline}
}

// ask posts the question at once, because other todos may keep the step busy for a long time.
func (e *exits) ask(ctx context.Context, question build.Ask) error {
	if err := question.Check(); err != nil {
		return err
	}
	err := e.step.journal.decide(ctx, func(b build.Build) (build.Outcome, error) {
		if !b.MayAsk() {
			return nil, errors.New("this build has no question left; choose for yourself and say so, or decline")
		}
		return build.Asked{Role: e.role, Ask: question}, nil
	})
	if err != nil {
		return err
	}
	e.taken = cmp.Or(e.taken, &interruption{build.Continued{}, e.role + " has asked a question"})
	// The question is saved, so if posting it fails here, the next step posts it.
	_, _ = e.step.awaitAnswer(ctx, e.step.journal.now())
	return nil
}

// awaitAnswer posts the open question, unless it is already posted, and waits for the answer.
func (s *step) awaitAnswer(ctx context.Context, b build.Build) (build.Outcome, error) {
	number := b.OpenQuestion()
	q := b.Questions[number-1]
	reply, wait, err := approval.AwaitReply(ctx, s.job, s.state.Config, approval.Question{
		Number: number, Asker: q.Role, Text: q.Question, Options: q.Options, Default: q.Default,
	})
	if reply == nil {
		return build.Held{Next: wait}, err
	}
	return build.Answered(*reply), err
}
