package relay

import (
	"errors"
	"fmt"
	"strings"
)

// RejectedError is a final refusal of an event or a query: sending it again changes nothing.
type RejectedError struct {
	Reason string
	query  bool
}

func (e *RejectedError) Error() string {
	if e.query {
		return "the relay refused the query: " + e.Reason
	}
	return "the relay rejected the event: " + e.Reason
}

// SignInError is a relay's refusal of a key. Someone has to act, after which
// the same call works.
type SignInError struct {
	Name, Npub, Reason string
}

func (e *SignInError) Error() string {
	advice := "check that the relay's URL is written as its operator gives it, " +
		"this machine's clock, and the identity's auth tag if it has one"
	if e.restricted() {
		advice = "have the relay's admin add that key as a member"
	}
	return fmt.Sprintf("the relay refuses to sign in %s (%s) with %q: %s", e.Name, e.Npub, e.Reason, advice)
}

func (e *SignInError) restricted() bool { return strings.HasPrefix(e.Reason, "restricted:") }

// refusal is the reason in a relay's OK false or CLOSED.
type refusal string

func (r refusal) Error() string { return "the relay says: " + string(r) }

// refusedAs reports whether err is a relay's refusal with one of the prefixes.
func refusedAs(err error, prefixes ...string) bool {
	reason, ok := errors.AsType[refusal](err)
	for _, prefix := range prefixes {
		if ok && strings.HasPrefix(string(reason), prefix) {
			return true
		}
	}
	return false
}

// publishError turns a final refusal into a *RejectedError, and leaves alone a refusal that may pass.
func publishError(err error) error {
	if reason, ok := errors.AsType[refusal](err); ok && !refusedAs(err, "rate-limited:", "error:", "auth-required:") {
		return &RejectedError{Reason: string(reason)}
	}
	return err
}

// queryError is publishError for a relay's CLOSED. A relay also closes subscriptions
// when it shuts down or sheds load, so only a reason that says no is final.
func queryError(err error) error {
	reason, _ := errors.AsType[refusal](err)
	if refusedAs(err, "restricted:", "blocked:", "invalid:", "unsupported:") {
		return &RejectedError{Reason: string(reason), query: true}
	}
	return err
}
