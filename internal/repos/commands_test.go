package repos

import (
	"slices"
	"strings"
	"testing"
)

func TestWhatAnAgentMaySuggest(t *testing.T) {
	for _, tt := range []struct {
		commands commands
		refusal  string
	}{
		{commands{Setup: "true", Inputs: []string{"deps/*.txt"}, Test: `make check NAME="é b"`}, ""},
		{commands{Setup: " ", Test: "make"}, "setup is blank"},
		{commands{Setup: "true"}, "test is blank"},
		{commands{Setup: "true\ntest: make", Test: "make"}, "line break"},
		{commands{Setup: "true", Test: "make \u202e kcehc"}, "invisible"},
		{commands{Setup: strings.Repeat("x", commandBytes+1), Test: "make"}, "keep it within"},
		{commands{Setup: "true", Inputs: []string{"../x"}, Test: "make"}, "outside the repository"},
		{commands{Setup: "true", Inputs: []string{"{a,b"}, Test: "make"}, "not a valid glob"},
		{commands{Setup: "true", Inputs: slices.Repeat([]string{"x"}, maxInputs+1), Test: "make"}, "at most"},
	} {
		err := tt.commands.check()
		if (err == nil) != (tt.refusal == "") || err != nil && !strings.Contains(err.Error(), tt.refusal) {
			t.Errorf("%+v: got %v, want %q", tt.commands, err, tt.refusal)
		}
	}
}
