package approval

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Builds is what an answer needs of the pipeline.
type Builds interface {
	// Reworks reports whether a no with a reason sends the session back to work. Other sessions end on a no.
	Reworks(store.Session) bool
	// Subject returns the session whose work a session's requests are about.
	Subject(*store.Tx, store.Session) (store.Session, error)
	// Amended notes that the caller's words have changed a session's task.
	Amended(tx *store.Tx, c marker.Caller, s store.Session, how string) error
}

// Markers returns the rows for !yes, !no and !answer.
func Markers(runner *jobs.Runner, builds Builds) []marker.Row {
	a := answers{runner, builds}
	return []marker.Row{{
		Usage: "!yes [codes…]",
		Help:  "Approves requests. A reply to one needs no code.",
		Who:   marker.Owner,
		Run:   a.yes,
	}, {
		Usage: "!no [code and reason…]",
		Help:  "Turns a request down. With a reason a build goes back to work; with none it ends, and its work is kept.",
		Who:   marker.Owner,
		Run:   a.no,
	}, {
		Usage:   "!answer <session> <text…>",
		Help:    "Answers a session's question, as a person's reply to it does.",
		Who:     marker.People | marker.Programs | marker.Hub,
		Answers: store.Question,
		Run:     a.reply,
	}}
}

// answers takes what people say to sessions that wait.
type answers struct {
	jobs   *jobs.Runner
	builds Builds
}

// record is the Data of the log entry for an answer.
type record struct {
	Request store.Approval `json:"request"`
	Answer  *nostr.Event   `json:"answer"`
}

// yes approves all the requests that it names, or none.
func (a answers) yes(tx *store.Tx, c marker.Call) error {
	list := codes(c.Args[0])
	if len(list) == 0 {
		code, err := implied(tx, c, store.Approved)
		if err != nil {
			return err
		}
		list = []string{code}
	}
	text := fmt.Sprintf("Approved: %s. The result comes where the work began.", strings.Join(list, ", "))
	receipt := c.Say(store.Receipt, text)
	for _, code := range list {
		_, s, err := a.settle(tx, c, code, store.Approved, "")
		if err != nil {
			return err
		}
		tx.Follow(&receipt, s)
	}
	tx.Post(receipt)
	return nil
}

func (a answers) no(tx *store.Tx, c marker.Call) error {
	code, reason, err := codeAndReason(tx, c.Args[0])
	if err != nil {
		return err
	}
	if code == "" {
		if code, err = implied(tx, c, store.Denied); err != nil {
			return err
		}
	}
	request, s, err := a.settle(tx, c, code, store.Denied, strings.TrimSpace(reason))
	if err != nil {
		return err
	}
	agent, err := agentToTell(tx, c.Config, s, request)
	if err != nil {
		return err
	}
	receipt := c.Say(store.Receipt, fmt.Sprintf("Turned down: %s. ", code))
	switch reworks := request.Reason != "" && request.Kind.JudgesWork() && a.builds.Reworks(s); {
	case reworks && request.Kind == store.ToWaive:
		receipt.Text += "The build goes back to work with your reason, as a new session. `!stop` with that id ends it."
		stopped, err := a.builds.Subject(tx, s)
		if err != nil {
			return err
		}
		tx.PassFiles(c.Origin, stopped.Work)
		tx.Follow(&receipt, s)
	case reworks:
		tx.Steer(s, c.Actor, request.Reason)
		tx.PassFiles(c.Origin, s.Work)
		receipt.Text += fmt.Sprintf(
			"Session %s goes back to work with your reason, and then asks again. `!stop %[1]s` ends it.", s.ID)
		tx.Follow(&receipt, s)
	case agent != "":
		receipt.Text += fmt.Sprintf(
			"Session %s ends, and %s hears your reason. Whatever %[2]s asks for next waits for your `!yes`.", s.ID, agent)
	default:
		receipt.Text += fmt.Sprintf("Session %s ends. If you change your mind, `!resume %[1]s` asks again.", s.ID)
	}
	tx.Post(receipt)
	return nil
}

// settle records the owner's answer to a request, and returns the request and its session.
func (a answers) settle(tx *store.Tx, c marker.Call, code string, state store.ApprovalState, reason string) (
	request store.Approval, s store.Session, err error,
) {
	request, err = tx.Approval(code)
	if errors.Is(err, store.ErrNotFound) {
		err = fmt.Errorf("the code %q is unknown; `!status` lists what waits", prose.Line(code, 20))
	}
	if err == nil {
		s, err = tx.Session(request.Session)
	}
	if err == nil {
		err = answerable(request, s, c.Signed, tx.Now)
	}
	if err != nil {
		return request, s, err
	}
	request.State, request.Reason = state, reason
	data, err := json.Marshal(record{request, c.Signed})
	if err != nil {
		return request, s, err
	}
	tx.SettleApproval(request)
	tx.Log(store.Entry{
		Stream: s.Stream(), Kind: string(state), Actor: c.Actor, Cause: s.Origin.Cause(),
		Text: fmt.Sprintf("%s, in message %s", code, prose.Head(c.Signed.ID, 12)), Data: string(data),
	})
	return request, s, a.jobs.Nudge(tx, s.ID)
}

// answerable returns an error if an answer to the request would have no effect.
func answerable(a store.Approval, s store.Session, answer *nostr.Event, now time.Time) error {
	switch {
	case a.State == store.Approved || a.State == store.Denied:
		return fmt.Errorf("the code %s was already used: its request was %s", a.Code, a.State)
	case a.State == store.Void || s.State == store.Stopping:
		return fmt.Errorf("request %s is void, because its session has moved on; `!why %[1]s` tells how, "+
			"and `!status` lists what waits now", a.Code)
	case a.State == store.Expired || !now.Before(a.Expires):
		return fmt.Errorf("request %s has expired; `!resume %[1]s` asks again", a.Code)
	}
	if err := inTime(a, answer); err != nil {
		return fmt.Errorf("%w; check your device's clock, and answer again", err)
	}
	return nil
}

// inTime checks that the answer is dated while the request was open. It compares whole seconds, so an answer in the
// same second as the request counts as later.
func inTime(a store.Approval, answer *nostr.Event) error {
	if at := int64(answer.CreatedAt); at < a.Created.Unix() || at > a.Expires.Unix() {
		return fmt.Errorf("the answer is dated %s, when request %s was not open",
			answer.CreatedAt.Time().Format(time.DateTime), a.Code)
	}
	return nil
}
