// Package openai runs agents on OpenAI's Responses API, and on any other server through
// Chat Completions. Both are streamed.
//
// The package sends only what compatible servers have in common, and gives each message of the
// model back with all its fields, including fields that only that server knows. Every call is
// counted: where a server reports no usage, the usage is estimated from the bytes.
package openai

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent/model"
)

// These estimate usage for a server that reports none: the bytes of text in a token, and the bytes of
// text that take as many tokens as a picture.
const bytesPerToken, pictureBytes = 4, 6000

var current = map[string]string{"haiku": "gpt-6-luna", "sonnet": "gpt-6-sol", "opus": "gpt-6-sol"}

type provider struct {
	cfg config.Provider
	key string
}

// New returns the provider that cfg describes. Only OpenAI's own server
// requires a key.
func New(cfg config.Provider, key string) model.Provider { return &provider{cfg, key} }

func isOfficial(cfg config.Provider) bool {
	address, err := url.Parse(cfg.BaseURL)
	return cfg.BaseURL == "" || err == nil && address.Hostname() == "api.openai.com"
}

// ModelID returns the id by which cfg's server is asked for a model.
func ModelID(cfg config.Provider, name string) string {
	if isOfficial(cfg) || cfg.Kind == config.Codex {
		return cmp.Or(cfg.Models[name], current[name], name)
	}
	return cmp.Or(cfg.Models[name], name)
}

// Address returns the URL of a path in cfg's API.
func Address(cfg config.Provider, path string) string {
	return model.Join(cmp.Or(cfg.BaseURL, "https://api.openai.com/v1"), path)
}

// Header returns the headers that carry the key. Azure, which is known by the api-version in its
// address, takes the key in a header of its own.
func Header(cfg config.Provider, key string) http.Header {
	header := http.Header{}
	if key != "" {
		header.Set("Authorization", "Bearer "+key)
	}
	if key != "" && strings.Contains(cfg.BaseURL, "api-version=") {
		header.Set("Api-Key", key)
	}
	return header
}

func (*provider) Searches() bool { return false }

func (p *provider) Run(ctx context.Context, req model.Request) (string, error) {
	if isOfficial(p.cfg) && p.key == "" {
		reason := "there is no OpenAI API key; " + model.KeyFix(p.cfg.APIKeyEnv)
		return "", &model.UnavailableError{Trouble: model.Setup, Reason: reason}
	}
	client := model.Client{Key: p.key, KeyEnv: p.cfg.APIKeyEnv, Silence: req.Silence}
	r := run{provider: p, req: req, id: ModelID(p.cfg, req.Model), client: client}
	if p.cfg.API == config.Responses || p.cfg.API == "" && isOfficial(p.cfg) {
		r.client.Whole = "data: {\"type\":\"response.completed\",\"response\":%s}\n\n"
		return model.Loop(ctx, req, r.respond)
	}
	r.client.Whole = "data: %s\n\ndata: [DONE]\n\n"
	return model.Loop(ctx, req, r.complete)
}

// run is what both APIs need for the calls of one run.
type run struct {
	*provider
	req    model.Request
	id     string
	client model.Client

	noUsage bool // the server refuses a request that asks for usage
}

// object is JSON whose fields go back to the server as they came.
type object map[string]json.RawMessage

func encode[T any](value T) json.RawMessage {
	data, _ := json.Marshal(value) // value holds only strings, and JSON that was parsed
	return data
}

// text returns a field, or "" if it is no string.
func (o object) text(name string) (value string) {
	_ = json.Unmarshal(o[name], &value)
	return value
}

type function struct {
	Type        string          `json:"type,omitempty"`
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
	Strict      *bool           `json:"strict,omitempty"`
}

// userContent is the prompt alone or, with pictures, a list of parts, which the two APIs spell differently.
func (r *run) userContent(prompt, textType string, picture func(model.Picture) object) json.RawMessage {
	if len(r.req.Pictures) == 0 {
		return encode(prompt)
	}
	var parts []object
	for _, p := range r.req.Pictures {
		parts = append(parts, picture(p))
	}
	return encode(append(parts, object{"type": encode(textType), "text": encode(prompt)}))
}

// outputOf returns a call's output. It marks a failure in words, since neither API has a flag for failure.
func outputOf(call model.Call) string {
	if call.Failed {
		return "Error: " + call.Output
	}
	return call.Output
}

// argumentsOf returns the arguments to send in place of a call's own, and whether to replace them.
// Servers parse the history, so arguments that are not JSON would have every later request refused.
func argumentsOf(call model.Call, own string) (json.RawMessage, bool) {
	if !json.Valid([]byte(own)) {
		return encode("{}"), true
	}
	return encode(string(call.Input)), call.Abridged
}

// cost prices a call. Where the server has counted no tokens, it estimates them from the bytes sent and received.
func (r *run) cost(input, cached, output int64, sent func() int, received int) model.Usage {
	if input <= 0 {
		size := sent()
		for _, p := range r.req.Pictures {
			size += pictureBytes - base64.StdEncoding.EncodedLen(len(p.Data))
		}
		input = int64(size/bytesPerToken + 1)
	}
	if output <= 0 {
		output = int64(received/bytesPerToken + 1)
	}
	cached = min(max(cached, 0), input)
	return model.Tokens{Input: input - cached, CacheRead: cached, Output: output}.Cost(r.id, r.cfg.Prices)
}

func (r *run) refusal(words string) error {
	return fmt.Errorf("the model refused: %s", model.Quote(cmp.Or(words, "a content filter stopped it"), r.key))
}

func (r *run) unknownStop(reason string) error {
	return fmt.Errorf("the model stopped for a reason that the hub does not know: %s", model.Quote(reason, r.key))
}
