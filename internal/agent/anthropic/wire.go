package anthropic

import (
	"encoding/json"
	"slices"
)

type request struct {
	Model        string        `json:"model"`
	MaxTokens    int           `json:"max_tokens"`
	System       []text        `json:"system,omitempty"`
	Tools        []tool        `json:"tools,omitempty"`
	Messages     []message     `json:"messages"`
	CacheControl *cacheControl `json:"cache_control,omitempty"`
}

type text struct {
	Type         string        `json:"type"`
	Text         string        `json:"text"`
	CacheControl *cacheControl `json:"cache_control,omitempty"`
}

type cacheControl struct {
	Type string `json:"type"`
}

var ephemeral = &cacheControl{"ephemeral"}

type tool struct {
	Type        string          `json:"type,omitempty"`
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	InputSchema json.RawMessage `json:"input_schema,omitempty"`
	MaxUses     int             `json:"max_uses,omitempty"`
}

type message struct {
	Role    string  `json:"role"`
	Content []block `json:"content"`
}

// block is a piece of a message. One that the model wrote goes back to it as it
// came, whatever its type.
type block struct {
	Type string
	Text string

	// Of the model's blocks:
	ID, Name  string
	Input     json.RawMessage
	Citations []struct{ URL string }
	raw       json.RawMessage

	// Of a tool's result:
	ToolUseID, Output string
	IsError           bool
}

func (b *block) UnmarshalJSON(data []byte) error {
	type fields block
	b.raw = slices.Clone(data)
	return json.Unmarshal(data, (*fields)(b))
}

func (b block) MarshalJSON() ([]byte, error) {
	if b.raw != nil {
		return b.raw, nil
	}
	var content []text
	if b.Output != "" {
		content = []text{{Type: "text", Text: b.Output}}
	}
	return json.Marshal(struct {
		Type      string `json:"type"`
		Text      string `json:"text,omitempty"`
		ToolUseID string `json:"tool_use_id,omitempty"`
		Content   []text `json:"content,omitempty"`
		IsError   bool   `json:"is_error,omitempty"`
	}{b.Type, b.Text, b.ToolUseID, content, b.IsError})
}

type reply struct {
	Content     []block `json:"content"`
	StopReason  string  `json:"stop_reason"`
	StopDetails struct {
		Explanation string `json:"explanation"`
	} `json:"stop_details"`
	Usage struct {
		InputTokens              int64 `json:"input_tokens"`
		CacheReadInputTokens     int64 `json:"cache_read_input_tokens"`
		CacheCreationInputTokens int64 `json:"cache_creation_input_tokens"`
		OutputTokens             int64 `json:"output_tokens"`
		ServerToolUse            struct {
			WebSearchRequests int64 `json:"web_search_requests"`
		} `json:"server_tool_use"`
	} `json:"usage"`
}
