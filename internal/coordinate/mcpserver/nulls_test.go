package mcpserver

import "testing"

func TestANullArgumentIsLeftOut(t *testing.T) {
	for given, want := range map[string]string{
		`{"a": null, "b": "null", "c": [{"d": null, "e": 0.50}, null]}`: `{"b":"null","c":[{"e":0.50},null]}`,
		``: ``,
	} {
		if got, err := withoutNulls([]byte(given), argumentDepth); err != nil || string(got) != want {
			t.Errorf("%s became %s: %v", given, got, err)
		}
	}
}
