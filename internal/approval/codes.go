package approval

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"

	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

const punctuation = ",.:;`，。、：；"

func separates(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(punctuation, r) }

func codes(text string) []string {
	list := strings.FieldsFunc(strings.ToLower(text), separates)
	slices.Sort(list)
	return slices.Compact(list)
}

// firstWord returns the first word of text in lower case, and the rest of text as it is.
func firstWord(text string) (word, rest string) {
	text = strings.TrimLeftFunc(text, separates)
	end := strings.IndexFunc(text+" ", separates)
	return strings.ToLower(text[:end]), strings.TrimLeftFunc(strings.TrimLeft(text[end:], punctuation), unicode.IsSpace)
}

// codeAndReason splits what follows `!no`. Both are optional, so it refuses a
// word that could be either.
func codeAndReason(tx *store.Tx, text string) (code, reason string, err error) {
	pending, err := tx.PendingApprovals()
	if err != nil {
		return "", "", err
	}
	nearlyPending := func(word string) bool {
		return slices.ContainsFunc(pending, func(a store.Approval) bool {
			return levenshtein.ComputeDistance(word, a.Code) <= 2
		})
	}
	first, rest := firstWord(text)
	second, _ := firstWord(rest)
	// Without a digit, hex such as "decade" is a word.
	hex := len(first) >= codeLength-2 && strings.Trim(first, "0123456789abcdef") == "" &&
		strings.ContainsAny(first, "0123456789")
	_, err = tx.Approval(first)
	switch {
	case err == nil && nearlyPending(second):
		return "", "", fmt.Errorf("%q could be a second code or the reason; "+
			"send one `!no` for each request, or start the reason with another word", second)
	case !errors.Is(err, store.ErrNotFound):
		return first, rest, err
	case hex || nearlyPending(first):
		return "", "", fmt.Errorf("the code %q is unknown; write `!no <code> [reason]` with one that `!status` lists",
			prose.Line(first, 20))
	}
	return "", text, nil
}

// repliedTo returns the message that a command replies to, or the zero Message.
func repliedTo(tx *store.Tx, c marker.Call) (store.Message, error) {
	m, err := tx.Message(c.Origin.Cause())
	if err != nil {
		return m, err
	}
	parent, err := tx.Message(m.Parent)
	if errors.Is(err, store.ErrNotFound) {
		return store.Message{}, nil
	}
	return parent, err
}

// implied returns the request that an answer with no code is about: the request that it replies to, or else the only
// request in its channel.
func implied(tx *store.Tx, c marker.Call, answer store.ApprovalState) (string, error) {
	parent, err := repliedTo(tx, c)
	if err != nil || parent.Approval != "" {
		return parent.Approval, err
	}
	pending, err := tx.PendingApprovals()
	if err != nil {
		return "", err
	}
	escalation, _ := c.Channel(c.Escalation)
	here := slices.DeleteFunc(slices.Clone(pending), func(a store.Approval) bool {
		return a.Channel != c.Origin.Channel && escalation.ID != c.Origin.Channel
	})
	why := "several requests wait here"
	switch {
	case len(pending) == 0:
		return "", errors.New("no request is waiting")
	case len(here) == 0:
		why = "no request waits in this channel"
	case len(here) == 1 && here[0].Kind.Weighty() && answer == store.Approved:
		why = "a merge must be named, as must a push, a waiver, a set-up or an outside call"
	case len(here) == 1:
		return here[0].Code, nil
	}
	for _, a := range pending {
		why += fmt.Sprintf("\n- %s: %s", a.Code, prose.Line(a.Action, 300))
	}
	return "", fmt.Errorf("add a code, or reply to the request, because %s", strings.Replace(why, "\n", ":\n", 1))
}
