// Package model is what the providers have in common: one request, one way to
// report cost, and one error that says "not now". For the providers that speak
// HTTP it also has the tool loop and the client, so that they differ only in
// how they spell a message.
package model

import (
	"context"
	"encoding/base64"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/tools"
)

// Provider runs an agent to the end of its answer, calling tools on the way.
type Provider interface {
	// Run returns the model's answer, as Said.Answer finds it. When ctx ends it
	// returns ctx's cause, and leaves no process behind.
	Run(ctx context.Context, req Request) (string, error)
	// Searches reports whether Request.Search has an effect.
	Searches() bool
}

// Request is one agent run.
type Request struct {
	Model    string // haiku, sonnet, opus, or a model id
	System   string // the same from run to run, so that it can be cached
	Prompt   string
	Pictures []Picture // that go with Prompt
	Draft    *Draft    // if set, is given each message as it is written
	Tools    []tools.Tool
	Search   bool // offer the provider's own web search

	// For the providers that Loop serves. A program fits its own window.
	Spare     []Spare       // the parts of Prompt that may be shortened
	Shortened func()        // if set, is called when a Spare is shortened
	Window    *Window       // of this model; nil if nothing is known or to be remembered
	Silence   time.Duration // how long the server may send nothing; zero for no limit

	// Waits, if set, is told when the run is about to wait for its provider, and how long.
	Waits func(*UnavailableError, time.Duration)

	// Spent is told each amount once, as soon as it is known, also in a run that
	// then fails. An error from it prevents any further model call, and Run
	// returns that error unless the answer is already complete.
	Spent func(Usage) error

	// Finished, if set, is asked when all the calls of a message have returned.
	// When it returns true, the run ends there with no text.
	Finished func() bool
}

// Picture is an image that a model is shown.
type Picture struct {
	Type string // such as image/png
	Data []byte
}

// Base64 returns the picture's bytes as the APIs take them.
func (p Picture) Base64() string { return base64.StdEncoding.EncodeToString(p.Data) }

// DataURL returns the picture as an address.
func (p Picture) DataURL() string { return "data:" + p.Type + ";base64," + p.Base64() }

// Billing says what a Usage's USD means.
type Billing string

// The kinds of billing.
const (
	Metered  Billing = "metered"
	Notional Billing = "notional" // a subscription: what the API would have charged
	Unpriced Billing = "unpriced" // the price is unknown and USD is zero
)

// Usage is what some model calls cost.
type Usage struct {
	Model   string
	Input   int64 // tokens, cached ones included
	Output  int64
	USD     float64
	Billing Billing
}

// Trouble is why a provider cannot serve.
type Trouble int

// The kinds of trouble.
const (
	Limited Trouble = iota // a usage or rate limit, or no credit
	Down                   // unreachable or overloaded
	Faulty                 // an internal error, which this very request may cause
	Setup                  // a missing program or key, or a login that is refused
)

// UnavailableError says that the same request may succeed later or elsewhere.
// Any other error from Run is the request's own.
type UnavailableError struct {
	Trouble Trouble
	Until   time.Time // the reset that the provider stated, if any
	Reason  string    // for the owner: what happened and, for Setup, the fix
}

func (e *UnavailableError) Error() string { return e.Reason }

// OverflowError says that a request was too large. It is the request's own fault, whatever the status.
type OverflowError struct {
	Window int // in tokens, if the server has stated it
	Reason string
}

func (e *OverflowError) Error() string { return e.Reason }
