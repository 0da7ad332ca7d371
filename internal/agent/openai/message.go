package openai

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/agent/model"
)

// pieces is a JSON object that arrives in deltas.
type pieces struct {
	texts  map[string]*strings.Builder // the fields whose parts are joined
	others object                      // the other fields, whose last value counts
}

// streamed are the fields that come in parts.
var streamed = []string{"content", "refusal", "reasoning", "reasoning_content", "arguments", "text", "summary"}

func (p *pieces) add(delta object) {
	if p.others == nil {
		p.texts, p.others = map[string]*strings.Builder{}, object{}
	}
	for name, value := range delta {
		switch {
		case string(value) == "null":
		case slices.Contains(streamed, name) && (value[0] == '"' || name == "content"):
			p.texts[name] = cmp.Or(p.texts[name], &strings.Builder{})
			p.texts[name].WriteString(textOf(value))
		case string(value) != `""` || p.others[name] == nil:
			p.others[name] = value
		}
	}
}

func (p *pieces) object() object {
	whole := object{}
	maps.Copy(whole, p.others)
	for name, text := range p.texts {
		whole[name] = encode(text.String())
	}
	return whole
}

// message is the model's message in Chat Completions, put together from its deltas.
type message struct {
	fields  pieces
	calls   []*toolCall
	details []*pieces // OpenRouter's reasoning_details
}

type toolCall struct {
	index            string
	fields, function pieces
}

// take removes a list from a delta.
func take(delta object, name string) (items []object) {
	_ = json.Unmarshal(delta[name], &items) // most deltas have no such list
	delete(delta, name)
	return items
}

func (m *message) add(delta object) {
	for _, part := range take(delta, "tool_calls") {
		call := m.callFor(part)
		var function object
		_ = json.Unmarshal(part["function"], &function) // a delta may have no function
		delete(part, "function")
		delete(part, "index")
		call.fields.add(part)
		call.function.add(function)
	}
	for _, part := range take(delta, "reasoning_details") {
		last := len(m.details) - 1
		goesOn := last >= 0 && part["data"] == nil && m.details[last].others.text("type") == part.text("type") &&
			string(m.details[last].others["index"]) == string(part["index"]) && m.details[last].others.text("signature") == ""
		if !goesOn {
			m.details = append(m.details, &pieces{})
		}
		m.details[len(m.details)-1].add(part)
	}
	m.fields.add(delta)
}

// callFor finds the call that a delta adds to. Gemini sends each call whole, and gives all calls the
// same index or no index.
func (m *message) callFor(part object) *toolCall {
	var function struct{ Name string }
	_ = json.Unmarshal(part["function"], &function) // a delta may have no function
	index, id := string(part["index"]), part.text("id")
	for _, call := range slices.Backward(m.calls) {
		if call.index != index {
			continue
		}
		sameID := id != "" && id == call.fields.others.text("id")
		if sameID || function.Name == "" || call.function.others.text("name") == "" {
			return call
		}
		break
	}
	m.calls = append(m.calls, &toolCall{index: index})
	return m.calls[len(m.calls)-1]
}

// toolCalls returns the message's calls. A call with no id gets a new id, which its result must name.
func (m *message) toolCalls() (calls []model.Call) {
	for _, call := range m.calls {
		if call.fields.others.text("id") == "" {
			call.fields.add(object{"id": encode(rand.Text()[:9])})
		}
		function := call.function.object()
		calls = append(calls, model.Call{
			ID: call.fields.others.text("id"), Name: function.text("name"),
			Input: json.RawMessage(cmp.Or(ownArguments(function), "{}")),
		})
	}
	return calls
}

// ownArguments returns a call's arguments as text, even from a server that sends them as an object.
func ownArguments(function object) string {
	if raw := function["arguments"]; len(raw) > 0 && raw[0] == '{' {
		return string(raw)
	}
	return function.text("arguments")
}

// object returns the message as it came. If calls are given, their arguments replace any that were
// shortened or are not JSON.
func (m *message) object(calls []model.Call) object {
	whole := m.fields.object()
	var toolCalls, details []object
	for i, call := range m.calls {
		fields, function := call.fields.object(), call.function.object()
		if calls != nil {
			if arguments, replaced := argumentsOf(calls[i], ownArguments(function)); replaced {
				function["arguments"] = arguments
			}
		}
		fields["type"], fields["function"] = encode(cmp.Or(fields.text("type"), "function")), encode(function)
		toolCalls = append(toolCalls, fields)
	}
	for _, detail := range m.details {
		details = append(details, detail.object())
	}
	if toolCalls != nil {
		whole["tool_calls"] = encode(toolCalls)
	}
	if details != nil {
		whole["reasoning_details"] = encode(details)
	}
	return whole
}
