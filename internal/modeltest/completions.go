package modeltest

import (
	"cmp"
	"fmt"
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
	delta := func(d object) { send(w, "", object{"choices": []object{{"delta": d}}}) }
	delta(object{"role": "assistant", "content": reply.Text})
	finish := "stop"
	for i, call := range reply.Calls {
		finish = "tool_calls"
		function := object{"name": call.Name, "arguments": ""}
		delta(object{"tool_calls": []object{{"index": i, "type": "function", "id": s.newID("call"), "function": function}}})
		delta(object{"tool_calls": []object{{"index": i, "function": object{"arguments": cmp.Or(call.Input, "{}")}}}})
	}
	send(w, "", object{"choices": []object{{"delta": object{}, "finish_reason": finish}}})
	usage := object{"prompt_tokens": reply.InputTokens, "completion_tokens": reply.OutputTokens}
	send(w, "", object{"choices": []object{}, "usage": usage})
	fmt.Fprint(w, "data: [DONE]\n\n")
}
