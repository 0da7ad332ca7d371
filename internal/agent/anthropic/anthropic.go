// Package anthropic runs agents on Anthropic's Messages API, streamed. The system prompt,
// the tools and the growing conversation are cached.
package anthropic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent/model"
)

const (
	// Version is the version of the API that the SDK speaks.
	Version = "2026-10-21"
	// maxTokens bounds the reply of a model with a list price. Any other model gets maxTokensElsewhere,
	// which every Claude model allows.
	maxTokens, maxTokensElsewhere = 64_000, 21_000
	// maxSearches bounds what one call can spend before Spent hears of it.
	maxSearches = 10

	whole = "event: message_start\ndata: {\"type\":\"message_start\",\"message\":%s}\n\n" +
		"event: message_stop\ndata: {\"type\":\"message_stop\"}\n\n"
)

var current = map[string]sdk.Model{
	"haiku": sdk.ModelClaudeHaiku5_5, "sonnet": sdk.ModelClaudeSonnet5_5, "opus": sdk.ModelClaudeOpus5_5,
}

// ModelID returns the id by which cfg's server is asked for a model.
func ModelID(cfg config.Provider, name string) string {
	return cmp.Or(cfg.Models[name], current[name], name)
}

// Address returns the root of cfg's API, which comes before "/v1", with its query.
func Address(cfg config.Provider) *url.URL {
	address, err := url.Parse(cmp.Or(cfg.BaseURL, "https://api.anthropic.com"))
	if err != nil {
		return &url.URL{} // a request to the empty address fails
	}
	address.Path = strings.TrimSuffix(strings.TrimRight(address.Path, "/"), "/v1") + "/"
	return address
}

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
		reason := "there is no Anthropic API key; " + model.KeyFix(p.cfg.APIKeyEnv)
		return "", &model.UnavailableError{Trouble: model.Setup, Reason: reason}
	}
	id, most := ModelID(p.cfg, req.Model), maxTokensElsewhere
	if model.HasListPrice(id) {
		most = maxTokens
	}
	client := model.Client{Key: p.key, KeyEnv: p.cfg.APIKeyEnv, Silence: req.Silence, Whole: whole}
	service := p.service(client)
	offered := offer(req)
	return model.Loop(ctx, req, func(ctx context.Context, c model.Conversation[content]) (step, error) {
		params := sdk.MessageNewParams{Model: id, MaxTokens: int64(min(cmp.Or(c.MaxOutput, most), most))}
		if req.System != "" {
			// Tools come before the system prompt, so this one mark caches both.
			params.System = []sdk.TextBlockParam{{Text: req.System, CacheControl: sdk.NewCacheControlEphemeralParam()}}
		}
		if len(offered) > 0 && !c.NoTools {
			params.Tools, params.CacheControl = offered, sdk.NewCacheControlEphemeralParam()
		}
		params.Messages = conversation(c, req.Pictures)
		message, err := receive(ctx, service, params, client, c.Draft)
		return p.read(id, message, err)
	})
}

// service is made without the SDK's client, which would read keys and addresses from the environment.
func (p *provider) service(client model.Client) sdk.MessageService {
	address := Address(p.cfg)
	options := []option.RequestOption{option.WithAPIKey(p.key), option.WithHTTPClient(client), option.WithMaxRetries(0)}
	for name := range address.Query() {
		options = append(options, option.WithQuery(name, address.Query().Get(name)))
	}
	address.RawQuery = ""
	return sdk.NewMessageService(append(options, option.WithBaseURL(address.String()))...)
}

// receive returns as much of the message as has arrived, even when it returns an error.
func receive(
	ctx context.Context, service sdk.MessageService, params sdk.MessageNewParams,
	client model.Client, draft *model.Draft,
) (message sdk.Message, err error) {
	stream := service.NewStreaming(ctx, params)
	defer stream.Close()
	ended := false
	for stream.Next() {
		if err := message.Accumulate(stream.Current()); err != nil {
			return message, fmt.Errorf("the server's reply is no message (%w); check base_url in config.yml", err)
		}
		draft.Add(stream.Current().Delta.Text)
		ended = stream.Current().Type == "message_stop"
	}
	if failure, ok := errors.AsType[*sdk.Error](stream.Err()); ok {
		raw := failure.RawJSON()
		return message, client.Failure(cmp.Or(model.ComplaintIn([]byte(raw)), &model.Complaint{Message: raw}))
	}
	if stream.Err() == nil && !ended {
		return message, model.ErrBrokeOff
	}
	return message, stream.Err()
}

func offer(req model.Request) (offered []sdk.ToolUnionParam) {
	for _, t := range req.Tools {
		offered = append(offered, sdk.ToolUnionParam{OfTool: &sdk.ToolParam{
			Name: t.Name, Description: sdk.String(t.Description),
			InputSchema: param.Override[sdk.ToolInputSchemaParam](t.Schema),
		}})
	}
	if req.Search {
		search := &sdk.WebSearchTool20250305Param{MaxUses: sdk.Int(maxSearches)}
		offered = append(offered, sdk.ToolUnionParam{OfWebSearchTool20250305: search})
	}
	return offered
}
