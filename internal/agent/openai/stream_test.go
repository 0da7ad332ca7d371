package openai

import (
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent/model"
)

func events(all ...string) string { return "data: " + strings.Join(all, "\n\ndata: ") + "\n\n" }

func delta(fields string) string { return `{"choices":[{"delta":{` + fields + `}}]}` }

const (
	stop     = `{"choices":[{"delta":{},"finish_reason":"stop"}]}`
	answered = `{"choices":[` + done + `]}`
)

func TestAMessageGoesBackWithAllItsFields(t *testing.T) {
	for name, c := range map[string]struct{ stream, want string }{
		"Gemini, with whole calls and no index": {events(
			delta(`"role":"assistant","tool_calls":[{"id":"a","extra_content":{"google":{"thought_signature":"sig"}},`+
				`"function":{"name":"Read","arguments":"{}"}}]`),
			delta(`"tool_calls":[{"id":"b","function":{"name":"Read","arguments":"{}"}}]`), stop),
			`"tool_calls":[{"extra_content":{"google":{"thought_signature":"sig"}},"function":{"arguments":"{}",` +
				`"name":"Read"},"id":"a","type":"function"},` +
				`{"function":{"arguments":"{}","name":"Read"},"id":"b","type":"function"}]`},
		"OpenRouter": {events(
			delta(`"reasoning":"H","reasoning_details":[{"type":"reasoning.text","index":0,"text":"H"}]`),
			delta(`"reasoning":"m","reasoning_details":[{"type":"reasoning.text","index":0,"text":"m","signature":"sig"}]`),
			delta(`"reasoning":null,"reasoning_details":[{"type":"reasoning.encrypted","index":0,"data":"xyz"}]`),
			delta(`"tool_calls":[{"index":0,"id":"a","function":{"name":"Read","arguments":"{"}}]`),
			delta(`"tool_calls":[{"index":0,"id":"","function":{"name":"","arguments":"}"}}]`), stop),
			`"reasoning":"Hm","reasoning_details":[{"index":0,"signature":"sig","text":"Hm","type":"reasoning.text"},` +
				`{"data":"xyz","index":0,"type":"reasoning.encrypted"}],` +
				`"role":"assistant","tool_calls":[{"function":{"arguments":"{}","name":"Read"},"id":"a","type":"function"}]`},
	} {
		if o := exchange(t, config.Provider{}, "m", c.stream, answered); o.err != nil ||
			!strings.Contains(o.sent[1], c.want) {
			t.Errorf("%s: %v, and it sent %s", name, o.err, strings.ReplaceAll(fmt.Sprint(o.sent[1:]), "word", ""))
		}
	}
}

func TestAStreamThatFailsIsTriedAgainAndIsNoAnswer(t *testing.T) {
	half := delta(`"content":"Half a"`)
	for stream, want := range map[string]string{
		events(half): "broke off",
		events(half, `{"choices":[{"delta":{},"finish_reason":"error"}]}`,
			"[DONE]"): "ended with error",
		events(half, `{"error":{"code":"server_error","message":"It fell over"},`+
			`"choices":[{"finish_reason":"error"}]}`): "It fell over",
	} {
		o := exchange(t, config.Provider{}, "m", stream)
		if !errors.As(o.err, new(*model.UnavailableError)) || !strings.Contains(o.err.Error(), want) ||
			o.text != "" || len(o.spent) != 1 {
			t.Errorf("%s: got %q, %v", want, o.text, o.err)
		}
	}
}

func TestCachedTokensHaveTheirOwnPrice(t *testing.T) {
	for api, reply := range map[string]string{
		config.ChatCompletions: events(stop,
			`{"usage":{"prompt_tokens":1000,"completion_tokens":10,"prompt_tokens_details":{"cached_tokens":800}}}`),
		config.Responses: `{"status":"completed","usage":{"input_tokens":1000,"output_tokens":10,` +
			`"input_tokens_details":{"cached_tokens":800}}}`,
	} {
		for cached, micro := range map[*float64]float64{nil: 2000 + 100, new(0.5): 400 + 400 + 100} {
			o := exchange(t, config.Provider{API: api,
				Prices: map[string]config.Price{"m": {Input: 2, Output: 10, Cached: cached}}}, "m", reply)
			if o.err != nil || math.Abs(o.spent[0].USD*1e6-micro) > 1e-6 || o.spent[0].Input != 1000 {
				t.Errorf("%s: %v, spent %+v", api, o.err, o.spent)
			}
		}
	}
}

