package openai

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent/model"
	"github.com/ratatoskr/ratatoskr/internal/modeltest"
	"github.com/ratatoskr/ratatoskr/internal/tools"
)

type outcome struct {
	text  string
	err   error
	spent []model.Usage
	sent  []string
}

// ask answers with each choice in turn, from a server that takes no key and
// reports no usage.
func ask(t *testing.T, name string, choices ...string) (o outcome) {
	var replies []string
	for _, choice := range choices {
		replies = append(replies, `{"choices":[`+choice+`]}`)
	}
	return exchange(t, config.Provider{}, name, replies...)
}

func exchange(t *testing.T, cfg config.Provider, name string, replies ...string) (o outcome) {
	server := modeltest.Raw(t, replies...)
	cfg.BaseURL = server.URL
	o.text, o.err = New(cfg, "").Run(t.Context(), model.Request{
		Model:  name,
		Prompt: strings.Repeat("word", 1000),
		Tools: []tools.Tool{tools.Define[struct{}]("Read").Bind("Reads.",
			func(context.Context, struct{}) (string, error) { return "it ran", nil })},
		Spent: func(u model.Usage) error {
			o.spent = append(o.spent, u)
			return nil
		},
	})
	for _, r := range server.Requests() {
		o.sent = append(o.sent, string(r.Body))
	}
	return o
}

const done = `{"message":{"content":"done"}}`

func TestLocalServer(t *testing.T) {
	o := ask(t, "sonnet", `{"message":{"content":"<think>Hm.</think>\n\n!status"}}`)
	if o.text != "!status" || o.err != nil || !strings.Contains(o.sent[0], `"model":"sonnet"`) ||
		strings.Contains(o.sent[0], "reasoning") {
		t.Fatalf("%+v", o)
	}
	if u := o.spent[0]; u.Input < 1000 || u.Input > 1200 || u.Output == 0 || u.Billing != model.Unpriced {
		t.Errorf("spent %+v", u)
	}
}

func TestOfficialServer(t *testing.T) {
	p := New(config.Provider{APIKeyEnv: "MY_KEY", Models: map[string]string{"opus": "mine"}}, "").(*provider)
	if ModelID(p.cfg, "opus") != "mine" || ModelID(p.cfg, "other") != "other" {
		t.Errorf("opus is %s and other is %s", ModelID(p.cfg, "opus"), ModelID(p.cfg, "other"))
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel() // so that nothing can be sent
	_, err := p.Run(ended, model.Request{})
	down, ok := errors.AsType[*model.UnavailableError](err)
	if !ok || down.Trouble != model.Setup || !strings.Contains(down.Reason, "MY_KEY") {
		t.Errorf("with no key: %v", err)
	}
}

func TestBrokenArgumentsStayOutOfTheHistory(t *testing.T) {
	o := ask(t, "local", `{"message":{"tool_calls":[
		{"id":"a","function":{"name":"Read","arguments":"{oops"}},{"id":"b","function":{"name":"Read"}}]}}`, done)
	if o.err != nil {
		t.Fatal(o.err)
	}
	if sent := o.sent[1]; strings.Contains(sent, "oops") || !strings.Contains(sent, "Error: bad input") ||
		!strings.Contains(sent, "it ran") {
		t.Errorf("sent %s", sent)
	}
}

func TestEndings(t *testing.T) {
	for choice, want := range map[string]string{
		`{"message":{"refusal":"Not that."}}`:                    "refused: Not that.",
		`{"finish_reason":"novel","message":{"content":"Half"}}`: "does not know: novel",
		`{"finish_reason":"content_filter"}`:                     "content filter",
		`{"finish_reason":"length","message":{}}`:                "token limit",
	} {
		if o := ask(t, "local", choice); o.err == nil || !strings.Contains(o.err.Error(), want) || len(o.spent) != 1 {
			t.Errorf("%s: %v, spent %+v", choice, o.err, o.spent)
		}
	}
	o := ask(t, "local", `{"finish_reason":"length","message":{"content":"Half"}}`)
	if !strings.Contains(o.text, "cut off") {
		t.Errorf("Run = %q, %v", o.text, o.err)
	}
}
