package anthropic

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

	"github.com/ratatoskr/ratatoskr/internal/agent/model"
)

type (
	content = []sdk.ContentBlockUnion
	step    = model.Step[content]
)

func conversation(c model.Conversation[content], pictures []model.Picture) []sdk.MessageParam {
	var opening []sdk.ContentBlockParamUnion
	for _, p := range pictures {
		opening = append(opening, sdk.NewImageBlockBase64(p.Type, p.Base64()))
	}
	messages := []sdk.MessageParam{sdk.NewUserMessage(append(opening, sdk.NewTextBlock(c.Prompt))...)}
	for _, s := range c.History {
		messages = append(messages, sdk.NewAssistantMessage(said(s)...))
		var results []sdk.ContentBlockParamUnion
		for _, call := range s.Calls {
			results = append(results, sdk.NewToolResultBlock(call.ID, call.Output, call.Failed))
		}
		if len(results) > 0 {
			messages = append(messages, sdk.NewUserMessage(results...))
		}
	}
	return messages
}

// said returns the model's blocks as they came, whatever their type. It drops the blocks that the
// API would refuse: empty text, and stale thinking, whose signature covers all that came before it.
func said(s step) (blocks []sdk.ContentBlockParamUnion) {
	for _, b := range s.Message {
		abridged := slices.IndexFunc(s.Calls, func(call model.Call) bool { return call.Abridged && call.ID == b.ID })
		switch {
		case s.Stale && (b.Type == "thinking" || b.Type == "redacted_thinking"), b.Type == "text" && b.Text == "":
		case abridged >= 0:
			blocks = append(blocks, sdk.NewToolUseBlock(b.ID, s.Calls[abridged].Input, b.Name))
		default:
			blocks = append(blocks, param.Override[sdk.ContentBlockParamUnion](json.RawMessage(b.RawJSON())))
		}
	}
	return blocks
}

// read turns a message into a step. The step has its usage even if the message broke off with err.
func (p *provider) read(id string, message sdk.Message, err error) (s step, _ error) {
	used := message.Usage
	tokens := model.Tokens{
		Input: used.InputTokens, CacheRead: used.CacheReadInputTokens, CacheWrite: used.CacheCreationInputTokens,
		Output: used.OutputTokens, Searches: used.ServerToolUse.WebSearchRequests,
	}
	if tokens != (model.Tokens{}) {
		s.Usage = tokens.ClaudeCost(id, p.cfg.Prices)
	}
	if err != nil {
		return s, err
	}
	switch message.StopReason {
	case sdk.StopReasonEndTurn, sdk.StopReasonToolUse, sdk.StopReasonStopSequence:
	case sdk.StopReasonMaxTokens, sdk.StopReasonModelContextWindowExceeded:
		s.Cut = true
	case sdk.StopReasonPauseTurn:
		s.Paused = true
	case sdk.StopReasonRefusal:
		why := cmp.Or(message.StopDetails.Explanation, "it gave no reason")
		return s, errors.New("the model refused: " + model.Quote(why, p.key))
	case "":
		return s, model.ErrNoMessage
	default:
		return s, fmt.Errorf("the model stopped for a reason that the hub does not know: %s",
			model.Quote(string(message.StopReason), p.key))
	}
	s.Message, s.Text = message.Content, answer(message.Content)
	for _, block := range message.Content {
		s.Size += len(block.RawJSON())
		if block.Type == "tool_use" {
			s.Calls = append(s.Calls, model.Call{ID: block.ID, Name: block.Name, Input: block.Input})
		}
	}
	return s, nil
}

// answer returns the text after the last search, with the pages that it cites.
// Earlier text is the model announcing a search.
func answer(blocks content) string {
	var said strings.Builder
	var sources []string
	for _, block := range blocks {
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
