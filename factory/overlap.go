package factory

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/ratatoskr/ratatoskr/handbook"
)

// overlap returns a note for a role's result that names the other agents whose mandate the role repeats. It refuses
// nothing: two roles may share a task on purpose.
func overlap(role handbook.Agent, fleet []handbook.Agent) string {
	var others []string
	for _, other := range fleet {
		if other.Handle != role.Handle && repeats(role.Mandate, other.Mandate) {
			others = append(others, other.Handle)
		}
	}
	if len(others) == 0 {
		return ""
	}
	return fmt.Sprintf("\n\nIts mandate repeats that of %s. If one role is enough, `!close role %s` retires this one.",
		strings.Join(others, " and "), role.Handle)
}

// repeats reports whether two mandates have the same terms, or share at least three terms that make up three quarters
// of the shorter mandate.
func repeats(a, b string) bool {
	ofA, ofB, shared := terms(a), terms(b), 0
	for term := range ofA {
		if ofB[term] {
			shared++
		}
	}
	same := shared > 0 && shared == len(ofA) && shared == len(ofB)
	return same || shared >= 3 && 4*shared >= 3*min(len(ofA), len(ofB))
}

// terms returns the first five letters of each word of four or more. In most languages that
// leaves out articles and endings.
func terms(text string) map[string]bool {
	found := map[string]bool{}
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) }) {
		if letters := []rune(word); len(letters) >= 4 {
			found[string(letters[:min(len(letters), 5)])] = true
		}
	}
	return found
}
