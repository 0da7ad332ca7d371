package anthropic_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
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
	return []tools.Tool{tools.Define[struct{}]("Read").Bind("Reads.",
		func(context.Context, struct{}) (string, error) { return output, nil })}
}

func TestEnvironmentIsIgnored(t *testing.T) {
	server, elsewhere := modeltest.Raw(t, done), modeltest.Raw(t)
	t.Setenv("ANTHROPIC_API_KEY", "ambient")
	t.Setenv("ANTHROPIC_BASE_URL", elsewhere.URL)
	cfg := config.Provider{BaseURL: server.URL, APIKeyEnv: "MY_KEY"}
	req := model.Request{Model: "sonnet", Prompt: "hello", Spent: func(model.Usage) error { return nil }}

	_, err := anthropic.New(cfg, "").Run(t.Context(), req)
	down, ok := errors.AsType[*model.UnavailableError](err)
	if !ok || down.Trouble != model.Setup || !strings.Contains(down.Reason, "MY_KEY") {
		t.Errorf("with no key: %v", err)
	}
	if _, err := anthropic.New(cfg, "dummy").Run(t.Context(), req); err != nil || len(elsewhere.Requests()) > 0 {
		t.Errorf("with a key: %v, and %d requests went elsewhere", err, len(elsewhere.Requests()))
	}
}

func TestCachingAndPrices(t *testing.T) {
	const reply = `{"stop_reason":"end_turn","usage":{"input_tokens":1000,"cache_read_input_tokens":100000,` +
		`"cache_creation_input_tokens":10000,"output_tokens":100}}`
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
		found  = `{"type":"web_search_tool_result","tool_use_id":"s1","content":[{"type":"web_search_result",` +
			`"encrypted_content":"abc"}]}`
		cited = `"citations":[{"type":"web_search_result_location","url":"https://ash.example/"}]`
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
	const call = `{"stop_reason":"tool_use","content":[{"type":"thinking","thinking":"","signature":"sig"},` +
		`{"type":"tool_use","id":"t","name":"Read","input":{}}]}`
	o := run(t, model.Request{Model: "sonnet", Tools: reading(strings.Repeat("x", model.OutputBudget*2/5))},
		call, call, call, call, done)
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
	if o.err != nil || !strings.HasPrefix(o.text, "Half\n\n[The answer was cut off") ||
		!strings.Contains(o.sent[1], "not run") {
		t.Errorf("%+v", o)
	}
}

func TestRefusalIsPaidFor(t *testing.T) {
	o := run(t, model.Request{Model: "sonnet"},
		`{"stop_reason":"refusal","stop_details":{"explanation":"Not that."},"usage":{"input_tokens":5}}`)
	if o.err == nil || o.err.Error() != "the model refused: Not that." || o.usd == 0 {
		t.Errorf("%+v", o)
	}
}

func events(all ...string) (stream string) {
	for _, data := range all {
		stream += fmt.Sprintf("event: %s\ndata: %s\n\n", strings.Split(data, `"`)[3], data)
	}
	return stream
}

const (
	start = `{"type":"message_start","message":{"role":"assistant","content":[],"usage":{"input_tokens":5}}}`
	half  = `{"type":"content_block_start","index":0,"content_block":{"type":"text","text":"Half"}}`
)

func TestAStreamedMessageGoesBackWithWhatTheSDKDoesNotKnow(t *testing.T) {
	o := run(t, model.Request{Model: "sonnet", Tools: reading("it ran")}, events(start,
		`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":"","signature":""}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":"Hm."}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"sig"}}`,
		`{"type":"ping"}`,
		`{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"t",`+
			`"name":"Read","input":{},"novel":1}}`,
		`{"type":"content_block_delta","index":1,"delta":{"type":"input_json_delta","partial_json":"{\"a\":"}}`,
		`{"type":"content_block_delta","index":1,"delta":{"type":"input_json_delta","partial_json":"2}"}}`,
		`{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":5}}`,
		`{"type":"message_stop"}`), done)
	want := `[{"type":"thinking","thinking":"Hm.","signature":"sig"},{"type":"tool_use",` +
		`"id":"t","name":"Read","input":{"a":2},"novel":1}]`
	if o.err != nil || !strings.Contains(o.sent[1], want) || !strings.Contains(o.sent[0], `"stream":true`) {
		t.Errorf("%+v", o)
	}
}

func TestAStreamThatFailsIsNoAnswer(t *testing.T) {
	for stream, want := range map[string]string{
		events(start, half): "broke off",
		events(start, half,
			`{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`): "Overloaded",
		events(start, half, `{"type":"message_delta","delta":{"stop_reason":"novel"}}`,
			`{"type":"message_stop"}`): "does not know: novel",
	} {
		o := run(t, model.Request{Model: "sonnet"}, stream)
		if retries := errors.As(o.err, new(*model.UnavailableError)); o.text != "" ||
			!strings.Contains(fmt.Sprint(o.err), want) ||
			o.usd == 0 || retries == strings.Contains(want, "novel") {
			t.Errorf("%s: %+v", want, o)
		}
	}
}

func TestTheVersionIsTheSDKs(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Anthropic-Version") != anthropic.Version || r.URL.String() != "/proxy/v1/messages?team=a" {
			t.Errorf("%s with %v", r.URL, r.Header)
		}
		fmt.Fprint(w, done)
	}))
	defer server.Close()
	proxied := anthropic.New(config.Provider{BaseURL: server.URL + "/proxy/v1/?team=a"}, "dummy")
	if _, err := proxied.Run(t.Context(), model.Request{}); err != nil {
		t.Error(err)
	}
}