func TestAzureKeepsItsQueryAndAStrictServerIsNotAskedForUsage(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.URL.String() != "/deployments/m/chat/completions?api-version=2026-01-01" || r.Header.Get("Api-Key") != "dummy" {
			t.Errorf("%s with %v", r.URL, r.Header)
		}
		if strings.Contains(string(body), "stream_options") {
			http.Error(w, `{"error":{"message":"Unrecognized request argument: stream_options"}}`, http.StatusBadRequest)
			return
		}
		fmt.Fprint(w, answered)
	}))
	defer server.Close()
	p := New(config.Provider{BaseURL: server.URL + "/deployments/m/?api-version=2026-01-01"}, "dummy")
	if text, err := p.Run(t.Context(), model.Request{Spent: func(model.Usage) error { return nil }}); text != "done" ||
		err != nil {
		t.Errorf("Run = %q, %v", text, err)
	}
}

func TestResponses(t *testing.T) {
	const reasoning = `{"encrypted_content":"xyz","id":"rs","summary":[],"type":"reasoning"}`
	ending := func(kind, response string) string {
		return `{"type":"response.` + kind + `","response":` + response + `}`
	}
	cfg := config.Provider{API: config.Responses}
	o := exchange(t, cfg, "m",
		events(ending("completed", `{"status":"completed","output":[`+reasoning+
			`,{"type":"function_call","call_id":"c","name":"Read","arguments":"{}"}]}`)),
		events(ending("incomplete", `{"status":"incomplete","incomplete_details":{"reason":"max_output_tokens"},`+
			`"output":[{"type":"message","content":[{"type":"output_text","text":"Half"}]}]}`)))
	if o.err != nil || !strings.HasPrefix(o.text, "Half\n\n[The answer was cut") ||
		!strings.Contains(o.sent[1], reasoning) || !strings.Contains(o.sent[0], `"store":false`) {
		t.Errorf("%+v", o)
	}
	for event, want := range map[string]string{
		ending("failed",
			`{"status":"failed","error":{"code":"server_error","message":"It fell over"}}`): "It fell over",
		ending("completed",
			`{"status":"completed","output":[{"type":"message","content":[{"refusal":"Not that."}]}]}`): "refused: Not that.",
		ending("incomplete", `{"status":"incomplete","incomplete_details":{"reason":"novel"}}`): "does not know: novel",
		`{"type":"error","code":"rate_limit_exceeded","message":"Slow down"}`:                   "Slow down",
		`{"type":"response.output_text.delta","delta":"Half"}`:                                  "broke off",
	} {
		if o := exchange(t, cfg, "m", events(event)); !strings.Contains(fmt.Sprint(o.err), want) {
			t.Errorf("%s: got %q, %v", want, o.text, o.err)
		}
	}
}

// The fixtures are the replies of llama-server, with SmolLM2-135M-Instruct and a window of 8,192 tokens.
func TestARealServersOverflowAndStream(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name, status := "llama-stream.txt", http.StatusOK
		if r.ContentLength > 4*8192 {
			name, status = "llama-overflow.json", http.StatusBadRequest
		}
		reply, _ := os.ReadFile("testdata/" + name)
		w.Header().Set("Content-Type", "text/event-stream")
		w.WriteHeader(status)
		_, _ = w.Write(reply)
	}))
	defer server.Close()
	history := strings.Repeat("> a message\n", 50_000)
	var spent model.Usage
	text, err := New(config.Provider{BaseURL: server.URL}, "").Run(t.Context(), model.Request{
		Prompt: history + "Say hello.", Spare: []model.Spare{{Text: history}},
		Spent: func(u model.Usage) error {
			spent = u
			return nil
		},
	})
	if text != "Hi there" || err != nil || spent.Input != 36 || spent.Output != 3 {
		t.Errorf("Run = %q, %v, and spent %+v", text, err, spent)
	}
}
