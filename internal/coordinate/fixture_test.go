package coordinate

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/store"
)

var owner = By{Actor: "owner"}

// repo is a repository's files. One that holds "unreadable" is.
type repo map[string]string

func (r repo) read(path string) ([]byte, error) {
	switch content, ok := r[path]; {
	case !ok:
		return nil, fs.ErrNotExist
	case content == "unreadable":
		return nil, fs.ErrPermission
	default:
		return []byte(content), nil
	}
}

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func says(t failer, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is missing from:\n%s", part, text)
		}
	}
}

func refused(t failer, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("not refused for %q", parts)
	}
	says(t, err.Error(), parts...)
}

func equal[T comparable](t failer, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func openStore(t testing.TB) *store.Store {
	st, err := store.Open(t.Context(), t.TempDir(), "")
	must(t, err)
	t.Cleanup(func() { st.Close() })
	return st
}

func claim(key, value string, paths ...string) Report {
	r := Report{Claim: Claim{Summary: "It is " + value + ".", Key: key, Value: value}}
	for _, path := range paths {
		r.Evidence = append(r.Evidence, Citation{Kind: "file", Reference: path})
	}
	return r
}
