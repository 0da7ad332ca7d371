package prose

import (
	"regexp"
	"strings"
)

// minSecret keeps a placeholder key, such as "none" for a local model server,
// from blanking out ordinary words.
const minSecret = 8

var nsec = regexp.MustCompile(`(?i:nsec1[02-9ac-hj-np-z]{58})`)

// Scrub returns text as valid UTF-8, with the given secrets and anything in the
// form of a Nostr secret key replaced.
func Scrub(text string, secrets []string) string {
	const redacted = "[redacted]"
	text = strings.ToValidUTF8(text, "\uFFFD")
	for _, secret := range secrets {
		if len(secret) >= minSecret {
			text = strings.ReplaceAll(text, secret, redacted)
			text = strings.ReplaceAll(text, strings.ToUpper(secret), redacted)
		}
	}
	return nsec.ReplaceAllLiteralString(text, redacted)
}
