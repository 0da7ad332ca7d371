package claudecode

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/agent/harness"
	"github.com/ratatoskr/ratatoskr/internal/agent/model"
	"github.com/ratatoskr/ratatoskr/internal/tools"
)

var errUnlisted = &model.UnavailableError{
	Trouble: model.Setup,
	Reason:  "Claude Code does not say which tools it has; update it with `claude update`",
}

// run is what the program's output has shown so far.
type run struct {
	*provider
	req    model.Request
	server *harness.Bridge
	meter  meter

	checked   bool   // the program has exactly the tools it should
	streaming bool   // a reply is arriving
	calls     int    // calls of the hub's tools in the arriving reply
	awaited   int    // tool calls whose results have not come back
	progress  bool   // a tool has been asked for
	text      string // of the reply that is arriving
	earlier   model.Said
	failure   string    // the kind of error that the last message stands for
	resets    time.Time // of the usage limit that was hit
}

// follow reads the program's output until the run's outcome is known.
func (p *provider) follow(proc *harness.Process, req model.Request, server *harness.Bridge) (string, error) {
	r := &run{provider: p, req: req, server: server}
	r.meter = meter{prices: p.cfg.Prices, notional: p.key == "" && !OnCloud(), spent: req.Spent}
	defer r.meter.flush()

	for line, err := range proc.Lines() {
		if err != nil {
			return "", err
		}
		// Events that are of no interest use the same names for other types.
		// A field that does not fit stays empty, which passes no check.
		var e event
		_ = json.Unmarshal(line, &e)
		if e.Type == "result" {
			r.meter.settle(&e)
			proc.Finish()
			return r.outcome(&e)
		}
		if err := r.observe(&e); err != nil {
			return "", err
		}
		if e.Type == "user" && !r.streaming && r.awaited <= 0 && req.Finished != nil && req.Finished() {
			return "", nil
		}
	}

	ending := model.Quote(proc.Ending(), p.key)
	if !r.checked {
		reason := "Claude Code did not start " + ending + "; update it with `claude update`"
		return "", &model.UnavailableError{Trouble: model.Setup, Reason: reason}
	}
	return "", &model.UnavailableError{Trouble: model.Faulty, Reason: "Claude Code ended without a result " + ending}
}

// observe returns an error when the run must stop here.
func (r *run) observe(e *event) error {
	switch cmp.Or(e.Event.Type, e.Subtype, e.Type) {
	case "init":
		return r.check(e)
	case "content_block_delta":
		r.req.Draft.Add(e.Event.Delta.Text)
	case "message_start":
		r.req.Draft.Begin()
		r.meter.flush()
		r.meter.id, r.streaming, r.calls = e.Event.Message.Model, true, 0
		r.meter.count(e.Event.Message.Usage)
		return r.meter.capped
	case "assistant":
		r.said(e)
	case "message_delta":
		r.meter.count(e.Event.Usage)
		return r.replied(e.Event.Delta.StopReason)
	case "user": // the program is about to ask the model again
		r.awaited -= len(e.Message.Content)
		return r.meter.capped
	case "api_retry":
		r.streaming, r.text = false, ""
		return r.retrying(e)
	case "rate_limit_event":
		r.resets = time.Time{}
		if e.RateLimit.Status == "rejected" && e.RateLimit.ResetsAt > 0 {
			r.resets = time.Unix(e.RateLimit.ResetsAt, 0)
		}
	}
	return nil
}

// check is needed because the program carries on without a server that it
// cannot reach, and because a new version may read the flags differently.
func (r *run) check(e *event) error {
	if e.Tools == nil {
		return errUnlisted
	}
	for _, name := range e.Tools {
		if !r.ours(name) && (name != searchTool || !r.req.Search) {
			return &model.UnavailableError{Trouble: model.Setup, Reason: fmt.Sprintf(
				"Claude Code offers the tool %s, which the hub cannot gate; "+
					"remove the managed setting that adds it, or use another version", name)}
		}
	}
	missing := func(t tools.Tool) bool { return !slices.Contains(e.Tools, toolPrefix+t.Name) }
	connected := slices.Contains(e.MCPServers, mcpServer{harness.ServerName, "connected"})
	if len(r.req.Tools) > 0 && (!connected || slices.ContainsFunc(r.req.Tools, missing)) {
		return &model.UnavailableError{Trouble: model.Faulty, Reason: "Claude Code could not reach the hub's tools over MCP"}
	}
	r.checked = true
	r.server.Admit(true)
	return nil
}

