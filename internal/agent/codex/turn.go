package codex

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/agent/harness"
	"github.com/ratatoskr/ratatoskr/internal/agent/model"
)

// The ids of the hub's requests to the program's app-server, in their order.
const initialize, startThread, startTurn = "1", "2", "3"

// event is one line of the program's output: the answer to a request, a notification, or a request of its own.
type event struct {
	ID     json.RawMessage
	Method string
	Error  *struct{ Message string }
	Result struct {
		Thread             struct{ ID string }
		InstructionSources []string
	}
	Params struct {
		Delta      string
		Item       struct{ Type, Text, Server string }
		TokenUsage struct{ Total tokens }
		RateLimits struct{ Primary, Secondary window }
		Error      *failure
		WillRetry  bool
		Turn       struct {
			Status string
			Error  *failure
		}
	}
}

type tokens struct{ InputTokens, CachedInputTokens, OutputTokens int64 }

type window struct {
	UsedPercent float64
	ResetsAt    int64
}

type failure struct {
	Message, AdditionalDetails string
	CodexErrorInfo             json.RawMessage // a word, or an object with a status in it
}

// turn is what the program's output has shown so far.
type turn struct {
	*provider
	req   model.Request
	input io.Writer

	told    tokens
	steps   int
	calling bool // the latest reply has called a tool
	text    string
	earlier model.Said
	resets  time.Time // of the usage limit that is used up
}

// errFinished ends a run whose caller has what it wanted.
var errFinished = errors.New("finished")

// follow talks with the program until the run's outcome is known.
func (t *turn) follow(proc *harness.Process) (string, error) {
	t.send(`{"id":%s,"method":"initialize","params":{"clientInfo":{"name":"ratatoskr","version":"1"}}}`, initialize)
	for line, err := range proc.Lines() {
		if err != nil {
			return "", err
		}
		var e event
		_ = json.Unmarshal(line, &e) // events that are of no interest use the same names for other types
		if e.Method == "turn/completed" {
			return t.outcome(&e)
		}
		if err := t.observe(&e); errors.Is(err, errFinished) {
			return "", nil
		} else if err != nil {
			return "", err
		}
	}
	reason := "Codex ended without a result " + model.Quote(proc.Ending(), t.key)
	return "", &model.UnavailableError{Trouble: model.Faulty, Reason: reason}
}

// send writes a request. The first %s of format takes id, and the others take texts as JSON strings. A
// failed write is ignored: if the program has gone, its output ends too.
func (t *turn) send(format, id string, texts ...string) {
	args := []any{id}
	for _, text := range texts {
		quoted, _ := json.Marshal(text) // a string always encodes
		args = append(args, quoted)
	}
	fmt.Fprintf(t.input, format+"\n", args...)
}

// observe returns an error when the run must stop here.
func (t *turn) observe(e *event) error {
	switch id := string(e.ID); {
	case id != "" && e.Method != "":
		return t.unconfirmed("it asks the hub for " + e.Method)
	case e.Error != nil:
		reason := "Codex could not begin: " + model.Quote(e.Error.Message, t.key)
		return &model.UnavailableError{Trouble: model.Faulty, Reason: reason}
	case id == initialize:
		t.send(`{"method":"initialized"}`+"\n"+
			`{"id":%s,"method":"thread/start","params":{"ephemeral":true,"model":%s,"baseInstructions":%s}}`,
			startThread, t.req.Model, cmp.Or(t.req.System, "You are an assistant."))
	case id == startThread && len(e.Result.InstructionSources) > 0:
		return t.unconfirmed("it has loaded " + strings.Join(e.Result.InstructionSources, ", "))
	case id == startThread:
		texts := []string{e.Result.Thread.ID}
		for _, p := range t.req.Pictures {
			texts = append(texts, p.DataURL())
		}
		input := strings.Repeat(`{"type":"image","url":%s},`, len(t.req.Pictures)) + `{"type":"text","text":%s}`
		t.send(`{"id":%s,"method":"turn/start","params":{"threadId":%s,"input":[`+input+`]}}`,
			startTurn, append(texts, t.req.Prompt)...)
	}
	switch e.Method {
	case "item/started", "item/completed":
		return t.item(e)
	case "item/agentMessage/delta":
		t.req.Draft.Add(e.Params.Delta)
	case "thread/tokenUsage/updated":
		return t.replied(e.Params.TokenUsage.Total)
	case "account/rateLimits/updated":
		t.resets = time.Time{}
		for _, w := range []window{e.Params.RateLimits.Primary, e.Params.RateLimits.Secondary} {
			if at := time.Unix(w.ResetsAt, 0); w.UsedPercent >= 100 && at.After(t.resets) {
				t.resets = at
			}
		}
	case "error":
		// With no progress to lose, the caller can turn to another provider at once. A login may yet be renewed.
		if f := e.Params.Error; f != nil && e.Params.WillRetry && t.steps == 0 && t.key != "" {
			return t.classify(f)
		}
	}
	return nil
}

