package relay

import (
	"errors"
	"sync"

	"github.com/nbd-wtf/go-nostr"
)

// Verify reports whether the event's id is its hash and its author signed it.
func Verify(ev *nostr.Event) error { return new(Verifier).Verify(ev) }

// Verifier remembers the signatures that it has lately found to hold, so that a
// relay and a client in one process need not both check them.
type Verifier struct {
	mu   sync.Mutex
	good recent
}

// Verify checks the id each time, and a signature only once.
func (v *Verifier) Verify(ev *nostr.Event) error {
	// One key has one spelling, or a check by name could be sidestepped.
	if !nostr.IsValid32ByteHex(ev.PubKey) {
		return errors.New("the public key is not 64 lower-case hex digits")
	}
	if ev.GetID() != ev.ID {
		return errors.New("the id is not the hash of the event")
	}
	signed := ev.ID + ev.Sig // the id covers all the rest
	v.mu.Lock()
	known := v.good.has(signed)
	v.mu.Unlock()
	if known {
		return nil
	}
	if ok, err := ev.CheckSignature(); err != nil || !ok {
		return errors.New("the signature does not hold")
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.good.add(signed)
	return nil
}
