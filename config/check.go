package config

import (
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// IsName reports whether text can name a handle, a channel, a type or a skill.
// Names become file names and arguments of markers.
func IsName(text string) bool {
	for i, r := range text {
		if !unicode.In(r, unicode.L, unicode.N) && (i == 0 || !strings.ContainsRune("._-", r)) {
			return false
		}
	}
	return text != "" && len(text) <= 64
}

func (f *file) checkName(place, name string) {
	if !IsName(name) {
		f.fail(place, "%q cannot be a name; "+
			"use up to 64 letters, digits, dots, hyphens and underscores, starting with a letter or digit", name)
	}
}

// keyword returns one of the allowed words, which the owner may write in any
// letter case, or "" for a value that was left out.
func (f *file) keyword(place, value string, allowed ...string) string {
	word := strings.ToLower(value)
	if word != "" && !slices.Contains(allowed, word) {
		f.fail(place, "%q must be one of %s", value, strings.Join(allowed, ", "))
	}
	return word
}

// checkURL never quotes the value in a fault, because a URL may hold a password.
func (f *file) checkURL(place, value string, schemes ...string) {
	if value == "" {
		return
	}
	if u, err := url.Parse(value); err != nil || u.Host == "" || !slices.Contains(schemes, u.Scheme) {
		f.fail(place, "must be a URL that starts with %s://", strings.Join(schemes, ":// or "))
	}
}

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// checkVariable never quotes the value in a fault, because the owner may have pasted the secret itself.
func (f *file) checkVariable(place, value string) {
	if value != "" && !variableName.MatchString(value) {
		f.fail(place, "must be the name of an environment variable, with no $; the secret goes in that variable")
	}
}

// maxSeconds keeps every time limit within a time.Duration.
const maxSeconds = 1e9

func (f *file) checkPositive(place string, n float64) {
	switch {
	case n <= 0:
		f.fail(place, "must be more than 0; leave it out for the default")
	case n > maxSeconds && strings.HasSuffix(place, "seconds"):
		f.fail(place, "must be at most %d", int(maxSeconds))
	}
}

// maxDays keeps an age within a time.Duration.
const maxDays = 36500

func (f *file) checkDays(place string, n int) {
	if n < 1 || n > maxDays {
		f.fail(place, "must be from 1 to %d, which is a century; leave it out for the default", maxDays)
	}
}

// path makes a path absolute: ~ is the user's home, and anything else that is
// relative starts at the home folder.
func (f *file) path(place, path string) string {
	switch {
	case path == "":
		return ""
	case path == "~" || strings.HasPrefix(path, "~/"):
		home, err := os.UserHomeDir()
		if err != nil {
			f.fail(place, "cannot expand ~ (%v); write the full path", err)
		}
		return filepath.Join(home, path[1:])
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	}
	return filepath.Join(f.dir, path)
}
