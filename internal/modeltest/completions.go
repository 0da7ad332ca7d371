package modeltest

import (
	"cmp"
	"net/http"
	"strings"
)

type completionsRequest struct {
	Model    string
	Tools    []struct{ Function struct{ Name string } }
	Messages []struct {
		Role    string
		Content content
	}
}

func (s *Server) completions(w http.ResponseWriter, r *http.Request) {
	var wire completionsRequest
	req, ok := read(w, r, "openai", &wire)
	if !ok {
		return
	}
	req.Model = wire.Model
	for _, tool := range wire.Tools {
		req.Tools = append(req.Tools, tool.Function.Name)
	}
	for _, m := range wire.Messages {
		switch text := m.Content.text(); m.Role {
		case "system":
			req.System = paragraphs(req.System, text)
		case "user":
			req.Prompt = paragraphs(req.Prompt, text)
		case "tool":
			// This API has no flag for a failed call, so the provider says it in words.
			text, failed := strings.CutPrefix(text, "Error: ")
			req.Results = append(req.Results, Result{text, failed})
		}
	}

	reply, ok := s.ask(w, req)
	if !ok {
		return
	}
	var calls []object
	finish := "stop"
	for _, call := range reply.Calls {
		finish = "tool_calls"
		calls = append(calls, object{
			"type": "function", "id": s.newID("call"),
			"function": object{"name": call.Name, "arguments": cmp.Or(call.Input, "{}")},
		})
	}
	write(w, http.StatusOK, object{
		"object": "chat.completion", "id": s.newID("chatcmpl"), "model": wire.Model,
		"choices": []object{{
			"message":       object{"role": "assistant", "content": reply.Text, "tool_calls": calls},
			"finish_reason": finish,
		}},
		"usage": object{"prompt_tokens": reply.InputTokens, "completion_tokens": reply.OutputTokens},
	})
}
