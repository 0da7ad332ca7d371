package outside

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/ratatoskr/ratatoskr/internal/agent"
	"github.com/ratatoskr/ratatoskr/internal/approval"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

const (
	maxInputBytes = 16 << 10 // of a call, which a request shows whole
	maxHeld       = 10       // calls that one message may have put to the owner
)

// call is a call to a server's tool. It is stored as JSON.
type call struct {
	Server string          `json:"server"`
	Tool   string          `json:"tool"`
	Input  json.RawMessage `json:"input"`
}

func (c call) String() string { return fmt.Sprintf("%s of %s with %s", c.Tool, c.Server, c.Input) }

// newCall rewrites the input in one canonical form, with no key twice, so that the server reads what the owner has
// read.
func newCall(server, tool string, spec toolSpec, input json.RawMessage) (call, error) {
	if len(input) > maxInputBytes {
		return call{}, fmt.Errorf("the input has %d bytes, and an outside tool takes %d", len(input), maxInputBytes)
	}
	var values map[string]any
	decoder := json.NewDecoder(bytes.NewReader(input))
	decoder.UseNumber()
	if decoder.Decode(&values) != nil || values == nil {
		return call{}, errors.New("the input must be a JSON object")
	}
	for _, name := range spec.required {
		if _, given := values[name]; !given {
			return call{}, fmt.Errorf("the input lacks %q", name)
		}
	}
	var plain bytes.Buffer
	encoder := json.NewEncoder(&plain)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(values)
	return call{server, tool, bytes.TrimSpace(plain.Bytes())}, err
}

// heldCall is the state of a session that asks the owner about one call.
type heldCall struct {
	call
	Agent  string `json:"agent"`
	Action string `json:"action"`
	Wakes  bool   `json:"wakes,omitempty"` // the agent was in the chat, and hears the result
	Begun  bool   `json:"begun,omitempty"`
}

// hold puts a call to the owner in a session of its own, so that no run waits for the answer.
func (o *Tools) hold(ctx context.Context, t agent.Task, c call) (output string, err error) {
	if t.Origin.AtTerminal() {
		return "", errors.New("this tool needs the owner's yes in the chat, " +
			"and this work was started from a terminal; do without it")
	}
	if o.scrub(c.String()) != c.String() {
		return "", errors.New("the input holds a secret key, which may not leave the hub")
	}
	held := heldCall{call: c, Agent: t.Agent, Wakes: t.Session == "", Action: fmt.Sprintf(
		"%s's call to the outside tool %s of %s will run, with:\n%s",
		t.Agent, c.Tool, c.Server, prose.Quote(prose.Fenced("json", string(c.Input))))}
	s := store.Session{
		Subject: fmt.Sprintf("call %s %.16x", t.Origin.Cause(), sha256.Sum256([]byte(c.String()))),
		Title:   fmt.Sprintf("%s's call to %s of %s", t.Agent, c.Tool, c.Server), Origin: t.Origin,
	}
	s.Origin.Step = store.PlanStep{} // a held call is not a step of a plan, even if a step made it
	err = o.store.Update(ctx, func(tx *store.Tx) error {
		earlier, err := tx.SessionsCausedBy(t.Origin.Cause())
		earlier = slices.DeleteFunc(earlier, func(other store.Session) bool { return !o.held.Is(other) })
		switch same := slices.IndexFunc(earlier, func(other store.Session) bool { return other.Subject == s.Subject }); {
		case err != nil:
			return err
		case same >= 0: // a run that is repeated after a crash makes its calls again
			output = fmt.Sprintf(
				"This very call was put to the owner before, in session %s, which is %s. It is not asked again.",
				earlier[same].ID, earlier[same].State)
			return nil
		case len(earlier) >= maxHeld:
			return fmt.Errorf("%d calls have been put to the owner for this message, which is the limit", maxHeld)
		}
		_, err = o.held.Start(tx, t.Agent, s, held)
		output = "The call has not run. The owner is asked about it in the chat, where its result is posted after a yes. " +
			"Do not call it again, and do not say that it is done."
		return err
	})
	return output, err
}

func (o *Tools) awaitOwner(ctx context.Context, job *jobs.Job, h *heldCall) (jobs.Next, error) {
	cfg := o.home.State().Config
	if h.Begun { // a call may not be safe to repeat
		h.Begun = false
		return jobs.Next{}, fmt.Errorf("the hub was interrupted during the call, so it may or may not have run. "+
			"Look at %s; `!resume %s` asks to run it again", h.Server, job.ID)
	}
	approved, next, err := approval.Await(ctx, job, cfg, approval.Request{
		Kind: store.ToCall, Action: h.Action,
		Detail: fmt.Sprintf("You are asked because config.yml does not list %s under read_only.", h.Tool),
	})
	if !approved {
		return next, err
	}
	server := cfg.MCPServers[h.Server]
	if !slices.Contains(server.Tools, h.Tool) {
		return jobs.Next{}, fmt.Errorf("config.yml no longer lists the tool %s of %s", h.Tool, h.Server)
	}
	h.Begun = true
	job.Log("called", h.Agent, prose.Line(h.String(), 1000))
	if err := job.Checkpoint(ctx); err != nil {
		return jobs.Next{}, err
	}
	output, err := o.run(ctx, server, h.call)
	h.Begun = ctx.Err() != nil
	if f, failed := errors.AsType[failure](err); failed && !f.answered {
		return jobs.Next{}, fmt.Errorf("the call got no answer, so it may or may not have run. "+
			"Look at %s before you ask again:\n%s", h.Server, prose.Quote(f.text))
	}
	if err != nil {
		return jobs.Next{}, fmt.Errorf("the call failed:\n%s", prose.Quote(err.Error()))
	}
	next = jobs.Done(fmt.Sprintf("The call to %s of %s has run, and returned:\n%s",
		h.Tool, h.Server, prose.Quote(prose.Clip(output, 8<<10))))
	if h.Wakes {
		next = next.Waking(store.Turn{Agent: h.Agent, Note: fmt.Sprintf(
			"You are woken because your call to %s has run, and its result is in the history. "+
				"Say in a line or two what it means.", h.Tool)})
	}
	return next, nil
}
