package githubtest

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

func call(t *testing.T, s *Server, method, path, body string) (status int, answer string) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, s.URL+"repos/acme/shop"+path, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	if err != nil {
		t.Fatal(err)
	}
	return resp.StatusCode, string(text)
}

// witness keeps the errors that would fail a test.
type witness struct {
	testing.TB
	mu     sync.Mutex
	errors string
}

func (w *witness) Errorf(format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.errors += fmt.Sprintf(format, args...)
}

func TestARequestThatBreaksTheDescriptionFailsTheTest(t *testing.T) {
	testenv.NodeModules(t)
	for _, tc := range []struct{ method, path, body, want string }{
		{"POST", "/pulls", `{"title": "T", "head": "fix"}`, `"base" is missing`},
		{"PUT", "/pulls/1/merge", `{"merge_method": "octopus"}`, "merge_method"},
		{"GET", "/pulls?state=merged", "", `"state"`},
		{"GET", "/pulls?branch=fix", "", `no parameter "branch"`},
		{"GET", "/pulls/first", "", `"pull_number"`},
		{"POST", "/pulls/1/merge", "{}", "none of the operations"},
	} {
		w := &witness{TB: t}
		call(t, New(w), tc.method, tc.path, tc.body)
		w.mu.Lock()
		if !strings.Contains(w.errors, tc.want) {
			t.Errorf("%s %s: got %q, want an error with %q", tc.method, tc.path, w.errors, tc.want)
		}
		w.mu.Unlock()
	}
}

func TestLifeOfAPullRequest(t *testing.T) {
	source := testenv.Repo(t, nil)
	testenv.Git(t, source, "branch", "idle")
	testenv.Git(t, source, "switch", "-qc", "fix")
	testenv.Commit(t, source, "Fix", testenv.Files{"a": "fixed"})
	testenv.Git(t, source, "switch", "-q", "main")
	fix := testenv.Git(t, source, "rev-parse", "fix")
	s := New(t)
	repo := s.AddRepo("shop", source)

	const create = `{"title": "Fix", "body": "Why", "head": "fix", "base": "main"}`
	for _, step := range []struct {
		method, path, body string
		status             int
		want               string
	}{
		{"POST", "/pulls", `{"title": "Idle", "head": "idle", "base": "main"}`, 422, "No commits between"},
		{"POST", "/pulls", create, 201, `"number":1`},
		{"POST", "/pulls", create, 422, "already exists"},
		{"GET", "/pulls?head=acme:idle", "", 200, "[]"},
		{"PATCH", "/pulls/1", `{"title": "Better"}`, 200, `"title":"Better"`},
		{"PUT", "/pulls/1/merge", `{"sha": "abc"}`, 409, "Head branch was modified"},
		{"PUT", "/pulls/1/merge", `{"sha": "` + fix + `"}`, 200, `"merged":true`},
		{"PUT", "/pulls/1/merge", `{"sha": "` + fix + `"}`, 405, "not mergeable"},
		{"GET", "/pulls?head=acme:fix", "", 200, "[]"},
		{"GET", "/pulls?head=acme:fix&state=all", "", 200, `"merged_at"`},
	} {
		status, answer := call(t, s, step.method, step.path, step.body)
		if status != step.status || !strings.Contains(answer, step.want) {
			t.Fatalf("%+v: got %d %s", step, status, answer)
		}
	}
	if got, want := repo.Pulls(), (Pull{1, "Better", "Why", "fix", fix, "closed", true}); len(got) != 1 || got[0] != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got := testenv.Git(t, repo.Dir, "show", "main:a"); got != "fixed" {
		t.Errorf("the base holds %q", got)
	}
	if s.Counted() != len(s.Requests()) {
		t.Errorf("counted %d of %d unconditional requests", s.Counted(), len(s.Requests()))
	}
}
