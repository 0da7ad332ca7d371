package relay

import (
	"errors"

	"github.com/nbd-wtf/go-nostr"
)

// Verify reports whether the event's id is its hash and its author signed it.
func Verify(ev *nostr.Event) error {
	// One key has one spelling, or a check by name could be sidestepped.
	if !nostr.IsValid32ByteHex(ev.PubKey) {
		return errors.New("the public key is not 64 lower-case hex digits")
	}
	if ev.GetID() != ev.ID {
		return errors.New("the id is not the hash of the event")
	}
	if ok, err := ev.CheckSignature(); err != nil || !ok {
		return errors.New("the signature does not hold")
	}
	return nil
}

// Tag returns the value of the first tag with exactly that name, or "".
func Tag(ev *nostr.Event, name string) string {
	for _, tag := range ev.Tags {
		if len(tag) > 1 && tag[0] == name {
			return tag[1]
		}
	}
	return ""
}

// Tags returns the values of all tags with exactly that name.
func Tags(ev *nostr.Event, name string) []string {
	var values []string
	for _, tag := range ev.Tags {
		if len(tag) > 1 && tag[0] == name {
			values = append(values, tag[1])
		}
	}
	return values
}
