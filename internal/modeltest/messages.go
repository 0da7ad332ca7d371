package modeltest

import (
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
)

// mcpPrefix is what Claude Code puts before the names of the hub's tools.
const mcpPrefix = "mcp__hub__"

type messagesRequest struct {
	Model    string
	Stream   bool
	System   content
	Tools    []struct{ Name string }
	Messages []struct {
		Role    string
		Content content
	}
}

// content is written as a list of blocks, or as a string for one text block.
type content []block

type block struct {
	Type    string
	Text    string
	Content content // of a tool result
	IsError bool    `json:"is_error"`
}

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*c = content{{Type: "text"}}
		return json.Unmarshal(data, &(*c)[0].Text)
	}
	return json.Unmarshal(data, (*[]block)(c))
}

// text leaves out the reminders that Claude Code adds, so that one script
// serves every provider.
func (c content) text() string {
	var texts []string
	for _, b := range c {
		texts = append(texts, b.Text)
	}
	text := paragraphs(texts...)
	if !strings.Contains(text, "<system-reminder>") {
		return text // spares benchmarks the slower search
	}
	return reminder.ReplaceAllString(text, "")
}

var reminder = regexp.MustCompile(`(?s)\n*<system-reminder>.*?</system-reminder>\n*`)

func (s *Server) messages(w http.ResponseWriter, r *http.Request) {
	var wire messagesRequest
	req, ok := read(w, r, "anthropic", &wire)
	if !ok {
		return
	}
	req.Model, req.System = wire.Model, wire.System.text()
	offered := map[string]string{}
	for _, tool := range wire.Tools {
		if tool.Name != "DeferredToolPlaceholder" {
			name := strings.TrimPrefix(tool.Name, mcpPrefix)
			req.Tools, offered[name] = append(req.Tools, name), tool.Name
		}
	}
	for _, m := range wire.Messages {
		if m.Role != "user" {
			continue
		}
		req.Prompt = paragraphs(req.Prompt, m.Content.text())
		for _, b := range m.Content {
			if b.Type == "tool_result" {
				req.Results = append(req.Results, Result{b.Content.text(), b.IsError})
			}
		}
	}

	reply, ok := s.ask(w, req)
	if !ok {
		return
	}
	blocks, stop := []object{}, "end_turn"
	if reply.Text != "" {
		blocks = append(blocks, object{"type": "text", "text": reply.Text})
	}
	for _, call := range reply.Calls {
		stop = "tool_use"
		blocks = append(blocks, object{
			"type": "tool_use", "id": s.newID("toolu"), "name": cmp.Or(offered[call.Name], call.Name),
			"input": json.RawMessage(cmp.Or(call.Input, "{}")),
		})
	}
	message := object{
		"type": "message", "id": s.newID("msg"), "role": "assistant", "model": wire.Model,
		"content": blocks, "stop_reason": stop,
		"usage": object{"input_tokens": reply.InputTokens, "output_tokens": reply.OutputTokens},
	}
	if wire.Stream {
		stream(w, message, blocks, reply, req.Done)
		return
	}
	write(w, http.StatusOK, message)
}

// stream writes message as server-sent events. As with the real API, only the
// last event but one has the number of output tokens.
func stream(w http.ResponseWriter, message object, blocks []object, reply Reply, done <-chan struct{}) {
	stop := message["stop_reason"]
	message["content"], message["stop_reason"] = []object{}, nil
	message["usage"] = object{"input_tokens": reply.InputTokens, "output_tokens": 1}
	send(w, "message_start", object{"message": message})
	for i, b := range blocks {
		var delta object
		if input, ok := b["input"].(json.RawMessage); ok {
			delta, b["input"] = object{"type": "input_json_delta", "partial_json": string(input)}, object{}
		} else {
			delta, b["text"] = object{"type": "text_delta", "text": b["text"]}, ""
		}
		send(w, "content_block_start", object{"index": i, "content_block": b})
		send(w, "content_block_delta", object{"index": i, "delta": delta})
		if reply.Unfinished != nil {
			_ = http.NewResponseController(w).Flush() // fails when the caller has hung up
			select {
			case <-reply.Unfinished:
			case <-done:
			}
		}
		send(w, "content_block_stop", object{"index": i})
	}
	usage := object{"output_tokens": reply.OutputTokens}
	send(w, "message_delta", object{"delta": object{"stop_reason": stop}, "usage": usage})
	send(w, "message_stop", object{})
}

// countTokens answers Claude Code, which sizes up large tool results.
func countTokens(w http.ResponseWriter, r *http.Request) {
	write(w, http.StatusOK, object{"input_tokens": r.ContentLength / 4})
}
