package modeltest

import (
	"cmp"
	"net/http"
	"regexp"
	"strings"
)

// namespace is where Codex puts the hub's tools.
const namespace = "mcp__hub"

type responsesTool struct {
	Name  string
	Tools []responsesTool // of a namespace
}

type responsesRequest struct {
	Model        string
	Instructions string
	Tools        []responsesTool
	Input        []struct {
		Type, Role      string
		Content, Output content
		Tools           []responsesTool // of an item that adds tools
	}
}

// codexFrame is what Codex puts before a tool's output.
var codexFrame = regexp.MustCompile(`^Wall time: .*\nOutput:\s*`)

func (s *Server) responses(w http.ResponseWriter, r *http.Request) {
	var wire responsesRequest
	req, ok := read(w, r, "responses", &wire)
	if !ok {
		return
	}
	req.Model, req.System = wire.Model, wire.Instructions
	for _, item := range wire.Input {
		wire.Tools = append(wire.Tools, item.Tools...)
		switch text := item.Content.text(); {
		case item.Type == "function_call_output":
			text, failed := strings.CutPrefix(codexFrame.ReplaceAllString(item.Output.text(), ""), "Error: ")
			req.Results = append(req.Results, Result{text, failed})
		case item.Role == "developer":
			req.System = paragraphs(req.System, text)
		case item.Role == "user":
			req.Prompt = paragraphs(req.Prompt, text)
		}
	}
	within := map[string]string{}
	for _, tool := range wire.Tools {
		if tool.Tools == nil {
			req.Tools = append(req.Tools, tool.Name)
		}
		for _, inner := range tool.Tools {
			if tool.Name == namespace {
				req.Tools, within[inner.Name] = append(req.Tools, inner.Name), namespace
			}
		}
	}

	reply, ok := s.ask(w, req)
	if !ok {
		return
	}
	done := func(item object) { send(w, "response.output_item.done", object{"item": item}) }
	if reply.Text != "" {
		item := object{"type": "message", "id": s.newID("msg"), "role": "assistant", "content": []object{}}
		send(w, "response.output_item.added", object{"item": item})
		send(w, "response.output_text.delta", object{"delta": reply.Text})
		item["content"] = []object{{"type": "output_text", "text": reply.Text}}
		done(item)
	}
	for _, call := range reply.Calls {
		item := object{
			"type": "function_call", "call_id": s.newID("call"), "name": call.Name, "arguments": cmp.Or(call.Input, "{}"),
		}
		if within[call.Name] != "" {
			item["namespace"] = namespace
		}
		done(item)
	}
	send(w, "response.completed", object{"response": object{"id": s.newID("resp"), "status": "completed", "usage": object{
		"input_tokens": reply.InputTokens, "output_tokens": reply.OutputTokens,
		"total_tokens": reply.InputTokens + reply.OutputTokens,
	}}})
}
