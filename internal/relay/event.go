package relay

import (
	"github.com/nbd-wtf/go-nostr"
)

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
