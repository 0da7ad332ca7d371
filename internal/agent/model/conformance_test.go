package model_test

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/png"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent/anthropic"
	"github.com/ratatoskr/ratatoskr/internal/agent/claudecode"
	"github.com/ratatoskr/ratatoskr/internal/agent/codex"
	"github.com/ratatoskr/ratatoskr/internal/agent/model"
	"github.com/ratatoskr/ratatoskr/internal/agent/openai"
	"github.com/ratatoskr/ratatoskr/internal/modeltest"
	"github.com/ratatoskr/ratatoskr/internal/tools"
)

func TestMain(m *testing.M) { modeltest.Main(m) }

const (
	key = "sk-dummy-key"
	id  = "claude-sonnet-4-6"
)

// responses stands for an OpenAI provider that speaks that API.
const responses config.ProviderKind = config.Responses

var (
	httpKinds   = []config.ProviderKind{config.Anthropic, config.OpenAI, responses}
	allButCodex = append(slices.Clip(httpKinds), config.ClaudeCode)
	allKinds    = append(slices.Clip(allButCodex), config.Codex)
)

// rig is one provider with one request, which a test may change before it runs.
type rig struct {
	*testing.T
	cfg    config.Provider
	req    model.Request
	server *modeltest.Server
	spent  []model.Usage
	echoed []string
}

type echoInput struct {
	Text  string `json:"text"`
	Times int    `json:"times,omitempty"`
}

var echo = tools.Define[echoInput]("Echo")

func each(t *testing.T, kinds []config.ProviderKind, test func(*rig)) {
	t.Parallel()
	for _, kind := range kinds {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			r := &rig{T: t, cfg: config.Provider{Kind: kind, APIKeyEnv: "MY_KEY", Models: map[string]string{"sonnet": id}}}
			r.req = model.Request{Model: "sonnet", System: "Be brief.", Prompt: "hello"}
			r.req.Spent = func(u model.Usage) error {
				r.spent = append(r.spent, u)
				return nil
			}
			r.req.Tools = []tools.Tool{echo.Bind("Repeats text.", func(_ context.Context, in echoInput) (string, error) {
				r.echoed = append(r.echoed, in.Text)
				if in.Text == "fail" {
					return "", errors.New("out of bounds")
				}
				return strings.Repeat(in.Text, max(in.Times, 1)), nil
			})}
			test(r)
		})
	}
}

func (r *rig) runAt(ctx context.Context, url string) (string, error) {
	r.cfg.BaseURL = url
	switch r.cfg.Kind {
	case config.Anthropic:
		return anthropic.New(r.cfg, key).Run(ctx, r.req)
	case config.Codex:
		r.cfg.Command, r.cfg.BaseURL = modeltest.Codex(r), url+"/v1"
		return codex.New(r.cfg, key).Run(ctx, r.req)
	case config.OpenAI, responses:
		if r.cfg.Kind == responses {
			r.cfg.API = config.Responses
		}
		r.cfg.BaseURL += "/v1"
		return openai.New(r.cfg, key).Run(ctx, r.req)
	default:
		r.cfg.Command = modeltest.ClaudeCode(r)
		return claudecode.New(r.cfg, key).Run(ctx, r.req)
	}
}

func (r *rig) run(script func(modeltest.Request) modeltest.Reply) (string, error) {
	r.server = modeltest.Start(r, script)
	return r.runAt(r.Context(), r.server.URL)
}

// finish runs a script that must end with "done", and returns its last request.
func (r *rig) finish(script func(modeltest.Request) modeltest.Reply) modeltest.Request {
	r.Helper()
	if text, err := r.run(script); text != "done" || err != nil {
		r.Fatalf("Run = %q, %v", text, err)
	}
	requests := r.server.Requests()
	return requests[len(requests)-1]
}

// calling scripts one message with calls, if there are any, and then "done".
func calling(calls ...modeltest.Call) func(modeltest.Request) modeltest.Reply {
	return func(req modeltest.Request) modeltest.Reply {
		if len(req.Results) < len(calls) {
			return modeltest.Reply{Text: "Let me look.", Calls: calls}
		}
		return modeltest.Reply{Text: "done"}
	}
}

func say(text string) modeltest.Call {
	return modeltest.Call{Name: "Echo", Input: `{"text":"` + text + `"}`}
}

