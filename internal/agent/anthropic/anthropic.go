// Package anthropic runs agents on Anthropic's Messages API. The system prompt,
// the tools and the growing conversation are cached.
//
// It speaks the API itself, because the SDK's client would add 16 MB to the
// binary and 5 MiB to an idle hub. The tests hold it to the SDK's model ids,
// headers and request types.
package anthropic

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent/model"
)

const (
	// Version is that of the API which this package speaks.
	Version = "2026-10-21"
	// maxTokens is about the most that fits the ten minutes which the API allows
	// a request that is not streamed.
	maxTokens = 21_000
	// maxSearches bounds what one call can spend before Spent hears of it.
	maxSearches = 10
)

var current = map[string]string{
	"haiku":  "claude-haiku-5-5",
	"sonnet": "claude-sonnet-5-5",
	"opus":   "claude-opus-5-5",
}

// ModelID returns the id by which cfg's server is asked for a model.
func ModelID(cfg config.Provider, name string) string {
	return cmp.Or(cfg.Models[name], current[name], name)
}

// BaseURL returns the address of cfg's API, up to and including "/v1".
func BaseURL(cfg config.Provider) string {
	return strings.TrimSuffix(strings.TrimRight(cmp.Or(cfg.BaseURL, "https://api.anthropic.com"), "/"), "/v1") + "/v1"
}

type step = model.Step[[]block]

type provider struct {
	cfg config.Provider
	key string
}

// New returns the provider that cfg describes.
func New(cfg config.Provider, key string) model.Provider {
	return &provider{cfg, key}
}

func (*provider) Searches() bool { return true }

func (p *provider) Run(ctx context.Context, req model.Request) (string, error) {
	if p.key == "" {
		return "", &model.UnavailableError{Trouble: model.Setup, Reason: "there is no Anthropic API key; " + model.KeyFix(p.cfg.APIKeyEnv)}
	}
	id := ModelID(p.cfg, req.Model)
	body := request{Model: id, MaxTokens: maxTokens, Tools: offer(req)}
	if req.System != "" {
		// Tools come before the system prompt, so this one mark caches both.
		body.System = []text{{Type: "text", Text: req.System, CacheControl: ephemeral}}
	}
	if len(body.Tools) > 0 {
		body.CacheControl = ephemeral
	}
	return model.Loop(ctx, req, func(ctx context.Context, history []step) (step, error) {
		body.Messages = conversation(req.Prompt, history)
		message, err := p.post(ctx, body)
		if err != nil {
			return step{}, err
		}
		return p.read(id, message)
	})
}

func (p *provider) post(ctx context.Context, body request) (message reply, err error) {
	data, err := json.Marshal(body)
	if err != nil {
		return message, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, BaseURL(p.cfg)+"/messages", bytes.NewReader(data))
	if err != nil {
		return message, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Anthropic-Version", Version)
	req.Header.Set("Authorization", "Bearer "+p.key)
	resp, err := model.Client{Key: p.key, KeyEnv: p.cfg.APIKeyEnv}.Do(req)
	if err != nil {
		return message, err
	}
	defer resp.Body.Close()
	if err := json.NewDecoder(resp.Body).Decode(&message); err != nil {
		return message, fmt.Errorf("the server's reply is no message (%w); check base_url in config.yml", err)
	}
	return message, nil
}

func offer(req model.Request) []tool {
	var offered []tool
	for _, t := range req.Tools {
		offered = append(offered, tool{Name: t.Name, Description: t.Description, InputSchema: t.Schema})
	}
	if req.Search {
		offered = append(offered, tool{Type: "web_search_20250305", Name: "web_search", MaxUses: maxSearches})
	}
	return offered
}

func conversation(prompt string, history []step) []message {
	messages := []message{{"user", []block{{Type: "text", Text: prompt}}}}
	for _, s := range history {
		// Thinking is signed together with all that came before it, and is
		// refused once that has changed. Empty text is refused too.
		said := slices.DeleteFunc(slices.Clone(s.Message), func(b block) bool {
			thinking := b.Type == "thinking" || b.Type == "redacted_thinking"
			return thinking && s.Stale || b.Type == "text" && b.Text == ""
		})
		messages = append(messages, message{"assistant", said})
		var results []block
		for _, call := range s.Calls {
			results = append(results, block{Type: "tool_result", ToolUseID: call.ID, Output: call.Output, IsError: call.Failed})
		}
		if len(results) > 0 {
			messages = append(messages, message{"user", results})
		}
	}
	return messages
}

func (p *provider) read(id string, message reply) (step, error) {
	if message.StopReason == "" {
		return step{}, errors.New("the server's reply holds no message; check base_url in config.yml")
	}
	used := message.Usage
	s := step{
		Message: message.Content,
		Text:    answer(message.Content),
		Cut:     message.StopReason == "max_tokens" || message.StopReason == "model_context_window_exceeded",
		Paused:  message.StopReason == "pause_turn",
		Usage: model.Tokens{
			Input:      used.InputTokens,
			CacheRead:  used.CacheReadInputTokens,
			CacheWrite: used.CacheCreationInputTokens,
			Output:     used.OutputTokens,
			Searches:   used.ServerToolUse.WebSearchRequests,
		}.ClaudeCost(id, p.cfg.Prices),
	}
	if message.StopReason == "refusal" {
		return s, errors.New("the model refused: " + model.Quote(cmp.Or(message.StopDetails.Explanation, "it gave no reason"), p.key))
	}
	for _, block := range message.Content {
		if block.Type == "tool_use" {
			s.Calls = append(s.Calls, model.Call{ID: block.ID, Name: block.Name, Input: block.Input})
		}
	}
	return s, nil
}

// answer returns the text after the last search, with the pages that it cites.
// Earlier text is the model announcing a search.
func answer(content []block) string {
	var said strings.Builder
	var sources []string
	for _, block := range content {
		if block.Type == "web_search_tool_result" {
			said.Reset()
			sources = nil
		}
		said.WriteString(block.Text)
		for _, citation := range block.Citations {
			if citation.URL != "" && !slices.Contains(sources, citation.URL) {
				sources = append(sources, citation.URL)
			}
		}
	}
	if len(sources) > 0 {
		said.WriteString("\n\nSources:\n- " + strings.Join(sources, "\n- "))
	}
	return said.String()
}