// passive are the kinds of item in which the program takes no action of its own.
var passive = []string{"userMessage", "agentMessage", "reasoning", "contextCompaction", "functionCallOutput", "plan"}

func (t *turn) item(e *event) error {
	switch item := e.Params.Item; {
	case item.Type == "mcpToolCall":
		t.earlier.Add(t.text)
		t.text, t.calling = "", true
	case !slices.Contains(passive, item.Type):
		return t.unconfirmed("it has begun a " + item.Type)
	case item.Type == "agentMessage" && e.Method == "item/completed":
		t.text = item.Text
	case item.Type == "agentMessage":
		t.req.Draft.Begin()
	}
	return nil
}

// replied reports the cost of a reply, which the program counts once the reply's calls have returned.
// A cap does not stop a reply that completes the answer.
func (t *turn) replied(total tokens) error {
	if total == t.told {
		return nil
	}
	cached := total.CachedInputTokens - t.told.CachedInputTokens
	usage := model.Tokens{
		Input: total.InputTokens - t.told.InputTokens - cached, CacheRead: cached,
		Output: total.OutputTokens - t.told.OutputTokens,
	}.Cost(t.req.Model, t.cfg.Prices)
	if t.key == "" {
		usage.Billing = model.Notional
	}
	capped, goesOn := t.req.Spent(usage), t.calling || t.text == ""
	t.told, t.steps, t.calling = total, t.steps+1, false
	switch {
	case !goesOn:
		return nil
	case t.req.Finished != nil && t.req.Finished():
		return errFinished
	case t.steps >= model.MaxSteps:
		return model.ErrSteps
	}
	return capped
}

func (t *turn) outcome(e *event) (string, error) {
	if ended := e.Params.Turn; ended.Status != "completed" {
		return "", t.classify(cmp.Or(ended.Error, &failure{Message: "its turn has ended as " + ended.Status}))
	}
	return t.earlier.Answer(t.text), nil
}

// statuses translates the program's kinds of error.
var statuses = map[string]int{
	"contextWindowExceeded": http.StatusRequestEntityTooLarge, "unauthorized": http.StatusUnauthorized,
	"modelNotFound":      http.StatusNotFound,
	"usageLimitExceeded": http.StatusTooManyRequests, "rateLimitExceeded": http.StatusTooManyRequests,
	"apiKeySpendLimitExceeded": http.StatusPaymentRequired, "projectSpendLimitExceeded": http.StatusPaymentRequired,
	"organizationSpendLimitExceeded": http.StatusPaymentRequired, "internalServerError": http.StatusInternalServerError,
	"serverOverloaded": http.StatusServiceUnavailable, "flexUnavailable": http.StatusServiceUnavailable,
	"policyCapacityUnavailable": http.StatusServiceUnavailable,
}

var statedStatus = regexp.MustCompile(`(?:"httpStatusCode":|status:? )(\d{3})\b`)

func (t *turn) classify(f *failure) error {
	words, kind := cmp.Or(f.AdditionalDetails, f.Message), strings.Trim(string(f.CodexErrorInfo), `"`)
	status := statuses[kind]
	if match := statedStatus.FindStringSubmatch(kind + " " + words); match != nil && status == 0 {
		status, _ = strconv.Atoi(match[1]) // the pattern matches only digits
	}
	switch {
	case status != 0:
	case strings.Contains(words, "high demand"): // how the program words a 500
		status, words = http.StatusInternalServerError, "the server answered 500"
	case strings.Contains(kind, "Connection"), strings.Contains(kind, "Stream"),
		strings.Contains(words, "stream disconnected"):
		status, words = http.StatusServiceUnavailable, "it cannot reach the model: "+words
	default:
		status = http.StatusBadRequest
	}
	return model.Classify(status, "Codex: "+model.Quote(words, t.key), t.resets, t.fix())
}
