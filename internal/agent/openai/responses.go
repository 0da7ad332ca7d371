package openai

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/agent/model"
)

// responseRequest has the server store nothing, so reasoning travels in the conversation, encrypted.
type responseRequest struct {
	Model        string     `json:"model"`
	Instructions string     `json:"instructions,omitempty"`
	Input        []object   `json:"input"`
	Tools        []function `json:"tools,omitempty"`
	Include      []string   `json:"include"`
	Store        bool       `json:"store"`
	Stream       bool       `json:"stream"`
}

type responseEvent struct {
	Type     string
	Item     object
	Delta    string
	Response *response

	// Of an error:
	Message string
	Code    json.RawMessage
}

type response struct {
	Status     string
	Output     []object
	Error      *model.Complaint
	Incomplete struct{ Reason string } `json:"incomplete_details"`
	Usage      struct {
		Input   int64 `json:"input_tokens"`
		Output  int64 `json:"output_tokens"`
		Details struct {
			Cached int64 `json:"cached_tokens"`
		} `json:"input_tokens_details"`
	}
}

// respond makes one call of the Responses API.
func (r *run) respond(ctx context.Context, c model.Conversation[[]object]) (s model.Step[[]object], err error) {
	request := r.responseRequest(c)
	reply, err := r.await(ctx, request, c.Draft)
	if err != nil {
		return s, err
	}
	s = model.Step[[]object]{Message: reply.Output, Size: len(encode(reply.Output))}
	if used := reply.Usage; reply.Error == nil || used.Input > 0 {
		s.Usage = r.cost(used.Input, used.Details.Cached, used.Output, func() int { return len(encode(request)) }, s.Size)
	}
	switch why := reply.Incomplete.Reason; {
	case reply.Error != nil:
		return s, r.client.Failure(reply.Error)
	case why == "max_output_tokens":
		s.Cut = true
	case why == "content_filter":
		return s, r.refusal("")
	case reply.Status != "completed":
		return s, r.unknownStop(cmp.Or(why, reply.Status))
	}
	for _, item := range reply.Output {
		switch item.text("type") {
		case "function_call":
			input := json.RawMessage(cmp.Or(item.text("arguments"), "{}"))
			s.Calls = append(s.Calls, model.Call{ID: item.text("call_id"), Name: item.text("name"), Input: input})
		case "message": // the last message is the answer, and earlier ones are commentary
			s.Text = textOf(item["content"])
			var parts []struct{ Refusal string }
			if json.Unmarshal(item["content"], &parts) == nil && len(parts) > 0 && parts[0].Refusal != "" {
				return s, r.refusal(parts[0].Refusal)
			}
		}
	}
	return s, nil
}

// await reads the stream to its last event, which has the whole response.
func (r *run) await(ctx context.Context, request responseRequest, draft *model.Draft) (reply *response, err error) {
	var items []object
	for data, err := range model.Events(ctx, r.client, Address(r.cfg, "responses"), Header(r.cfg, r.key), request) {
		if err != nil {
			return nil, err
		}
		var e responseEvent
		_ = json.Unmarshal(data, &e) // events that are of no interest use the same names for other types
		switch strings.TrimPrefix(e.Type, "response.") {
		case "output_text.delta":
			draft.Add(e.Delta)
		case "output_item.done":
			items = append(items, e.Item)
		case "error":
			return nil, r.client.Failure(cmp.Or(model.ComplaintIn(data), &model.Complaint{Message: e.Message, Code: e.Code}))
		case "completed", "incomplete", "failed":
			reply = e.Response
			if reply == nil || reply.Status == "" {
				return nil, model.ErrNoMessage
			}
		}
	}
	if reply == nil {
		return nil, model.ErrBrokeOff
	}
	if len(items) > 0 {
		reply.Output = items
	}
	return reply, nil
}

func (r *run) responseRequest(c model.Conversation[[]object]) responseRequest {
	content := r.userContent(c.Prompt, "input_text", func(p model.Picture) object {
		return object{"type": encode("input_image"), "image_url": encode(p.DataURL())}
	})
	request := responseRequest{
		Model: r.id, Instructions: r.req.System, Include: []string{"reasoning.encrypted_content"}, Stream: true,
		Input: []object{{"role": encode("user"), "content": content}},
	}
	for _, tool := range r.req.Tools {
		if !c.NoTools { // strict is off, because a strict schema allows no optional field
			request.Tools = append(request.Tools, function{"function", tool.Name, tool.Description, tool.Schema, new(false)})
		}
	}
	for _, s := range c.History {
		for _, item := range s.Message {
			if i := slices.IndexFunc(s.Calls, func(call model.Call) bool { return call.ID == item.text("call_id") }); i >= 0 {
				if arguments, replaced := argumentsOf(s.Calls[i], item.text("arguments")); replaced {
					item = maps.Clone(item)
					item["arguments"] = arguments
				}
			}
			request.Input = append(request.Input, item)
		}
		for _, call := range s.Calls {
			request.Input = append(request.Input, object{
				"type": encode("function_call_output"), "call_id": encode(call.ID), "output": encode(outputOf(call)),
			})
		}
	}
	return request
}
