package factory

import "testing"

func TestAMandateThatRepeatsAnother(t *testing.T) {
	const reviewer = "Reviews changes for correctness and security before they merge, and says what is missing."
	for _, c := range []struct {
		mandate, other string
		want           bool
	}{
		{reviewer, reviewer, true},
		{"Review each change for security and correctness.", reviewer, true},
		{"Translates.", "translates", true},
		{"Reviews translations of the manual.", reviewer, false},
		{"Writes the release notes for changes that merge.", reviewer, false},
		{"Reviews.", reviewer, false},
		{"", "", false},
	} {
		if got := repeats(c.mandate, c.other); got != c.want {
			t.Errorf("repeats(%q, %q) = %t", c.mandate, c.other, got)
		}
	}
}
