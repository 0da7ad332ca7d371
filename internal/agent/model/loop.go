package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/tools"
)

const (
	// MaxSteps bounds the model calls of one run.
	MaxSteps = 200
	// Retries is how often a run that has progress to lose repeats a failed call.
	Retries = 2
	// OutputBudget bounds, in bytes, the tool output that a conversation holds.
	OutputBudget = 256 << 10

	maxRetryWait = 30 * time.Second

	droppedNote = "[This output was dropped to save room. Call the tool again if you need it.]"
	clippedNote = "\n[Cut here: the calls of one message returned too much. Ask for less at a time.]"
	cutNote     = "\n\n[The answer was cut off at the model's token limit.]"
)

// ErrSteps ends a run that passes MaxSteps.
var ErrSteps = fmt.Errorf("the model was still calling tools after %d steps", MaxSteps)

// Step is one message of the model. M is that message as its API wants it back.
type Step[M any] struct {
	Message M
	Text    string
	Calls   []Call
	Usage   Usage
	Cut     bool // the message ran into a token limit
	Paused  bool // the server wants to be asked again, to go on with its own tools
	Stale   bool // what came before this message has been shortened since
}

// Call is a tool call that the model asked for. Loop fills in the outcome.
type Call struct {
	ID    string
	Name  string
	Input json.RawMessage

	Output string // never empty, which some servers refuse
	Failed bool
}

// Ask makes one model call. A Step that comes with an error may hold a Usage.
type Ask[M any] func(ctx context.Context, history []Step[M]) (Step[M], error)

// Loop implements Provider.Run: it asks, and runs the tools asked for one by
// one, until the model answers.
func Loop[M any](ctx context.Context, req Request, ask Ask[M]) (string, error) {
	var history []Step[M]
	for range MaxSteps {
		step, err := persist(ctx, ask, history)
		var capped error
		if step.Usage != (Usage{}) {
			capped = req.Spent(step.Usage)
		}
		switch {
		case ctx.Err() != nil:
			return "", context.Cause(ctx)
		case err != nil:
			return "", err
		case len(step.Calls) == 0 && !step.Paused:
			return step.answer()
		case capped != nil:
			return "", capped
		}
		if step.run(ctx, req.Tools); req.Finished != nil && req.Finished() {
			return "", nil
		}
		history = append(history, step)
		trim(history)
	}
	return "", ErrSteps
}

// persist repeats a call that meets passing trouble, unless it is the first:
// then nothing is lost, and the caller can turn to another provider at once.
func persist[M any](ctx context.Context, ask Ask[M], history []Step[M]) (Step[M], error) {
	for attempt := 0; ; attempt++ {
		step, err := ask(ctx, history)
		down, ok := errors.AsType[*UnavailableError](err)
		if !ok || down.Trouble == Setup || len(history) == 0 || attempt == Retries {
			return step, err
		}
		wait := max(time.Second<<attempt, time.Until(down.Until))
		if wait > maxRetryWait {
			return step, err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return step, err
		}
	}
}

func (s Step[M]) answer() (string, error) {
	switch {
	case !s.Cut:
		return s.Text, nil
	case s.Text == "":
		return "", errors.New("the model reached its token limit before it began to answer")
	}
	return s.Text + cutNote, nil
}

func (s Step[M]) run(ctx context.Context, offered []tools.Tool) {
	room := OutputBudget
	for i := range s.Calls {
		call := &s.Calls[i]
		tool := slices.IndexFunc(offered, func(t tools.Tool) bool { return t.Name == call.Name })
		var err error
		switch {
		case ctx.Err() != nil:
			return
		case tool < 0:
			err = fmt.Errorf("there is no tool named %q", call.Name)
		case s.Cut && i == len(s.Calls)-1:
			// Half of an input can be valid, and would write half of a file.
			err = errors.New("not run: your message was cut off at the token limit; do this in smaller calls")
		default:
			call.Output, err = offered[tool].Call(ctx, call.Input)
		}
		if err != nil {
			call.Output, call.Failed = err.Error(), true
		}
		if len(call.Output) > room {
			call.Output = strings.ToValidUTF8(call.Output[:room], "") + clippedNote
		}
		room = max(0, room-len(call.Output))
		call.Output = cmp.Or(call.Output, "(no output)")
	}
}

// trim drops the oldest outputs that the model has seen once the budget is
// passed. It frees half, because every change forfeits the prompt cache.
func trim[M any](history []Step[M]) {
	size := 0
	for _, step := range history {
		for _, call := range step.Calls {
			size += len(call.Output)
		}
	}
	if size <= OutputBudget {
		return
	}
	for i := range len(history) - 1 {
		for j, call := range history[i].Calls {
			if gain := len(call.Output) - len(droppedNote); gain > 0 && size > OutputBudget/2 {
				history[i].Calls[j].Output = droppedNote
				size -= gain
			}
		}
	}
	for i := range history {
		history[i].Stale = true
	}
}