func TestAnswer(t *testing.T) {
	each(t, allKinds, func(r *rig) {
		got := r.finish(calling())
		got.Tools = slices.DeleteFunc(got.Tools, func(tool string) bool {
			return r.cfg.Kind == config.Codex && strings.Contains(tool, "mcp_resource")
		})
		if got.Model != id || got.Key != key || got.Prompt != "hello" || !strings.HasSuffix(got.System, "Be brief.") ||
			!slices.Equal(got.Tools, []string{"Echo"}) || !strings.Contains(string(got.Body), `"required":["text"]`) {
			r.Errorf("key %q, request %s", got.Key, got.Body)
		}
		if n := len(r.server.Requests()); n != 1 {
			r.Errorf("%d requests", n)
		}
	})
}

func TestEmptyAnswerWithNoToolsOrSystem(t *testing.T) {
	each(t, allKinds, func(r *rig) {
		r.req.Tools, r.req.System = nil, ""
		text, err := r.run(func(modeltest.Request) modeltest.Reply { return modeltest.Reply{} })
		if text != "" || err != nil {
			r.Errorf("Run = %q, %v", text, err)
		}
	})
}

func TestToolsRunInOrderAndFailuresGoBack(t *testing.T) {
	each(t, allKinds, func(r *rig) {
		calls := calling(say("one"), say("fail"), say(""), modeltest.Call{Name: "Bash"}, modeltest.Call{Name: "Echo"})
		got := r.finish(calls).Results
		want := []modeltest.Result{{Text: "one"}, {Text: "out of bounds", IsError: true}, {Text: "(no output)"}}
		if r.cfg.Kind == config.Codex && len(got) == 5 { // Codex tells a failure by its words alone
			got[1].IsError = true
			got[3].IsError = strings.Contains(got[3].Text, "unsupported")
			got[4].IsError = strings.Contains(got[4].Text, "bad input")
		}
		if len(got) != 5 || !slices.Equal(got[:3], want) || !got[3].IsError || !got[4].IsError {
			r.Errorf("results = %+v", got)
		}
		order := []string{"one", "fail", ""}
		if r.cfg.Kind == config.Codex { // Codex starts a message's calls together, and they race
			slices.Sort(order)
			slices.Sort(r.echoed)
		}
		if !slices.Equal(r.echoed, order) {
			r.Errorf("ran %q", r.echoed)
		}
	})
}

func TestLongOutputArrivesWhole(t *testing.T) {
	each(t, allKinds, func(r *rig) {
		got := r.finish(calling(modeltest.Call{Name: "Echo", Input: `{"text":"long line.","times":20000}`})).Results[0].Text
		if len(got) != 200_000 {
			r.Errorf("%d bytes: %.300s", len(got), got)
		}
	})
}

func TestCost(t *testing.T) {
	// Two calls, of 10 tokens in and 5 out each.
	check := func(r *rig, usd float64, billing model.Billing) {
		r.finish(calling(say("one")))
		var sum model.Usage
		for _, u := range r.spent {
			sum.Input, sum.Output, sum.USD = sum.Input+u.Input, sum.Output+u.Output, sum.USD+u.USD
			if u.Billing != billing || u.Model != r.cfg.Models["sonnet"] {
				r.Errorf("spent %+v", u)
			}
		}
		if len(r.spent) != 2 || sum.Input != 20 || sum.Output != 10 || math.Abs(sum.USD-usd) > 1e-12 {
			r.Errorf("spent %+v, want $%g in all", r.spent, usd)
		}
	}
	t.Run("list price", func(t *testing.T) {
		each(t, []config.ProviderKind{config.Anthropic, config.ClaudeCode}, func(r *rig) { check(r, 210e-6, model.Metered) })
	})
	t.Run("owner's price", func(t *testing.T) {
		each(t, allKinds, func(r *rig) {
			r.cfg.Prices = map[string]config.Price{id: {Input: 1, Output: 2}}
			check(r, 40e-6, model.Metered)
		})
	})
	t.Run("no price", func(t *testing.T) {
		each(t, allKinds, func(r *rig) {
			r.cfg.Models["sonnet"] = "mystery"
			check(r, 0, model.Unpriced)
		})
	})
}

var errCap = errors.New("over the cap")

