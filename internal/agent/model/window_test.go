package model_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/agent/model"
	"github.com/ratatoskr/ratatoskr/internal/modeltest"
)

// within refuses what does not fit a window, at four bytes a token, and counts the refusals.
func within(
	tokens int, refusal string, refused *int, script func(modeltest.Request) modeltest.Reply,
) func(modeltest.Request) modeltest.Reply {
	return func(req modeltest.Request) modeltest.Reply {
		if len(req.Body)/4 > tokens {
			*refused++
			return modeltest.Reply{Status: 400, Error: refusal}
		}
		reply := script(req)
		reply.InputTokens = len(req.Body) / 4
		return reply
	}
}

func TestALongRunFitsASmallWindow(t *testing.T) {
	for name, c := range map[string]struct {
		set         int
		refusal     string
		mostRefused int
	}{
		"set":      {8000, "", 0},
		"stated":   {0, "prompt is too long: 9000 tokens > 8000 maximum", 1},
		"unstated": {0, "Your input exceeds the context window of this model.", 3},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, httpKinds, func(r *rig) {
				r.req.Window = &model.Window{Set: c.set}
				var refused, summaries, rewrites int
				var before []modeltest.Result
				last := r.finish(within(8000, c.refusal, &refused, func(req modeltest.Request) modeltest.Reply {
					if len(req.Tools) == 0 {
						summaries++
						return modeltest.Reply{Text: fmt.Sprint("Summary ", summaries)}
					}
					if n := len(before); n > 0 && (len(req.Results) <= n || req.Results[n-1] != before[n-1]) {
						rewrites++
					}
					before = req.Results
					if len(r.echoed) == 120 {
						return modeltest.Reply{Text: "done"}
					}
					return modeltest.Reply{Calls: []modeltest.Call{say(fmt.Sprint(len(r.echoed), strings.Repeat(" word", 100)))}}
				}))
				if refused > c.mostRefused || summaries == 0 || rewrites > 20 ||
					!strings.Contains(last.Prompt, fmt.Sprint("> Summary ", summaries)) {
					r.Errorf("%d refusals, %d summaries and %d rewrites of the history, with the prompt %s",
						refused, summaries, rewrites, last.Prompt)
				}
				if newest := last.Results[len(last.Results)-1].Text; newest != r.echoed[119] {
					r.Errorf("the newest output is %q", newest)
				}
			})
		})
	}
}

func TestAHistoryShrinksFromItsStartAndTheWindowIsRemembered(t *testing.T) {
	each(t, httpKinds, func(r *rig) {
		history := "> oldest\n" + strings.Repeat("> a message\n", 5000) + "> newest\n"
		r.req.Prompt = "History:\n" + history + "The question"
		r.req.Spare, r.req.Window = []model.Spare{{Text: history, KeepEnd: true}}, &model.Window{}
		refused := 0
		for range 2 {
			got := r.finish(within(4000, "This model's maximum context length is 4000 tokens.", &refused, calling())).Prompt
			if !strings.HasSuffix(got, "> newest\nThe question") || strings.Contains(got, "oldest") ||
				!strings.Contains(got, "left out") || refused != 1 {
				r.Errorf("after %d refusals: %.200q", refused, got)
			}
		}
	})
}

func TestATaskThatCannotFitFailsAlone(t *testing.T) {
	each(t, httpKinds, func(r *rig) {
		r.req.Prompt = strings.Repeat("word ", 8000)
		_, err := r.run(always(modeltest.Reply{
			Status: 429, Error: "Request too large for it on tokens per min (TPM): Limit 6000, Requested 9000.",
		}))
		r.expect(err, ordinary, "larger window")
		if len(r.server.Requests()) != 2 { // the second asks for a shorter reply
			r.Errorf("%d requests", len(r.server.Requests()))
		}
		r.req.Window = &model.Window{Set: 4096}
		_, err = r.run(calling())
		r.expect(err, ordinary, "context_tokens is 4096")
		if len(r.server.Requests()) != 0 {
			r.Error("it was sent to a server that may drop a part of it")
		}
	})
}

func TestTheWindowIsReadFromARefusal(t *testing.T) {
	for words, want := range map[string]int{
		"prompt is too long: 213000 tokens > 200000 maximum":                                      200000,
		"input length and max_tokens exceed context limit: 190000 + 21000 > 200000":               200000,
		"This model's maximum context length is 8192 tokens. However, you requested 9000 tokens":  8192,
		"The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).": 1048576,
		"Request too large for it on tokens per min (TPM): Limit 30000, Requested 45000.":         30000,
		"Input is too long for requested model.":                                                  0,
	} {
		overflow, ok := errors.AsType[*model.OverflowError](model.Classify(400, words, time.Time{}, ""))
		if !ok || overflow.Window != want {
			t.Errorf("%s: got %+v, want %d", words, overflow, want)
		}
	}
	for _, limit := range []string{
		"Rate limit reached for it on tokens per min (TPM): Limit 30000, Used 29000, Requested 2000.",
		"Too many tokens, please wait before trying again.",
	} {
		if err := model.Classify(429, limit, time.Time{}, ""); !errors.As(err, new(*model.UnavailableError)) {
			t.Errorf("a rate limit is %#v", err)
		}
	}
}
