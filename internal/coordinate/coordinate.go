// Package coordinate keeps what workers report apart from what later agents are
// told. Workers report findings in a mission, a coordinator reviews them, and
// only a finding that is accepted, promoted and still fresh is memory.
//
// Every change is an entry in the mission's stream of the log, indexed in the
// same transaction, so a refusal or a crash leaves nothing half done. Staleness
// and conflicts are not stored: each read works them out from the files as they
// then are. A finding whose cited file cannot be read is left out of memory,
// and still blocks the findings that it contradicts.
//
// The functions that take a *store.Tx are for the hub. A Client has transactions
// of its own, for the command line and MCP.
package coordinate

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Limits in bytes, unless the name says otherwise.
const (
	maxText        = 4000 // an objective, assignment, summary or rationale
	maxKey         = 120
	maxValue       = 500
	maxReference   = 1000
	maxFile        = 16 << 20
	maxCitations   = 32
	maxAssignments = 100

	// MaxDecisions is how many one call of Decide takes.
	MaxDecisions = 1000
	// MaxJSON bounds the input of ParseDecisions.
	MaxJSON = 1 << 20

	// shown is how many items of one list a brief or a chat message holds.
	shown = 20
)

// The kinds of entry in a mission's stream.
const (
	kindMission    = "mission"
	kindWorker     = "worker"
	kindAssignment = "assignment"
	kindFinding    = "finding"
	kindReview     = "review"
	kindPromotion  = "promotion"
	kindRetraction = "retraction"
	kindConflict   = "conflict"
	kindBrief      = "brief"
	kindHandoff    = "handoff"
)

// By is who makes a change, and the id of the message that caused it, if one did.
type By struct{ Actor, Cause string }

func (by By) entry(kind, text string, data any) store.Entry {
	encoded, err := json.Marshal(data)
	if err != nil {
		panic(err) // only NaN and infinity fail, and a report with either is refused
	}
	return store.Entry{Kind: kind, Actor: by.Actor, Cause: by.Cause, Text: prose.Line(text, 200), Data: string(encoded)}
}

// Client works on missions from outside the hub. It reads cited files before it
// takes the store's write lock.
type Client struct {
	Store *store.Store
	By    By
	// Checkouts returns a folder with a listed repository's current files. It is
	// called only when a finding cites one of them.
	Checkouts func(ctx context.Context, repo string) (dir string, err error)
}

// read runs fn on a snapshot of a mission.
func read[T any](ctx context.Context, d Client, mission string, fn func(*view) (T, error)) (T, error) {
	return store.Get(ctx, d.Store, func(tx *store.Tx) (result T, err error) {
		v, err := load(tx, mission, newChecker(d.files(ctx)))
		if err != nil {
			return result, err
		}
		return fn(v)
	})
}

// change runs fn on a mission in a write transaction. The cited files are read before the lock is taken.
func change[T any](ctx context.Context, d Client, mission string, fn func(*view) (T, error)) (result T, err error) {
	files, err := read(ctx, d, mission, func(v *view) (*checker, error) { return v.files, nil })
	if err != nil {
		return result, err
	}
	err = d.Store.Update(ctx, func(tx *store.Tx) error {
		v, err := load(tx, mission, files)
		if err == nil {
			result, err = fn(v)
		}
		return err
	})
	return result, err
}

var validID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL\pN][\pL\pN_.:/@#-]*$`) })

// CheckID refuses what cannot name a mission, a worker or an actor.
func CheckID(what, id string) error {
	if utf8.RuneCountInString(id) > 100 || !validID().MatchString(id) {
		return fmt.Errorf("%s is no id for %s: use 1 to 100 letters, digits and _.:/@#-, "+
			"and begin with a letter or digit", quoted(id), what)
	}
	return nil
}

var asSaved = strings.NewReplacer("\r\n", "\n", "\uFEFF", "", "\x00", "\uFFFD")

// tidy trims and scrubs *text, and refuses a text that is over the limit.
func tidy(what string, text *string, limit int) error {
	if len(*text) > limit {
		return fmt.Errorf("the %s has %d bytes, and the limit is %d: shorten it", what, len(*text), limit)
	}
	*text = strings.TrimSpace(asSaved.Replace(prose.Scrub(*text, nil)))
	return nil
}

// require is tidy for a text that may not be empty.
func require(what string, text *string, limit int) error {
	if err := tidy(what, text, limit); err != nil || *text != "" {
		return err
	}
	return fmt.Errorf("the %s is empty: write one", what)
}

// fold gives the form in which keys and values are compared.
func fold(text string) string { return norm.NFC.String(cases.Fold().String(strings.TrimSpace(text))) }

// line keeps text to one line, so that no part of it can pass for another finding.
func line(text string) string { return prose.Line(text, maxText) }

func quoted(text string) string { return fmt.Sprintf("%q", prose.Head(text, maxKey)) }

func head[T any](list []T, n int) []T { return list[:min(n, len(list))] }

func bullets[T fmt.Stringer](list []T) string {
	var b strings.Builder
	for _, v := range list {
		b.WriteString("\n- " + v.String())
	}
	return b.String()
}

// Tokens estimates the size of a text for a model, at four bytes a token.
func Tokens(text string) int { return (len(text) + 3) / 4 }
