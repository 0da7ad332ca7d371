package anthropic_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent/anthropic"
	"github.com/ratatoskr/ratatoskr/internal/agent/model"
)

func TestRequestsAreTheSDKs(t *testing.T) {
	const call = `{"stop_reason":"tool_use","content":[{"type":"tool_use","id":"t","name":"Missing","input":{}}]}`
	for name, id := range map[string]sdk.Model{"haiku": sdk.ModelClaudeHaiku5_5, "sonnet": sdk.ModelClaudeSonnet5_5, "opus": sdk.ModelClaudeOpus5_5} {
		o := run(t, model.Request{Model: name, System: "Be brief.", Search: true}, call, done)
		if o.err != nil {
			t.Fatal(o.err)
		}
		var params sdk.MessageNewParams
		if err := json.Unmarshal([]byte(o.sent[1]), &params); err != nil {
			t.Fatal(err)
		}
		if params.Model != id {
			t.Errorf("%s is %s, and %s in the SDK", name, params.Model, id)
		}
		result := params.Messages[2].OfUser.Content[0].OfToolResult
		output := result.Content[0].OfText.Text
		want, err := json.Marshal(sdk.MessageNewParams{
			Model: id, MaxTokens: params.MaxTokens, CacheControl: sdk.NewCacheControlEphemeralParam(),
			System: []sdk.TextBlockParam{{Text: "Be brief.", CacheControl: sdk.NewCacheControlEphemeralParam()}},
			Tools:  []sdk.ToolUnionParam{{OfWebSearchTool20250305: &sdk.WebSearchTool20250305Param{MaxUses: sdk.Int(10)}}},
			Messages: []sdk.MessageParam{
				sdk.NewUserMessage(sdk.NewTextBlock("hello")),
				sdk.NewAssistantMessage(sdk.NewToolUseBlock("t", struct{}{}, "Missing")),
				sdk.NewUserMessage(sdk.NewToolResultBlock("t", output, true)),
			},
		})
		if err != nil {
			t.Fatal(err)
		}
		if !strings.Contains(output, "Missing") || !reflect.DeepEqual(decode(t, o.sent[1]), decode(t, string(want))) {
			t.Errorf("sent\n%s\nwhere the SDK sends\n%s", o.sent[1], want)
		}
	}
}

func TestHeadersAreTheSDKs(t *testing.T) {
	var seen []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen = append(seen, fmt.Sprint(r.Method, r.URL, r.Header["Anthropic-Version"], r.Header["Authorization"], r.Header["Content-Type"]))
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, done)
	}))
	defer server.Close()
	theirs := sdk.NewMessageService(option.WithBaseURL(server.URL), option.WithAPIKey("dummy"))
	_, theirErr := theirs.New(t.Context(), sdk.MessageNewParams{Model: "m", MaxTokens: 1})
	_, ourErr := anthropic.New(config.Provider{BaseURL: server.URL}, "dummy").Run(t.Context(), model.Request{Spent: func(model.Usage) error { return nil }})
	if theirErr != nil || ourErr != nil || seen[0] != seen[1] {
		t.Errorf("the SDK, then we: %q (%v, %v)", seen, theirErr, ourErr)
	}
}

func decode(t *testing.T, text string) (value any) {
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}
