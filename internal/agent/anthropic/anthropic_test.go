package anthropic_test

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent/anthropic"
	"github.com/ratatoskr/ratatoskr/internal/agent/model"
	"github.com/ratatoskr/ratatoskr/internal/modeltest"
	"github.com/ratatoskr/ratatoskr/internal/tools"
)

const done = `{"stop_reason":"end_turn","content":[{"type":"text","text":"done"}]}`

type outcome struct {
	text string
	err  error
	usd  float64
	sent []string
}

func run(t *testing.T, req model.Request, replies ...string) (o outcome) {
	server := modeltest.Raw(t, replies...)
	req.Prompt = "hello"
	req.Spent = func(u model.Usage) error {
		o.usd += u.USD
		return nil
	}
	o.text, o.err = anthropic.New(config.Provider{BaseURL: server.URL}, "dummy").Run(t.Context(), req)
	for _, r := range server.Requests() {
		o.sent = append(o.sent, string(r.Body))
	}
	return o
}

func reading(output string) []tools.Tool {
	return []tools.Tool{tools.Define[struct{}]("Read").Bind("Reads.", func(context.Context, struct{}) (string, error) { return output, nil })}
}

func TestEnvironmentIsIgnored(t *testing.T) {
	server, elsewhere := modeltest.Raw(t, done), modeltest.Raw(t)
	t.Setenv("ANTHROPIC_API_KEY", "ambient")
	t.Setenv("ANTHROPIC_BASE_URL", elsewhere.URL)
	cfg := config.Provider{BaseURL: server.URL, APIKeyEnv: "MY_KEY"}
	req := model.Request{Model: "sonnet", Prompt: "hello", Spent: func(model.Usage) error { return nil }}

	_, err := anthropic.New(cfg, "").Run(t.Context(), req)
	if down, ok := errors.AsType[*model.UnavailableError](err); !ok || down.Trouble != model.Setup || !strings.Contains(down.Reason, "MY_KEY") {
		t.Errorf("with no key: %v", err)
	}
	if _, err := anthropic.New(cfg, "dummy").Run(t.Context(), req); err != nil || len(elsewhere.Requests()) > 0 {
		t.Errorf("with a key: %v, and %d requests went elsewhere", err, len(elsewhere.Requests()))
	}
}

func TestCachingAndPrices(t *testing.T) {
	const reply = `{"stop_reason":"end_turn","usage":{"input_tokens":1000,"cache_read_input_tokens":100000,"cache_creation_input_tokens":10000,"output_tokens":100}}`
	for name, usd := range map[string]float64{
		"haiku":                     0.0005 + 0.005 + 0.00625 + 0.00025, // the rate for long prompts
		"sonnet":                    0.002 + 0.01 + 0.025 + 0.001,
		"opus":                      0.004 + 0.02 + 0.05 + 0.002,
		"claude-haiku-4-5-20251001": 0.001 + 0.01 + 0.0125 + 0.0005,
	} {
		o := run(t, model.Request{Model: name, System: "Be brief.", Tools: reading("")}, reply)
		if o.err != nil || math.Abs(o.usd-usd) > 1e-9 || strings.Count(o.sent[0], `"cache_control"`) != 2 {
			t.Errorf("%s: %+v, want $%g", name, o, usd)
		}
	}
}

func TestSearchPausesAndCites(t *testing.T) {
	const (
		search = `{"type":"server_tool_use","id":"s1","name":"web_search","input":{"query":"ash"}}`
		found  = `{"type":"web_search_tool_result","tool_use_id":"s1","content":[{"type":"web_search_result","encrypted_content":"abc"}]}`
		cited  = `"citations":[{"type":"web_search_result_location","url":"https://ash.example/"}]`
	)
	o := run(t, model.Request{Model: "sonnet", Search: true},
		`{"stop_reason":"pause_turn","content":[`+search+`,`+found+`],"usage":{"server_tool_use":{"web_search_requests":2}}}`,
		`{"stop_reason":"end_turn","content":[{"type":"text","text":"Once more."},`+search+`,`+found+`,
			{"type":"text","text":"It is ",`+cited+`},{"type":"text","text":"a tree.",`+cited+`}]}`)
	if o.err != nil || o.text != "It is a tree.\n\nSources:\n- https://ash.example/" || o.usd != 0.02 {
		t.Fatalf("%+v", o)
	}
	if !strings.Contains(o.sent[0], `"name":"web_search"`) || !strings.Contains(o.sent[1], search+","+found) {
		t.Errorf("sent %s", o.sent)
	}
}

func TestThinkingGoesBackUntilTheHistoryChanges(t *testing.T) {
	const call = `{"stop_reason":"tool_use","content":[{"type":"thinking","thinking":"","signature":"sig"},{"type":"tool_use","id":"t","name":"Read","input":{}}]}`
	o := run(t, model.Request{Model: "sonnet", Tools: reading(strings.Repeat("x", model.OutputBudget*2/5))}, call, call, call, call, done)
	if o.err != nil {
		t.Fatal(o.err)
	}
	for i, want := range []int{0, 1, 2, 0, 1} {
		if got := strings.Count(o.sent[i], `"signature":"sig"`); got != want {
			t.Errorf("request %d holds %d thoughts, want %d", i, got, want)
		}
	}
}

func TestTokenLimit(t *testing.T) {
	o := run(t, model.Request{Model: "sonnet", Tools: reading("it ran")},
		`{"stop_reason":"max_tokens","content":[{"type":"tool_use","id":"t","name":"Read","input":{}}]}`,
		`{"stop_reason":"max_tokens","content":[{"type":"text","text":"Half"}]}`)
	if o.err != nil || !strings.HasPrefix(o.text, "Half\n\n[The answer was cut off") || !strings.Contains(o.sent[1], "not run") {
		t.Errorf("%+v", o)
	}
}

func TestRefusalIsPaidFor(t *testing.T) {
	o := run(t, model.Request{Model: "sonnet"}, `{"stop_reason":"refusal","stop_details":{"explanation":"Not that."},"usage":{"input_tokens":5}}`)
	if o.err == nil || o.err.Error() != "the model refused: Not that." || o.usd == 0 {
		t.Errorf("%+v", o)
	}
}
