package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent"
	"github.com/ratatoskr/ratatoskr/internal/agent/model"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/tools"
)

const (
	// trialBytes is about the size of the hub agent's own prompt with a short history.
	trialBytes = 24 << 10
	// No tokenizer puts more bytes of the trial's text in a token, so a lower count of tokens shows that
	// the server dropped some text.
	mostBytesPerToken = 5
	maxTrialCalls     = 4
)

type unlockInput struct {
	First  string `json:"first" jsonschema:"the first password"`
	Second string `json:"second" jsonschema:"the second password"`
}

var unlockSpec = tools.Define[unlockInput]("Unlock")

// trial is one run that a model passes only if it has seen all of its prompt and can call a tool.
type trial struct {
	first, second, topic string

	called, unlocked bool
	calls            int
	firstInput       int64
	spent            model.Usage
}

func (t *trial) request(e *exam) model.Request {
	var filler strings.Builder
	for n := 0; filler.Len() < trialBytes/2; n++ {
		fmt.Fprintf(&filler, "> Line %d only takes up room, as the history of a chat does.\n", n)
	}
	unlock := func(_ context.Context, in unlockInput) (string, error) {
		t.called, t.unlocked = true, t.unlocked || in == unlockInput{t.first, t.second}
		return t.topic, nil
	}
	return model.Request{
		Model: "sonnet", Silence: time.Duration(e.state.Limits.SilenceSeconds) * time.Second,
		System: "This is a test of the connection. The first password is " + t.first + ".\n" + filler.String(),
		Prompt: "The second password is " + t.second + ".\n" + filler.String() +
			"\nCall the tool Unlock with both passwords. It returns a word. " +
			"Then answer with this one line, as plain text, with that word in the place of WORD:\n!try WORD",
		Tools: []tools.Tool{unlockSpec.Bind("Returns a word for the two passwords.", unlock)},
		Spent: func(u model.Usage) error {
			t.firstInput = cmp.Or(t.firstInput, u.Input)
			t.spent.Input, t.spent.Output, t.spent.USD = t.spent.Input+u.Input, t.spent.Output+u.Output, t.spent.USD+u.USD
			t.calls++
			if t.calls >= maxTrialCalls {
				return errors.New("the model keeps calling the tool")
			}
			return nil
		},
	}
}

// tryModel runs a trial on the model that p has for sonnet.
func (e *exam) tryModel(ctx context.Context, p config.Provider) {
	const area = "live"
	word := func(stem string) string { return fmt.Sprint(stem, 100+rand.IntN(900)) }
	t := trial{first: word("ash"), second: word("elm"), topic: word("oak")}
	seconds := e.state.Limits.TurnSeconds
	tooSlow := fmt.Errorf("it took over %d s, which is limits.turn_seconds", seconds)
	ctx, cancel := context.WithTimeoutCause(ctx, time.Duration(seconds)*time.Second, tooSlow)
	defer cancel()
	request := t.request(e)
	request.Window = &model.Window{Set: p.ContextTokens}
	text, err := agent.Connect(p).Run(ctx, request)

	cost := fmt.Sprintf("That took %d tokens", t.spent.Input+t.spent.Output)
	if t.spent.USD > 0 {
		cost += " and " + prose.Dollars(t.spent.USD)
	}
	const enlarge = "give it a window of 32,768 tokens or more " +
		"(OLLAMA_CONTEXT_LENGTH for Ollama, -c for llama-server), and set context_tokens to that"
	_, overflowed := errors.AsType[*model.OverflowError](err)
	command := marker.NewTable(nil, marker.Row{Usage: "!try <word>", Who: marker.Agents}).Read(text).Command
	switch {
	case overflowed:
		e.note(area, Fault, "%s refuses a prompt of the size of a chat turn's (%v); %s", p.Name, err, enlarge)
	case t.firstInput > 0 && t.firstInput < trialBytes/mostBytesPerToken:
		e.note(area, Fault, "%s counts only %d tokens in a prompt of %d KiB, so it drops a part in silence; %s",
			p.Name, t.firstInput, trialBytes>>10, enlarge)
	case err != nil:
		e.note(area, Fault, "%s: %v", p.Name, err)
	case !t.called:
		e.note(area, Fault, "%s calls no tool, and says %q; choose a model that can, under its models: in config.yml",
			p.Name, prose.Line(text, 200))
	case !t.unlocked:
		e.note(area, Fault, "%s calls a tool, but has missed words at the start of its prompt; "+
			"choose a better model, or %s", p.Name, enlarge)
	case command == nil || command.Fault != nil || command.Args()[0] != t.topic:
		e.note(area, Fault, "%s calls a tool, but writes %q in place of the marker; "+
			"choose a better model, or have its server keep reasoning out of the text",
			p.Name, prose.Line(text, 200))
	default:
		e.note(area, OK, "%s holds a prompt of %d KiB, calls a tool and writes a marker. %s", p.Name, trialBytes>>10, cost)
	}
}
