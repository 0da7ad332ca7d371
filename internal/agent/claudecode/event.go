package claudecode

// event is one line of the program's output. Type and Subtype say which of the
// other fields it has.
type event struct {
	Type    string
	Subtype string

	// system/init
	Tools      []string
	MCPServers []mcpServer `json:"mcp_servers"`

	// system/api_retry
	RetryDelayMS float64 `json:"retry_delay_ms"`
	ErrorStatus  int     `json:"error_status"` // zero when there was no reply

	// system/api_retry, and an assistant message that stands for a failed call
	Error string

	// assistant: one block of a reply, or all of one that was not streamed
	Message message

	// stream_event
	Event struct {
		Type    string
		Message message
		Usage   tokens
		Delta   struct {
			StopReason string `json:"stop_reason"`
			Text       string
		}
	}

	// rate_limit_event
	RateLimit struct {
		Status   string
		ResetsAt int64
	} `json:"rate_limit_info"`

	// result
	Result         string
	Errors         []string
	IsError        bool    `json:"is_error"`
	APIError       string  `json:"api_error"`
	APIErrorStatus int     `json:"api_error_status"`
	TotalCostUSD   float64 `json:"total_cost_usd"`
	ModelUsage     map[string]modelUsage
}

type mcpServer struct{ Name, Status string }

type message struct {
	Model   string
	Content []struct{ Type, Name, Text string }
	Usage   tokens
}

// tokens converts to model.Tokens.
type tokens struct {
	Input      int64 `json:"input_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
	Output     int64 `json:"output_tokens"`
	Searches   int64 `json:"-"` // the program searches in calls that it does not stream
}

type modelUsage struct {
	InputTokens              int64
	CacheReadInputTokens     int64
	CacheCreationInputTokens int64
	OutputTokens             int64
	WebSearchRequests        int64
	CostUSD                  float64
	CostBasis                string // "unknown" when CostUSD is a guess
}
