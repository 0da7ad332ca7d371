// Package frontmatter reads the Markdown and YAML files that people keep in a
// handbook, as any editor saves them. A fault comes with its fix.
package frontmatter

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileBytes = 256 << 10

var newlines = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// ReadText returns a file as UTF-8, with no byte order mark and with \n line ends.
func ReadText(fsys fs.FS, name string) (string, error) {
	info, err := fs.Stat(fsys, name)
	switch {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", errors.New("it is not a regular file")
	case info.Size() > maxFileBytes:
		return "", fmt.Errorf("the file is %d bytes, and the limit is 256 KiB; shorten it", info.Size())
	}
	data, err := fs.ReadFile(fsys, name)
	if err != nil {
		return "", err
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), data); err != nil {
		return "", errors.New("the file is not valid text; save it as UTF-8")
	}
	text := newlines.Replace(string(data))
	// Before a > or a #, a colour code would take a line out of a prompt unseen.
	if before, _, found := strings.Cut(text, "\x1b"); found {
		return "", fmt.Errorf("line %d holds a terminal's colour code; remove it", 1+strings.Count(before, "\n"))
	}
	return text, nil
}

// The first group keeps the opening line, so that YAML counts the file's lines.
var frontMatter = regexp.MustCompile(`(?s)\A(\s*---[ \t]*\n(?:.*?\n)??)(?:---|\.\.\.)[ \t]*(?:\n|\z)`)

// Split divides text into its front matter, for Unmarshal, and what follows.
func Split(text string) (front, body string, found bool) {
	m := frontMatter.FindStringSubmatch(text)
	if m == nil {
		return "", text, false
	}
	return m[1], text[len(m[0]):], true
}

var secretKey = regexp.MustCompile(`(?i)nsec1[a-z0-9]+`)

// HasSecret reports whether text holds a Nostr secret key.
func HasSecret(text string) bool { return secretKey.MatchString(text) }

// HideSecret keeps a key that was pasted in the wrong place out of the chat and
// of CI logs.
func HideSecret(message string) string { return secretKey.ReplaceAllString(message, "[a secret key]") }

// HideSecrets is HideSecret for each of messages, in place.
func HideSecrets(messages []string) []string {
	for i, m := range messages {
		messages[i] = HideSecret(m)
	}
	return messages
}
