// Package openai runs agents on any server that speaks OpenAI's Chat
// Completions API.
//
// It sends only what compatible servers have in common, and every call is
// counted: where a server reports no usage, it is estimated from the bytes.
package openai

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"strings"

	sdk "github.com/sashabaranov/go-openai"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent/model"
)

const bytesPerToken = 4

// current holds OpenAI's newest models that can call tools through this API.
var current = map[string]string{
	"haiku":  sdk.GPT6Luna,
	"sonnet": sdk.GPT6Sol,
	"opus":   sdk.GPT6Sol,
}

type step = model.Step[sdk.ChatCompletionMessage]

type provider struct {
	cfg      config.Provider
	key      string
	official bool // the server is OpenAI's own
	client   *sdk.Client
}

// New returns the provider that cfg describes. Only OpenAI's own server
// requires a key.
func New(cfg config.Provider, key string) model.Provider {
	c := sdk.DefaultConfig(key)
	c.BaseURL = cmp.Or(cfg.BaseURL, c.BaseURL)
	c.HTTPClient = model.Client{Key: key, KeyEnv: cfg.APIKeyEnv}
	return &provider{cfg, key, isOfficial(cfg), sdk.NewClientWithConfig(c)}
}

func isOfficial(cfg config.Provider) bool {
	address, err := url.Parse(cfg.BaseURL)
	return cfg.BaseURL == "" || err == nil && address.Hostname() == "api.openai.com"
}

func (*provider) Searches() bool { return false }

func (p *provider) Run(ctx context.Context, req model.Request) (string, error) {
	if p.official && p.key == "" {
		return "", &model.UnavailableError{Trouble: model.Setup, Reason: "there is no OpenAI API key; " + model.KeyFix(p.cfg.APIKeyEnv)}
	}
	params := sdk.ChatCompletionRequest{Model: ModelID(p.cfg, req.Model)}
	for _, tool := range req.Tools {
		params.Tools = append(params.Tools, sdk.Tool{
			Type:     sdk.ToolTypeFunction,
			Function: &sdk.FunctionDefinition{Name: tool.Name, Description: tool.Description, Parameters: tool.Schema},
		})
	}
	if len(params.Tools) > 0 && toolsExcludeReasoning(params.Model) {
		params.ReasoningEffort = sdk.ReasoningEffortNone
	}
	return model.Loop(ctx, req, func(ctx context.Context, history []step) (step, error) {
		params.Messages = conversation(req, history)
		reply, err := p.client.CreateChatCompletion(ctx, params)
		if err != nil {
			return step{}, err
		}
		return p.read(params, reply)
	})
}

// ModelID returns the id by which cfg's server is asked for a model.
func ModelID(cfg config.Provider, name string) string {
	if isOfficial(cfg) {
		return cmp.Or(cfg.Models[name], current[name], name)
	}
	return cmp.Or(cfg.Models[name], name)
}

// toolsExcludeReasoning reports whether the model takes tools through this API
// only when its reasoning is switched off.
func toolsExcludeReasoning(id string) bool {
	return id == sdk.GPT6Sol || id == sdk.GPT6Luna || strings.HasPrefix(id, sdk.GPT5Dot6)
}

func conversation(req model.Request, history []step) []sdk.ChatCompletionMessage {
	var messages []sdk.ChatCompletionMessage
	if req.System != "" {
		messages = append(messages, sdk.ChatCompletionMessage{Role: sdk.ChatMessageRoleSystem, Content: req.System})
	}
	messages = append(messages, sdk.ChatCompletionMessage{Role: sdk.ChatMessageRoleUser, Content: req.Prompt})
	for _, s := range history {
		messages = append(messages, s.Message)
		for _, call := range s.Calls {
			if call.Failed {
				call.Output = "Error: " + call.Output // this API has no flag for it
			}
			messages = append(messages, sdk.ChatCompletionMessage{Role: sdk.ChatMessageRoleTool, ToolCallID: call.ID, Content: call.Output})
		}
	}
	return messages
}

func (p *provider) read(params sdk.ChatCompletionRequest, reply sdk.ChatCompletionResponse) (step, error) {
	if len(reply.Choices) == 0 {
		return step{}, errors.New("the server's reply holds no message; check base_url in config.yml")
	}
	message, finish := reply.Choices[0].Message, reply.Choices[0].FinishReason
	tokens := model.Tokens{Input: int64(reply.Usage.PromptTokens), Output: int64(reply.Usage.CompletionTokens)}
	if tokens.Input <= 0 {
		tokens.Input = estimate(params)
	}
	if tokens.Output <= 0 {
		tokens.Output = estimate(message)
	}
	s := step{
		Message: message,
		Text:    answer(message),
		Cut:     finish == sdk.FinishReasonLength,
		Usage:   tokens.Cost(params.Model, p.cfg.Prices),
	}
	if message.Refusal != "" || finish == sdk.FinishReasonContentFilter {
		return s, errors.New("the model refused: " + model.Quote(cmp.Or(message.Refusal, "a content filter stopped it"), p.key))
	}
	for i, call := range message.ToolCalls {
		input := json.RawMessage(cmp.Or(call.Function.Arguments, "{}"))
		s.Calls = append(s.Calls, model.Call{ID: call.ID, Name: call.Function.Name, Input: input})
		if !json.Valid([]byte(call.Function.Arguments)) {
			// Servers parse the history, and would refuse every later request.
			s.Message.ToolCalls[i].Function.Arguments = "{}"
		}
	}
	return s, nil
}

// answer returns the message's text without the thinking that local servers
// leave in it, which would stand where a marker must.
func answer(message sdk.ChatCompletionMessage) string {
	var all strings.Builder
	all.WriteString(message.Content)
	for _, part := range message.MultiContent {
		all.WriteString(part.Text)
	}
	text := strings.TrimSpace(all.String())
	if strings.HasPrefix(text, "<think>") {
		_, text, _ = strings.Cut(text, "</think>")
	}
	return strings.TrimSpace(text)
}

func estimate[T sdk.ChatCompletionRequest | sdk.ChatCompletionMessage](v T) int64 {
	data, _ := json.Marshal(v) // it has been over the wire
	return int64(len(data)/bytesPerToken + 1)
}
