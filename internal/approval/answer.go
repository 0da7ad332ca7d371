package approval

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/agnivade/levenshtein"
	"github.com/nbd-wtf/go-nostr"

	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Markers returns the rows for !yes and !no.
func Markers(runner *jobs.Runner) []marker.Row {
	d := desk{runner}
	return []marker.Row{{
		Usage: "!yes [codes…]",
		Help:  "Approves requests. A reply to one needs no code.",
		Who:   marker.Owner,
		Run:   d.yes,
	}, {
		Usage: "!no [code and reason…]",
		Help:  "Turns a request down. Its work is kept.",
		Who:   marker.Owner,
		Run:   d.no,
	}}
}

type desk struct{ jobs *jobs.Runner }

// record is the Data of the log entry for an answer.
type record struct {
	Request store.Approval `json:"request"`
	Answer  *nostr.Event   `json:"answer"`
}

func separates(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(",.:;`", r) }

func codes(text string) []string {
	list := strings.FieldsFunc(strings.ToLower(text), separates)
	slices.Sort(list)
	return slices.Compact(list)
}

// firstWord returns it in lower case, and the rest of text as it is.
func firstWord(text string) (word, rest string) {
	text = strings.TrimLeftFunc(text, separates)
	end := strings.IndexFunc(text+" ", separates)
	return strings.ToLower(text[:end]), strings.TrimLeftFunc(strings.TrimLeft(text[end:], ",.:;`"), unicode.IsSpace)
}

// yes approves all the requests that it names, or none.
func (d desk) yes(tx *store.Tx, c marker.Call) error {
	list := codes(c.Args[0])
	if len(list) == 0 {
		code, err := implied(tx, c, store.Approved)
		if err != nil {
			return err
		}
		list = []string{code}
	}
	for _, code := range list {
		if err := d.answer(tx, c, code, store.Approved, ""); err != nil {
			return err
		}
	}
	tx.Post(c.Say(store.Receipt, fmt.Sprintf("Approved: %s. The result comes where the work began.", strings.Join(list, ", "))))
	return nil
}

func (d desk) no(tx *store.Tx, c marker.Call) error {
	code, reason, err := codeAndReason(tx, c.Args[0])
	if err != nil {
		return err
	}
	if code == "" {
		if code, err = implied(tx, c, store.Denied); err != nil {
			return err
		}
	}
	if err := d.answer(tx, c, code, store.Denied, strings.TrimSpace(reason)); err != nil {
		return err
	}
	tx.Post(c.Say(store.Receipt, fmt.Sprintf("Turned down: %s.", code)))
	return nil
}

// codeAndReason splits what follows `!no`. Both are optional, so it refuses a
// word that could be either.
func codeAndReason(tx *store.Tx, text string) (code, reason string, err error) {
	pending, err := tx.PendingApprovals()
	if err != nil {
		return "", "", err
	}
	nearlyPending := func(word string) bool {
		return slices.ContainsFunc(pending, func(a store.Approval) bool { return levenshtein.ComputeDistance(word, a.Code) <= 2 })
	}
	first, rest := firstWord(text)
	second, _ := firstWord(rest)
	// Without a digit, hex such as "decade" is a word.
	hex := len(first) >= codeLength-2 && strings.Trim(first, "0123456789abcdef") == "" && strings.ContainsAny(first, "0123456789")
	_, err = tx.Approval(first)
	switch {
	case err == nil && nearlyPending(second):
		return "", "", fmt.Errorf("%q could be a second code or the reason; send one `!no` for each request, or start the reason with another word", second)
	case !errors.Is(err, store.ErrNotFound):
		return first, rest, err
	case hex || nearlyPending(first):
		return "", "", fmt.Errorf("the code %q is unknown; write `!no <code> [reason]` with one that `!status` lists", prose.Line(first, 20))
	}
	return "", text, nil
}

// implied returns the request that an answer with no code is about: the one that
// it replies to, or the only one in its channel.
func implied(tx *store.Tx, c marker.Call, answer store.ApprovalState) (string, error) {
	m, err := tx.Message(c.Origin.Cause())
	if err != nil {
		return "", err
	}
	if parent, err := tx.Message(m.Parent); parent.Approval != "" || err != nil && !errors.Is(err, store.ErrNotFound) {
		return parent.Approval, err
	}
	pending, err := tx.PendingApprovals()
	if err != nil {
		return "", err
	}
	escalation, _ := c.Channel(c.Escalation)
	here := slices.DeleteFunc(slices.Clone(pending), func(a store.Approval) bool {
		return a.Channel != m.Channel && escalation.ID != m.Channel
	})
	why := "several requests wait here"
	switch {
	case len(pending) == 0:
		return "", errors.New("no request is waiting")
	case len(here) == 0:
		why = "no request waits in this channel"
	case len(here) == 1 && here[0].Kind.Weighty() && answer == store.Approved:
		why = "a merge must be named, as must a push or a waiver"
	case len(here) == 1:
		return here[0].Code, nil
	}
	for _, a := range pending {
		why += fmt.Sprintf("\n- %s: %s", a.Code, prose.Line(a.Action, 300))
	}
	return "", fmt.Errorf("add a code, or reply to the request, because %s", strings.Replace(why, "\n", ":\n", 1))
}

func (d desk) answer(tx *store.Tx, c marker.Call, code string, state store.ApprovalState, reason string) error {
	a, err := tx.Approval(code)
	if errors.Is(err, store.ErrNotFound) {
		return fmt.Errorf("the code %q is unknown; `!status` lists what waits", prose.Line(code, 20))
	}
	if err != nil {
		return err
	}
	switch {
	case a.State == store.Approved || a.State == store.Denied:
		return fmt.Errorf("the code %s was already used: its request was %s", code, a.State)
	case a.State == store.Void:
		return fmt.Errorf("request %s is void, because its session has moved on; `!why %[1]s` tells how", code)
	case a.State == store.Expired || !tx.Now.Before(a.Expires):
		return fmt.Errorf("request %s has expired; `!resume %[1]s` asks again", code)
	}
	if err := inTime(a, c.Signed); err != nil {
		return fmt.Errorf("%w; check your device's clock, and answer again", err)
	}
	s, err := tx.Session(a.Session)
	if err != nil {
		return err
	}
	a.State, a.Reason = state, reason
	data, err := json.Marshal(record{a, c.Signed})
	if err != nil {
		return err
	}
	tx.SettleApproval(a)
	tx.Log(store.Entry{
		Stream: s.Stream(), Kind: string(state), Actor: c.Actor, Cause: s.Origin.Cause(),
		Text: fmt.Sprintf("%s, in message %s", code, prose.Head(c.Signed.ID, 12)), Data: string(data),
	})
	return d.jobs.Nudge(tx, s.ID)
}

// inTime compares in whole seconds, and the same second counts as after.
func inTime(a store.Approval, answer *nostr.Event) error {
	if at := int64(answer.CreatedAt); at < a.Created.Unix() || at > a.Expires.Unix() {
		return fmt.Errorf("the answer is dated %s, when request %s was not open", answer.CreatedAt.Time().Format(time.DateTime), a.Code)
	}
	return nil
}
