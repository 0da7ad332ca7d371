// Package anthropic runs agents on Anthropic's Messages API.
//
// The key and the address come only from New's arguments: the SDK's search of
// the environment and of profiles on disk is never reached. The system prompt,
// the tools and the growing conversation are cached.
package anthropic

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent/model"
)

const (
	// maxTokens is about the most that the SDK allows without streaming.
	maxTokens = 21_000
	// maxSearches bounds what one call can spend before Spent hears of it.
	maxSearches = 10
)

var current = map[string]sdk.Model{
	"haiku":  sdk.ModelClaudeHaiku5_5,
	"sonnet": sdk.ModelClaudeSonnet5_5,
	"opus":   sdk.ModelClaudeOpus5_5,
}

type step = model.Step[[]sdk.ContentBlockUnion]

type provider struct {
	cfg      config.Provider
	key      string
	messages sdk.MessageService
}

// New returns the provider that cfg describes.
func New(cfg config.Provider, key string) model.Provider {
	address := option.WithEnvironmentProduction()
	if cfg.BaseURL != "" {
		address = option.WithBaseURL(cfg.BaseURL)
	}
	return &provider{cfg, key, sdk.NewMessageService(
		address,
		option.WithAPIKey(key),
		option.WithHTTPClient(model.Client{Key: key, KeyEnv: cfg.APIKeyEnv}),
		option.WithMaxRetries(0),
	)}
}

func (*provider) Searches() bool { return true }

func (p *provider) Run(ctx context.Context, req model.Request) (string, error) {
	if p.key == "" {
		return "", &model.UnavailableError{Trouble: model.Setup, Reason: "there is no Anthropic API key; " + model.KeyFix(p.cfg.APIKeyEnv)}
	}
	id := cmp.Or(p.cfg.Models[req.Model], current[req.Model], req.Model)
	params := sdk.MessageNewParams{Model: id, MaxTokens: maxTokens, Tools: offer(req)}
	if req.System != "" {
		// Tools come before the system prompt, so this one mark caches both.
		params.System = []sdk.TextBlockParam{{Text: req.System, CacheControl: sdk.NewCacheControlEphemeralParam()}}
	}
	if len(params.Tools) > 0 {
		params.CacheControl = sdk.NewCacheControlEphemeralParam()
	}
	return model.Loop(ctx, req, func(ctx context.Context, history []step) (step, error) {
		params.Messages = conversation(req.Prompt, history)
		message, err := p.messages.New(ctx, params)
		if errors.Is(err, context.DeadlineExceeded) {
			err = &model.UnavailableError{Trouble: model.Faulty, Reason: "the model did not answer within ten minutes"}
		}
		if err != nil {
			return step{}, err
		}
		return p.read(id, message)
	})
}

func offer(req model.Request) []sdk.ToolUnionParam {
	var offered []sdk.ToolUnionParam
	for _, tool := range req.Tools {
		offered = append(offered, sdk.ToolUnionParam{OfTool: &sdk.ToolParam{
			Name:        tool.Name,
			Description: sdk.String(tool.Description),
			InputSchema: param.Override[sdk.ToolInputSchemaParam](tool.Schema),
		}})
	}
	if req.Search {
		offered = append(offered, sdk.ToolUnionParam{
			OfWebSearchTool20250305: &sdk.WebSearchTool20250305Param{MaxUses: sdk.Int(maxSearches)},
		})
	}
	return offered
}

func conversation(prompt string, history []step) []sdk.MessageParam {
	messages := []sdk.MessageParam{sdk.NewUserMessage(sdk.NewTextBlock(prompt))}
	for _, s := range history {
		var said, results []sdk.ContentBlockParamUnion
		for _, block := range s.Message {
			// Thinking is signed together with all that came before it, and is
			// refused once that has changed. Empty text is refused too.
			thinking := block.Type == "thinking" || block.Type == "redacted_thinking"
			if thinking && s.Stale || block.Type == "text" && block.Text == "" {
				continue
			}
			said = append(said, param.Override[sdk.ContentBlockParamUnion](json.RawMessage(block.RawJSON())))
		}
		messages = append(messages, sdk.NewAssistantMessage(said...))
		for _, call := range s.Calls {
			results = append(results, sdk.NewToolResultBlock(call.ID, call.Output, call.Failed))
		}
		if len(results) > 0 {
			messages = append(messages, sdk.NewUserMessage(results...))
		}
	}
	return messages
}

func (p *provider) read(id string, message *sdk.Message) (step, error) {
	if message == nil || message.StopReason == "" {
		return step{}, errors.New("the server's reply holds no message; check base_url in config.yml")
	}
	used := message.Usage
	s := step{
		Message: message.Content,
		Text:    answer(message.Content),
		Cut:     message.StopReason == sdk.StopReasonMaxTokens || message.StopReason == sdk.StopReasonModelContextWindowExceeded,
		Paused:  message.StopReason == sdk.StopReasonPauseTurn,
		Usage: model.Tokens{
			Input:      used.InputTokens,
			CacheRead:  used.CacheReadInputTokens,
			CacheWrite: used.CacheCreationInputTokens,
			Output:     used.OutputTokens,
			Searches:   used.ServerToolUse.WebSearchRequests,
		}.ClaudeCost(id, p.cfg.Prices),
	}
	if message.StopReason == sdk.StopReasonRefusal {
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
func answer(content []sdk.ContentBlockUnion) string {
	var text strings.Builder
	var sources []string
	for _, block := range content {
		if block.Type == "web_search_tool_result" {
			text.Reset()
			sources = nil
		}
		text.WriteString(block.Text)
		for _, citation := range block.Citations {
			if citation.URL != "" && !slices.Contains(sources, citation.URL) {
				sources = append(sources, citation.URL)
			}
		}
	}
	if len(sources) > 0 {
		text.WriteString("\n\nSources:\n- " + strings.Join(sources, "\n- "))
	}
	return text.String()
}
