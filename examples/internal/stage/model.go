package stage

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"github.com/sashabaranov/go-openai"
)

// Script is a model that speaks OpenAI's Chat Completions. It answers each turn.
type Script func(*Turn)

// Turn is one call to the model, and the answer that the script gives.
type Turn struct {
	Prompt    string
	UsedTools bool // in an earlier turn of this run

	tools  []openai.Tool
	answer openai.ChatCompletionMessage
}

// Offered reports whether the model may call a tool, which tells the roles apart.
func (t *Turn) Offered(tool string) bool {
	return slices.ContainsFunc(t.tools, func(offered openai.Tool) bool { return offered.Function.Name == tool })
}

// Say sets the answer's text.
func (t *Turn) Say(text string) { t.answer.Content = text }

// Call adds a tool call to the answer. Its input is JSON.
func (t *Turn) Call(tool, input string) {
	t.answer.ToolCalls = append(t.answer.ToolCalls, openai.ToolCall{
		ID: fmt.Sprint("call", len(t.answer.ToolCalls)), Type: openai.ToolTypeFunction,
		Function: openai.FunctionCall{Name: tool, Arguments: input},
	})
}

func (script Script) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request openai.ChatCompletionRequest
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil || len(request.Messages) < 2 {
		http.Error(w, "not a chat completion", http.StatusBadRequest)
		return
	}
	turn := Turn{Prompt: request.Messages[1].Content, UsedTools: len(request.Messages) > 2, tools: request.Tools}
	turn.answer.Role = openai.ChatMessageRoleAssistant
	script(&turn)
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(openai.ChatCompletionResponse{ // encoding fails only when the hub has gone
		Model:   "scripted",
		Choices: []openai.ChatCompletionChoice{{Message: turn.answer, FinishReason: openai.FinishReasonStop}},
		Usage:   openai.Usage{PromptTokens: 1, CompletionTokens: 1},
	})
}
