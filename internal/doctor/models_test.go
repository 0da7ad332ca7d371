package doctor

import (
	"strings"
	"testing"
)

func TestOnlyAWholeListOfModelsLacksOne(t *testing.T) {
	for body, want := range map[string]string{
		`{"data": [{"id": "a"}]}`:                   "b",
		`{"data": []}`:                              "a b",
		`{"data": [{"id": "a"}], "has_more": true}`: "",
		`{}`:     "",
		`<html>`: "",
	} {
		if got := strings.Join(unlisted([]byte(body), []string{"a", "b"}), " "); got != want {
			t.Errorf("%s: got %q, want %q", body, got, want)
		}
	}
}
