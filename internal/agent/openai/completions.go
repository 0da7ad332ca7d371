package openai

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/agent/model"
)

type completionRequest struct {
	Model    string           `json:"model"`
	Messages []object         `json:"messages"`
	Tools    []completionTool `json:"tools,omitempty"`
	Stream   bool             `json:"stream"`
	Options  json.RawMessage  `json:"stream_options,omitempty"`
}

type completionTool struct {
	Type     string   `json:"type"`
	Function function `json:"function"`
}

// chunk is an event of the stream, or a whole reply.
type chunk struct {
	Choices []struct {
		Delta, Message object
		FinishReason   string `json:"finish_reason"`
		Error          *model.Complaint
	}
	Usage *completionUsage
}

type completionUsage struct {
	Input   int64 `json:"prompt_tokens"`
	Output  int64 `json:"completion_tokens"`
	Details struct {
		Cached int64 `json:"cached_tokens"`
	} `json:"prompt_tokens_details"`
}

// complete makes one call of Chat Completions.
func (r *run) complete(ctx context.Context, c model.Conversation[*message]) (s model.Step[*message], err error) {
	request := r.completionRequest(c)
	m, used, finish, err := r.receive(ctx, request, c.Draft)
	if err != nil && !r.noUsage && strings.Contains(err.Error(), "stream_options") {
		r.noUsage = true
		return r.complete(ctx, c)
	}
	if m == nil {
		return s, cmp.Or(err, model.ErrNoMessage)
	}
	whole := m.object(nil)
	s = model.Step[*message]{Message: m, Size: len(encode(whole)), Text: textOf(whole["content"]), Calls: m.toolCalls()}
	s.Usage = r.cost(used.Input, used.Details.Cached, used.Output, func() int { return len(encode(request)) }, s.Size)
	if err != nil {
		return s, err
	}
	switch strings.ToLower(finish) {
	case "", "stop", "tool_calls", "function_call", "eos", "eos_token", "end_turn", "stop_sequence", "tool_use":
	case "length", "model_length", "max_tokens":
		s.Cut = true
	case "content_filter":
		return s, r.refusal("")
	case "error", "network_error", "insufficient_system_resource":
		return s, r.client.Failure(&model.Complaint{Message: "its reply ended with " + finish})
	default:
		return s, r.unknownStop(finish)
	}
	if words := whole.text("refusal"); words != "" {
		return s, r.refusal(words)
	}
	return s, nil
}

// receive returns as much of the message as has arrived, even with an error. It returns nil if nothing has.
func (r *run) receive(ctx context.Context, request completionRequest, draft *model.Draft) (
	m *message, used completionUsage, finish string, err error,
) {
	done := false
	for data, err := range model.Events(ctx, r.client, Address(r.cfg, "chat/completions"), Header(r.cfg, r.key), request) {
		if err != nil {
			return m, used, finish, err
		}
		done = string(data) == "[DONE]"
		if done {
			continue
		}
		if complaint := model.ComplaintIn(data); complaint != nil {
			return m, used, finish, r.client.Failure(complaint)
		}
		var c chunk
		if json.Unmarshal(data, &c) != nil {
			return m, used, finish, model.ErrNoMessage
		}
		used = *cmp.Or(c.Usage, &used)
		if len(c.Choices) == 0 {
			continue
		}
		choice := c.Choices[0]
		m, finish = cmp.Or(m, &message{}), cmp.Or(choice.FinishReason, finish)
		if choice.Delta == nil {
			choice.Delta = choice.Message
		}
		draft.Add(textOf(choice.Delta["content"]))
		m.add(choice.Delta)
		if choice.Error != nil {
			return m, used, finish, r.client.Failure(choice.Error)
		}
	}
	if finish == "" && !done {
		return m, used, finish, model.ErrBrokeOff
	}
	return m, used, finish, nil
}

func (r *run) completionRequest(c model.Conversation[*message]) completionRequest {
	request := completionRequest{Model: r.id, Stream: true}
	if !r.noUsage {
		request.Options = json.RawMessage(`{"include_usage":true}`)
	}
	for _, tool := range r.req.Tools {
		if !c.NoTools {
			described := function{Name: tool.Name, Description: tool.Description, Parameters: tool.Schema}
			request.Tools = append(request.Tools, completionTool{"function", described})
		}
	}
	say := func(role, text string, more object) {
		m := object{"role": encode(role), "content": encode(text)}
		maps.Copy(m, more)
		request.Messages = append(request.Messages, m)
	}
	if r.req.System != "" {
		say("system", r.req.System, nil)
	}
	say("user", "", object{"content": r.userContent(c.Prompt, "text", func(p model.Picture) object {
		return object{"type": encode("image_url"), "image_url": encode(object{"url": encode(p.DataURL())})}
	})})
	for _, s := range c.History {
		say("assistant", "", s.Message.object(s.Calls))
		for _, call := range s.Calls {
			say("tool", outputOf(call), object{"tool_call_id": encode(call.ID)})
		}
	}
	return request
}

// textOf reads content that is a string, or a list of parts.
func textOf(content json.RawMessage) (text string) {
	if json.Unmarshal(content, &text) == nil {
		return text
	}
	var parts []object
	_ = json.Unmarshal(content, &parts) // anything else has no text
	var all strings.Builder
	for _, part := range parts {
		all.WriteString(part.text("text"))
	}
	return all.String()
}
