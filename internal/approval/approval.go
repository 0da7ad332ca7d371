// Package approval lets a session wait for the owner: for a signed word on a
// request, or for the answer to a question.
//
// A request says exactly what will happen, and its code derives from those words and a nonce. Only a `!yes` that is
// signed with an owner's key approves it. The `!yes` must be made after the request and before it expires, and counts
// only once. The signed message is kept in the log, where Audit verifies it with no relay and no running hub.
package approval

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/agent"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

const codeLength = 6

const deadlineFormat = "2 Jan 15:04 MST"

// Request is something that waits for the owner.
type Request struct {
	Kind   store.ApprovalKind `json:"kind"`
	Action string             `json:"action"` // exactly what will happen; other words make another request
	Detail string             `json:"detail"` // shown with the action, to help the owner decide
	// Lead, if set, comes before Action and Detail. It holds what the owner most needs to know.
	Lead string `json:"lead,omitempty"`
	// Repo and Commit are the repository and the commit that the action names, if it names any.
	Repo   string `json:"repo,omitempty"`
	Commit string `json:"commit,omitempty"`
	// Excerpt ends the post with a part of that commit's diff, for clients that cannot show the whole.
	Excerpt string       `json:"excerpt,omitempty"`
	Files   []store.File `json:"files,omitempty"`
	// After is the code of an earlier request that this request follows. The answer to the earlier request does not
	// count, even if the action is the same.
	After string `json:"after,omitempty"`
}

func code(action, nonce string) string {
	digest := sha256.Sum256([]byte(action))
	sum := sha256.Sum256(append(digest[:], nonce...))
	return hex.EncodeToString(sum[:])[:codeLength]
}

// Await reports whether the owner has approved r for this session, and posts the request if it is not posted yet.
// Without an approval the step should return next, which waits, or ends the session after a no or on expiry.
func Await(
	ctx context.Context, job *jobs.Job, cfg *config.Config, r Request,
) (approved bool, next jobs.Next, err error) {
	err = job.Update(ctx, func(tx *store.Tx, _ store.Session) error {
		a, err := tx.ApprovalFor(job.ID, r.Action)
		if errors.Is(err, store.ErrNotFound) || a.State == store.Void || err == nil && a.Code == r.After {
			a, err = ask(tx, job.Session, cfg, r)
		}
		if err != nil {
			return err
		}
		if a.State == store.Pending && !tx.Now.Before(a.Expires) {
			a.State = store.Expired
			tx.SettleApproval(a)
		}
		switch a.State {
		case store.Approved:
			approved = true
		case store.Pending:
			// A timer stands still while the machine sleeps, so look again in time.
			next = jobs.Poll(a.Expires.Sub(tx.Now), fmt.Sprintf("It waits for the owner's `!yes %s`.", a.Code)).Within(time.Hour)
		case store.Denied:
			next = jobs.Stopped(strings.TrimSpace(fmt.Sprintf("The owner said no to %s (%s). %s", a.Code, job.Title, a.Reason)))
			next, err = tellAgent(tx, cfg, job.Session, a, next)
		default:
			next = jobs.Stopped(fmt.Sprintf(
				"Request %s (%s) has expired unanswered. `!resume %[1]s` asks again.", a.Code, job.Title))
		}
		return err
	})
	return approved && err == nil, next, err
}

// tellAgent has the agent that started a session woken with the reason for a no.
func tellAgent(tx *store.Tx, cfg *config.Config, s store.Session, a store.Approval, next jobs.Next) (jobs.Next, error) {
	agent, err := agentToTell(tx, cfg, s, a)
	return next.Waking(store.Turn{Agent: agent, Note: fmt.Sprintf(
		"You are woken because the owner said no to what you asked for (%s), so it does not happen. The reason:\n%s\n"+
			"Answer that reason: with a corrected marker if it calls for one, and else in a line or two.",
		s.Title, prose.Quote(a.Reason))}), err
}

// agentToTell names the agent that hears the reason for a no, if there is one.
func agentToTell(tx *store.Tx, cfg *config.Config, s store.Session, a store.Approval) (string, error) {
	if a.Reason == "" || a.Kind == store.ToSpend || a.Kind == store.ToSetUp || s.Origin.InPlan() {
		return "", nil
	}
	started, err := tx.EntryAt(store.Session{ID: s.Work}.Stream(), 1)
	if starter, _ := cfg.Identity(started.Actor); starter.Role != config.Hub && starter.Role != config.ChatAgent {
		return "", err
	}
	return started.Actor, err
}

