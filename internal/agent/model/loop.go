package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/tools"
)

const (
	// MaxSteps bounds the model calls of one run.
	MaxSteps = 1000
	// Retries is how often a run that has progress to lose repeats a failed call.
	Retries = 2
	// MaxWait is how long such a run waits for a reset that the server has stated.
	MaxWait = 15 * time.Minute

	cutNote = "\n\n[The answer was cut off at the model's token limit.]"
)

// ErrSteps ends a run that passes MaxSteps.
var ErrSteps = fmt.Errorf("the model was still calling tools after %d steps", MaxSteps)

// Step is one message of the model. M is that message as its API wants it back.
type Step[M any] struct {
	Message M
	Size    int // of Message, in bytes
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
	// Abridged says that Input has been shortened, and replaces the input in the step's Message.
	Abridged bool

	Output string // never empty, which some servers refuse
	Failed bool
}

// Conversation is what one model call is given, besides the system prompt.
type Conversation[M any] struct {
	Prompt    string
	History   []Step[M]
	NoTools   bool
	Draft     *Draft
	MaxOutput int // tokens that the window leaves for the reply; zero if that is unknown
}

// Ask makes one model call. A Step that comes with an error may hold a Usage.
type Ask[M any] func(context.Context, Conversation[M]) (Step[M], error)

// run is one Loop.
type run[M any] struct {
	Request
	ask    Ask[M]
	capped error // from Spent
	steps  int

	history []Step[M]
	fitting
}

// Loop implements Provider.Run: it asks, and runs the tools asked for one by
// one, until the model answers.
func Loop[M any](ctx context.Context, req Request, ask Ask[M]) (string, error) {
	r := &run[M]{Request: req, ask: ask, fitting: newFitting(req)}
	var said Said
	var repeats Repeats
	for ; r.steps < MaxSteps; r.steps++ {
		step, err := r.next(ctx)
		switch {
		case ctx.Err() != nil:
			return "", context.Cause(ctx)
		case err != nil:
			return "", err
		case len(step.Calls) == 0 && !step.Paused:
			return step.answer(said)
		case r.capped != nil:
			return "", r.capped
		}
		said.Add(step.Text)
		if err := step.run(ctx, req.Tools, &repeats); err != nil {
			return "", err
		}
		if req.Finished != nil && req.Finished() {
			return "", nil
		}
		r.history = append(r.history, step)
		clipOutputs(step.Calls, OutputBudget)
	}
	return "", ErrSteps
}

// next asks for the model's next message. Each time that the server finds the request too large, next sends less.
func (r *run[M]) next(ctx context.Context) (Step[M], error) {
	// Refuse here, because some servers would silently drop a part of the request.
	if set := r.window.Set; set > 0 && float64(r.essential) > float64(set)*mostRate {
		return Step[M]{}, r.tooSmall(fmt.Sprintf("context_tokens is %d", set))
	}
	var refusal *OverflowError
	for refused, learned := 0, false; ; {
		err := r.fit(ctx)
		size := r.size()
		if err == nil && refusal != nil && size >= refused && !learned {
			return Step[M]{}, r.tooSmall(refusal.Reason)
		}
		var step Step[M]
		if err == nil {
			step, err = r.call(ctx, Conversation[M]{Prompt: r.prompt(), History: r.history, Draft: r.Draft})
		}
		if !errors.As(err, &refusal) {
			r.measure(size, step.Usage.Input)
			return step, err
		}
		if refused > 0 && size >= refused { // the call for a summary was refused, or nothing can shrink
			return Step[M]{}, r.tooSmall(refusal.Reason)
		}
		known := r.window.tokens()
		r.learn(size, refusal.Window)
		// With a newly learned window the next call asks for a shorter reply, which may be enough.
		refused, learned = size, r.window.tokens() != known
	}
}

// call repeats a call that meets passing trouble, unless it is the run's first:
// then nothing is lost, and the caller can turn to another provider at once.
func (r *run[M]) call(ctx context.Context, c Conversation[M]) (Step[M], error) {
	c.MaxOutput = r.window.tokens() / replyShare
	for attempt := 0; r.capped == nil; attempt++ {
		c.Draft.Begin()
		step, err := r.ask(ctx, c)
		if step.Usage != (Usage{}) {
			r.capped = r.Spent(step.Usage)
		}
		down, ok := errors.AsType[*UnavailableError](err)
		if !ok || down.Trouble == Setup || r.steps == 0 || attempt == Retries {
			return step, err
		}
		wait := max(time.Second<<attempt, time.Until(down.Until))
		if wait > MaxWait {
			return step, err
		}
		if r.Waits != nil {
			r.Waits(down, wait)
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return step, err
		}
	}
	return Step[M]{}, r.capped
}

func (s Step[M]) answer(said Said) (string, error) {
	switch {
	case !s.Cut:
		return said.Answer(s.Text), nil
	case withoutThinking(s.Text) == "":
		return "", errors.New("the model reached its token limit before it began to answer")
	}
	return withoutThinking(s.Text) + cutNote, nil
}

func (s Step[M]) run(ctx context.Context, offered []tools.Tool, repeats *Repeats) error {
	for i := range s.Calls {
		call := &s.Calls[i]
		tool := slices.IndexFunc(offered, func(t tools.Tool) bool { return t.Name == call.Name })
		var err error
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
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
		if call.Output, err = repeats.See(call.Name, call.Input, cmp.Or(call.Output, "(no output)")); err != nil {
			return err
		}
	}
	return nil
}
