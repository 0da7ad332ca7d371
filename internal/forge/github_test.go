package forge_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/forge"
	"github.com/ratatoskr/ratatoskr/internal/forge/githubtest"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

const shop = "/repos/acme/shop"

func newGitHub(t *testing.T) (w world, head string) {
	source := testenv.Repo(t, nil)
	return newWorld(t, source), testenv.Git(t, source, "rev-parse", "HEAD")
}

func TestIssuesBehindAPageOfPullRequests(t *testing.T) {
	w, _ := newGitHub(t)
	w.AddIssue("The oldest", "")
	for range 100 {
		w.AddPull("main", "A pull request", "")
	}
	f := w.open(t, "github")
	wantList(t, must(f.Issues(t.Context())), func(i forge.Issue) string { return i.Title }, "The oldest")
	_, err := f.Issue(t.Context(), 2)
	wantError(t, err, "is a pull request")
	_, err = f.Issue(t.Context(), 999)
	wantError(t, err, "does not exist")
}

func TestDiscussion(t *testing.T) {
	w, _ := newGitHub(t)
	pull := w.AddPull("main", "Title", "Why")
	w.AddRemark(pull, "ann", "cart.go", 7, "Here")
	w.AddReview(pull, "ann", "CHANGES_REQUESTED", "Not yet")
	w.AddComment(pull, "bob", "Done")
	issue := w.AddIssue("Long", strings.Repeat("é", 10_000))
	for i := range 105 {
		w.AddComment(issue, "bob", fmt.Sprint(i))
	}
	f := w.open(t, "github")

	wantList(t, must(f.PullRequest(t.Context(), "1")).Comments,
		func(c forge.Comment) string { return c.Author + "|" + c.About + "|" + c.Body },
		"ann|cart.go:7|Here", "ann|review: changes requested|Not yet", "bob||Done")
	long := must(f.Issue(t.Context(), issue))
	if c := long.Comments; !c.Cut || c.Items[len(c.Items)-1].Body != "104" ||
		!strings.HasSuffix(long.Body, "é [cut: 12000 more bytes]") {
		t.Errorf("got %+v, want the latest comments and a cut text", long)
	}
}

func TestChecksReadEveryPage(t *testing.T) {
	w, head := newGitHub(t)
	for i := range 101 {
		w.AddCheck(head, "same name", "success")
		w.SetStatus(head, fmt.Sprint("status ", i), "success")
	}
	for _, conclusion := range []string{"", "neutral", "skipped", "failure", "timed_out", "something new"} {
		w.AddCheck(head, "late", conclusion)
	}
	w.SetStatus(head, "deploy", "error")
	w.SetStatus(head, "preview", "pending")

	count := map[forge.CheckState]int{}
	for _, check := range must(w.open(t, "github").Checks(t.Context(), "main")).Items {
		count[check.State]++
	}
	if got, want := fmt.Sprint(count), "map[failed:4 passed:202 pending:2 skipped:2]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestChecksFallBackToActions(t *testing.T) {
	w, head := newGitHub(t)
	w.AddCheck(head, "ci", "failure")
	w.SetStatus(head, "deploy", "success")
	w.server.Override(shop+"/commits/{sha}/check-runs",
		githubtest.Refuse(http.StatusForbidden, "Resource not accessible by personal access token"))
	checks := must(w.open(t, "github").Checks(t.Context(), ""))
	if len(checks.Items) != 2 || checks.Items[0].State != forge.Failed || !strings.Contains(checks.Note, "Actions runs") {
		t.Errorf("got %+v", checks)
	}
}

func TestAFailedReadIsNeverEmpty(t *testing.T) {
	const checkRuns, status = "/commits/{sha}/check-runs", "/commits/{sha}/status"
	refuse := githubtest.Refuse
	for name, tc := range map[string]struct {
		path    string
		handler http.HandlerFunc
		want    string
	}{
		"outage": {status, refuse(502, "Bad Gateway"), "502"},
		"bad token": {checkRuns, refuse(401, "Bad credentials "+token),
			"(Bad credentials [secret]): check the token in GITHUB_TOKEN"},
		"429": {checkRuns, refuse(429, "Slow down", "Retry-After", "7"), "rate limit is reached: try again at "},
		"primary limit": {checkRuns, refuse(403, "Spent", "X-RateLimit-Remaining", "0", "X-RateLimit-Reset", "4102491600"),
			"try again at 13:00:00 UTC"},
		"secondary limit": {checkRuns, refuse(403, "You have exceeded a secondary rate limit"),
			"rate limit is reached: try again at "},
		"no body": {status, func(http.ResponseWriter, *http.Request) {}, "could not read"},
		"endless pages": {status, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Link", `<`+r.URL.Path+`>; rel="next"`)
			fmt.Fprint(w, `{"total_count": 0}`)
		}, "too many checks"},
	} {
		t.Run(name, func(t *testing.T) {
			w, _ := newGitHub(t)
			w.server.Override(shop+tc.path, tc.handler)
			_, err := w.open(t, "github").Checks(t.Context(), "")
			wantError(t, err, tc.want)
		})
	}

	w, _ := newGitHub(t)
	w.server.Override(shop+"/contents/", refuse(403, "No access"))
	_, err := w.open(t, "github").Folders(t.Context(), "changes")
	wantError(t, err, "403")
}

func TestDiffTooLargeForGitHub(t *testing.T) {
	w, _ := newGitHub(t)
	w.AddPull("main", "Title", "")
	w.server.Override(shop+"/pulls/1", func(rw http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.Header.Get("Accept"), ".diff") {
			githubtest.Refuse(http.StatusNotAcceptable, "The diff is too large")(rw, r)
			return
		}
		fmt.Fprint(rw, `{"number": 1, "state": "closed", "merged_at": "2026-01-01T00:00:00Z"}`)
	})
	if pull := must(w.open(t, "github").PullRequest(t.Context(), "1")); !pull.Diff.Cut || pull.State != "merged" {
		t.Errorf("got %+v", pull)
	}
}

func TestTokenStaysWithItsHost(t *testing.T) {
	w, _ := newGitHub(t)
	elsewhere := githubtest.New(t)
	w.server.Override(shop+"/branches", http.RedirectHandler(elsewhere.URL, http.StatusFound).ServeHTTP)
	w.server.Override(shop+"/issues", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Link", `<`+elsewhere.URL+`>; rel="next"`)
		fmt.Fprint(w, "[]")
	})
	f := w.open(t, "github")
	_, err := f.Branches(t.Context())
	wantError(t, err, "not the host in github.api_url")
	_, err = f.Issues(t.Context())
	wantError(t, err, "not the host in github.api_url")
	if got := elsewhere.Requests(); len(got) > 0 {
		t.Errorf("the other host got %+v", got)
	}
	if got := w.server.Requests()[0].Authorization; got != "Bearer "+token {
		t.Errorf("GitHub got the authorization %q", got)
	}
}