// Find returns a request as it stands, or the zero Approval if it has not been posted.
func Find(ctx context.Context, job *jobs.Job, r Request) (a store.Approval, err error) {
	err = job.View(ctx, func(tx *store.Tx) error {
		a, err = tx.ApprovalFor(job.ID, r.Action)
		return err
	})
	if errors.Is(err, store.ErrNotFound) || err == nil && a.Code == r.After {
		return store.Approval{}, nil
	}
	return a, err
}

// ask posts a new request, which replaces any other request of its session.
func ask(tx *store.Tx, s store.Session, cfg *config.Config, r Request) (store.Approval, error) {
	tx.VoidApprovals(s.ID)
	a := store.Approval{
		Session: s.ID, Channel: s.Origin.Channel, Kind: r.Kind, Action: r.Action, State: store.Pending,
		Repo: r.Repo, Commit: r.Commit, Lead: r.Lead, Detail: r.Detail,
		Created: tx.Now, Expires: tx.Now.Add(time.Duration(cfg.Limits.ApprovalSeconds) * time.Second),
	}
	for added := false; !added; {
		var err error
		a.Nonce = rand.Text()
		a.Code = code(a.Action, a.Nonce)
		if added, err = tx.AddApproval(a); err != nil {
			return a, err
		}
	}
	tx.Log(store.Entry{
		Stream: s.Stream(), Kind: "requested", Cause: s.Origin.Cause(), Text: a.Code + ": " + prose.Line(a.Action, 300),
	})

	opening := fmt.Sprintf("Approval %s. %s", a.Code, a.Action)
	if r.Lead != "" {
		opening = fmt.Sprintf("Approval %s. %s\n\n%s", a.Code, r.Lead, a.Action)
	}
	text := fmt.Sprintf("%s\n\nAnswer `!yes %s` or `!no %[2]s` before %s.\n\n%s\n%s",
		opening, a.Code, a.Expires.Format(deadlineFormat), r.Detail, r.Excerpt)
	announce(tx, cfg, store.Post{
		Origin: s.Origin, Type: store.Request, Session: s.ID, Approval: a.Code, Ring: true, Text: strings.TrimSpace(text),
		Files: r.Files,
	})
	return a, nil
}

// announce posts where the work began, and in the escalation channel.
func announce(tx *store.Tx, cfg *config.Config, post store.Post) {
	tx.Post(post)
	escalation, _ := cfg.Channel(cfg.Escalation)
	if post.Origin.Channel != escalation.ID && !post.Origin.AtTerminal() {
		post.Copy = true
		tx.Post(post.In(escalation.ID))
	}
}

// Hold turns the error of an agent's run into a wait, if waiting can help. The session may wait for a provider, for
// tomorrow's cap, or for the owner's yes to spend as much again.
func Hold(ctx context.Context, job *jobs.Job, cfg *config.Config, err error) (jobs.Next, error) {
	if paused, ok := errors.AsType[*agent.PausedError](err); ok {
		const reason = "No model can be reached; it goes on by itself, and `!status` says why."
		return jobs.Wait(time.Until(paused.Until), reason), nil
	}
	capped, ok := errors.AsType[*agent.CapError](err)
	if !ok {
		return jobs.Next{}, err
	}
	if capped.Daily {
		y, m, d := time.Now().Date()
		midnight := time.Date(y, m, d+1, 0, 0, 0, 0, time.Local)
		return jobs.Wait(time.Until(midnight), fmt.Sprintf("It goes on after midnight: %v.", err)), nil
	}
	approved, next, err := Await(ctx, job, cfg, Request{
		Kind: store.ToSpend,
		Action: fmt.Sprintf("Session %s (%s) will spend up to %s more, which makes %d times its cap.",
			job.ID, job.Title, capped.Limit, capped.Times+1),
		Detail: fmt.Sprintf("It is paused: %v.", capped),
	})
	if approved {
		next = jobs.Again()
	}
	return next, err
}