// Codex tells what a reply has cost only when its calls have returned.
func TestCapEndsARunOfCodex(t *testing.T) {
	each(t, []config.ProviderKind{config.Codex}, func(r *rig) {
		r.req.Spent = func(model.Usage) error { return errCap }
		if _, err := r.run(calling(say("one"))); !errors.Is(err, errCap) {
			r.Errorf("Run = %v", err)
		}
	})
}

func TestAnAnswerBeforeTheLastCallIsKept(t *testing.T) {
	each(t, allKinds, func(r *rig) {
		text, err := r.run(func(req modeltest.Request) modeltest.Reply {
			if len(req.Results) == 0 {
				return modeltest.Reply{Text: "<think>Hm.</think>It is an ash.", Calls: []modeltest.Call{say("one")}}
			}
			return modeltest.Reply{Text: "As I said above."}
		})
		if text != "It is an ash.\n\nAs I said above." || err != nil {
			r.Errorf("Run = %q, %v", text, err)
		}
	})
}

func TestCapPreventsTheNextCall(t *testing.T) {
	each(t, allButCodex, func(r *rig) {
		r.req.Spent = func(model.Usage) error { return errCap }
		_, err := r.run(calling(say("one")))
		if n := len(r.server.Requests()); !errors.Is(err, errCap) || n != 1 || r.echoed != nil {
			r.Errorf("Run = %v after %d requests and the calls %q", err, n, r.echoed)
		}
	})
}

func TestCapSparesACompleteAnswer(t *testing.T) {
	each(t, allKinds, func(r *rig) {
		r.req.Spent = func(model.Usage) error { return errCap }
		r.finish(calling())
	})
}

var errStop = errors.New("the owner said stop")

func TestCancelWhileTheModelHangs(t *testing.T) {
	each(t, allKinds, func(r *rig) {
		ctx, cancel := context.WithCancelCause(r.Context())
		server := modeltest.Start(r, func(req modeltest.Request) modeltest.Reply {
			if len(req.Results) == 0 {
				return calling(say("one"))(req)
			}
			cancel(errStop)
			<-req.Done
			return modeltest.Reply{}
		})
		if _, err := r.runAt(ctx, server.URL); !errors.Is(err, errStop) || len(r.spent) != 1 {
			r.Fatalf("Run = %v, spent %+v", err, r.spent)
		}
		<-server.Requests()[1].Done
	})
}

func TestNoToolOutlivesTheRun(t *testing.T) {
	each(t, allKinds, func(r *rig) {
		ctx, cancel := context.WithCancelCause(r.Context())
		ended := 0
		r.req.Tools = []tools.Tool{echo.Bind("Hangs.", func(ctx context.Context, _ echoInput) (string, error) {
			cancel(errStop)
			<-ctx.Done()
			ended++
			return "", ctx.Err()
		})}
		server := modeltest.Start(r, calling(say("one"), say("two")))
		if _, err := r.runAt(ctx, server.URL); !errors.Is(err, errStop) || ended != 1 {
			r.Errorf("Run = %v with %d calls ended", err, ended)
		}
	})
}

func TestPicturesGoOutAndTheDraftComesBack(t *testing.T) {
	var data bytes.Buffer
	if err := png.Encode(&data, image.NewGray(image.Rect(0, 0, 30, 20))); err != nil {
		t.Fatal(err)
	}
	each(t, allKinds, func(r *rig) {
		r.req.Pictures, r.req.Draft = []model.Picture{{Type: "image/png", Data: data.Bytes()}}, &model.Draft{}
		_, err := r.run(func(req modeltest.Request) modeltest.Reply {
			if len(req.Results) == 0 {
				return modeltest.Reply{Text: "I look first. ", Calls: []modeltest.Call{{Name: "Echo", Input: `{"text": "a"}`}}}
			}
			return modeltest.Reply{Text: "<think>Hm.</think>It is bla"}
		})
		if got := r.req.Draft.String(); err != nil || got != "It is" {
			r.Fatalf("the draft is %q (%v)", got, err)
		}
		last := r.server.Requests()[1]
		if !bytes.Contains(last.Body, []byte(r.req.Pictures[0].Base64())) || !strings.Contains(last.Prompt, "hello") {
			r.Errorf("the picture or the prompt is missing from %s", last.Body)
		}
	})
}