func (r *run) ours(name string) bool {
	return slices.ContainsFunc(r.req.Tools, func(t tools.Tool) bool { return name == toolPrefix+t.Name })
}

func (r *run) said(e *event) {
	r.failure = e.Error
	for _, block := range e.Message.Content {
		r.text += block.Text
		if block.Type == "tool_use" {
			r.earlier.Add(r.text)
			r.text = ""
			r.progress = true
			r.awaited++
			if r.ours(block.Name) {
				r.calls++
			}
		}
	}
	if !r.streaming {
		// The program falls back on plain requests where streams fail. Those
		// replies are paid for at the end.
		r.server.Release(r.calls)
	}
}

// replied reports the cost of a whole reply. A cap does not stop a reply that completes the answer.
func (r *run) replied(stopReason string) error {
	r.meter.flush()
	if r.meter.capped != nil && stopReason != "end_turn" {
		return r.meter.capped
	}
	r.server.Release(r.calls)
	r.streaming, r.calls = false, 0
	return nil
}

// retrying allows a retry when the run has progress to lose, or when the retry may
// renew the login. Otherwise the caller can turn to another provider at once.
func (r *run) retrying(e *event) error {
	wait := time.Duration(e.RetryDelayMS) * time.Millisecond
	if r.progress && wait <= model.MaxWait && r.req.Waits != nil {
		r.req.Waits(&model.UnavailableError{Trouble: model.Limited, Until: time.Now().Add(wait),
			Reason: fmt.Sprintf("Claude Code got status %d (%s)", e.ErrorStatus, e.Error)}, wait)
	}
	if r.progress && wait <= model.MaxWait || e.ErrorStatus == http.StatusUnauthorized && r.key == "" {
		return nil
	}
	if e.ErrorStatus == 0 {
		return &model.UnavailableError{Trouble: model.Down, Reason: "Claude Code cannot reach the model"}
	}
	var until time.Time
	if wait > time.Second {
		until = time.Now().Add(wait) // only the server asks for more than the first back-off
	}
	reason := fmt.Sprintf("Claude Code got status %d (%s)", e.ErrorStatus, e.Error)
	err := model.Classify(e.ErrorStatus, reason, until, r.fix())
	if _, ok := errors.AsType[*model.UnavailableError](err); !ok {
		return nil // the program is amending its request
	}
	return err
}

// statuses maps the program's kinds of error to HTTP statuses, for errors that come with
// no status or with a vaguer one.
var statuses = map[string]int{
	"usage_limit_reached":   http.StatusTooManyRequests,
	"rate_limit":            http.StatusTooManyRequests,
	"billing_error":         http.StatusPaymentRequired,
	"authentication_failed": http.StatusUnauthorized,
	"connection_failed":     http.StatusServiceUnavailable,
}

var limitNotice = regexp.MustCompile(`(?i)(hit|reached) your .*limit|limit reached`)

func (r *run) outcome(e *event) (string, error) {
	status := cmp.Or(statuses[e.APIError], statuses[r.failure], e.APIErrorStatus)
	switch {
	case e.Subtype == "error_max_turns":
		return "", model.ErrSteps
	case e.APIErrorStatus == http.StatusForbidden: // the program calls every 403 a bad login
		status = http.StatusForbidden
	case status == 0 && r.failure == "server_error":
		status = http.StatusServiceUnavailable
	case status == 0 && r.meter.told.Output == 0 && (limitNotice.MatchString(e.Result) || !r.resets.IsZero()):
		// No model wrote these words, so a prompt cannot fake a limit.
		status = http.StatusTooManyRequests
	}
	if status != 0 || e.IsError || e.Subtype != "success" {
		reason := "Claude Code: " + model.Quote(cmp.Or(e.Result, strings.Join(e.Errors, "; "), e.Subtype), r.key)
		return "", model.Classify(status, reason, r.resets, r.fix())
	}
	if !r.checked {
		return "", errUnlisted
	}
	return r.earlier.Answer(e.Result), nil
}

func (r *run) fix() string {
	if r.key != "" {
		return model.KeyFix(r.cfg.APIKeyEnv)
	}
	if OnCloud() {
		return "check the credentials for the cloud that Claude Code is set to use"
	}
	return "run `claude auth login` as the user that runs the hub"
}
