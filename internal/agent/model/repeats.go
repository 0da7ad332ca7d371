package model

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
)

const warnAt, stopAt = 3, 5

// ErrLoop ends a run that repeats itself.
var ErrLoop = errors.New("the model was stuck in a loop")

// Repeats notices a call that is made again with the same result, while nothing new happens in between.
// So tests that pass after each new edit are no loop, and a circle of several calls is.
type Repeats struct {
	known  map[[sha256.Size]byte]bool
	counts map[[sha256.Size]byte]int // since the last call that was new
}

// See returns a call's output for the model, with a warning if that is due, or ErrLoop.
func (r *Repeats) See(tool string, input json.RawMessage, output string) (string, error) {
	call := sha256.Sum256(fmt.Appendf(nil, "%s\x00%s\x00%s", tool, input, output))
	if r.known == nil {
		r.known = map[[sha256.Size]byte]bool{}
	}
	if !r.known[call] {
		r.known[call], r.counts = true, map[[sha256.Size]byte]int{}
	}
	r.counts[call]++
	switch n := r.counts[call]; {
	case n >= stopAt:
		return "", fmt.Errorf("%w: it made the same call to %s %d times, with the same result", ErrLoop, tool, n)
	case n >= warnAt:
		return fmt.Sprintf("[You have made this same call %d times, with the same result. Do something else, or finish: "+
			"at %d times your run ends.]\n%s", n, stopAt, output), nil
	}
	return output, nil
}
