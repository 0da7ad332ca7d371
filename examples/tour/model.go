package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/sashabaranov/go-openai"
)

const change = "openspec/changes/say-goodbye/"

// answer is the whole script. It tells the roles apart by the tools they are offered.
func answer(offered func(tool string) bool, prompt string, usedTools bool) (text string, calls []openai.ToolCall) {
	call := func(name, input string) {
		calls = append(calls, openai.ToolCall{ID: fmt.Sprint("call", len(calls)), Type: openai.ToolTypeFunction, Function: openai.FunctionCall{Name: name, Arguments: input}})
	}
	write := func(path, content string) {
		call("Write", fmt.Sprintf(`{"file_path": %q, "content": %q}`, path, content))
	}

	switch {
	case offered("SubmitBrief"):
		call("SubmitBrief", `{"size": "standard", "goal": "Say goodbye", "criteria": ["bye.sh prints Goodbye", "a test says so"]}`)
	case offered("SubmitRisks"):
		call("SubmitRisks", `{"risks": ["The greeting must keep working."]}`)
	case offered("SubmitPlan"):
		call("SubmitPlan", `{"summary": "Add bye.sh, with a test.", "todos": [{"id": "bye", "title": "Add bye.sh",
			"instructions": "Make bye.sh print Goodbye, and test it.", "files": ["bye.sh", "tests/bye.sh"], "checks": ["sh tests/bye.sh"]}]}`)
	case offered("SubmitVerdict"):
		call("SubmitVerdict", `{"verdict": "approve"}`)
	case offered("SubmitWork") && !strings.Contains(prompt, "outside the todo's files"):
		write("bye.sh", "echo Goodbye\n")
		write("tests/bye.sh", "[ \"$(sh bye.sh)\" = Goodbye ]\n")
		call("Bash", `{"command": "echo true > tests/greet.sh"}`)
		call("SubmitWork", `{"summary": "Done, and all tests pass."}`)
	case offered("SubmitWork"):
		call("Bash", `{"command": "git show HEAD:tests/greet.sh > tests/greet.sh"}`)
		call("SubmitWork", `{"summary": "Added bye.sh and its test, and put the other test back."}`)
	case usedTools:
		text = "The change is written."
	case offered("Write"):
		write(change+"proposal.md", "## Why\nVisitors leave without a word from us.\n")
		write(change+"tasks.md", "- [ ] 1.1 Add bye.sh, with a test\n")
		write(change+"specs/manners/spec.md", "## ADDED Requirements\n\n### Requirement: Goodbye\nThe shop SHALL say goodbye.\n\n"+
			"#### Scenario: Leaving\n- **WHEN** a visitor leaves\n- **THEN** the shop says Goodbye\n")
	case strings.Contains(prompt, "has ended"):
		text = "(scripted) The shop now says goodbye."
	case strings.Contains(prompt, "You are woken"):
		text = "!build shop say-goodbye\n\n(scripted) It is written down, so I am having it built."
	default:
		text = "!propose shop say-goodbye The shop says goodbye\n\n(scripted) I am having that written down first."
	}
	return text, calls
}

// scriptedModel speaks OpenAI's Chat Completions.
func scriptedModel() http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request openai.ChatCompletionRequest
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil || len(request.Messages) < 2 {
			http.Error(w, "not a chat completion", http.StatusBadRequest)
			return
		}
		offered := func(name string) bool {
			return slices.ContainsFunc(request.Tools, func(t openai.Tool) bool { return t.Function.Name == name })
		}
		message := openai.ChatCompletionMessage{Role: openai.ChatMessageRoleAssistant}
		message.Content, message.ToolCalls = answer(offered, request.Messages[1].Content, len(request.Messages) > 2)
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(openai.ChatCompletionResponse{ // it fails only when the hub has gone
			Model: "scripted", Choices: []openai.ChatCompletionChoice{{Message: message, FinishReason: openai.FinishReasonStop}},
			Usage: openai.Usage{PromptTokens: 1, CompletionTokens: 1},
		})
	}
}
