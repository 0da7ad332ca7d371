package testenv

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

// Property checks a property on the same thousand cases in every run, unless
// -rapid.seed or -rapid.checks asks for others.
func Property(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	for _, setting := range [][2]string{{"rapid.seed", "1"}, {"rapid.checks", "1000"}} {
		if f := flag.Lookup(setting[0]); f.Value.String() == f.DefValue {
			if err := f.Value.Set(setting[1]); err != nil {
				t.Fatal(err)
			}
		}
	}
	rapid.Check(t, property)
}
