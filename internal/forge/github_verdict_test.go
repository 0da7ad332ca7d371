package forge_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/forge"
	"github.com/ratatoskr/ratatoskr/internal/forge/githubtest"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

var noRight = githubtest.Refuse(http.StatusForbidden, "Resource not accessible by personal access token")

func job(name, result string) githubtest.Check { return githubtest.Check{Name: name, Result: result} }

func status(name, result string) githubtest.Check {
	return githubtest.Check{Name: name, Result: result, Kind: githubtest.Status}
}

func workflow(result string) githubtest.Check {
	return githubtest.Check{Name: "CI", Result: result, Kind: githubtest.Workflow}
}

func TestWhenAPullRequestIsGreen(t *testing.T) {
	type checks = []githubtest.Check
	d := newChange(t, "github")
	d.server.SetPageSize(1) // so that what decides is on a later page
	for name, tc := range map[string]struct {
		checks   checks
		required []string
		want     forge.Light
		detail   string
	}{
		"check runs and no statuses": {checks{passing}, nil, forge.Green, "passed: test"},
		"statuses and no check runs": {checks{status("jenkins", "success")}, nil, forge.Green, "passed: jenkins"},
		"neutral and skipped": {checks{job("a", "neutral"), job("b", "skipped"), passing},
			nil, forge.Green, "passed: test"},
		"nothing succeeded": {checks{job("a", "neutral"), job("b", "skipped")},
			nil, forge.Unchecked, "no check has succeeded"},
		"a run with no jobs":     {checks{workflow("success")}, nil, forge.Unchecked, "no check has succeeded"},
		"unfinished job":         {checks{passing, job("lint", "")}, nil, forge.Amber, "unfinished: lint"},
		"unfinished status":      {checks{status("a", "success"), status("b", "")}, nil, forge.Amber, "unfinished: b"},
		"unfinished Actions run": {checks{passing, workflow("")}, nil, forge.Amber, "unfinished: CI"},
		"failed Actions run":     {checks{passing, workflow("startup_failure")}, nil, forge.Amber, "CI: startup_failure"},
		"failure": {checks{job("a", ""), {Name: "b", Result: "failure", Output: "cart.go:7"}},
			nil, forge.Red, "cart.go:7"},
		"cancelled":               {checks{passing, job("a", "cancelled")}, nil, forge.Amber, "a: cancelled"},
		"timed out":               {checks{passing, job("a", "timed_out")}, nil, forge.Red, "a: timed_out"},
		"action required":         {checks{passing, job("a", "action_required")}, nil, forge.Amber, "a: action_required"},
		"unknown conclusion":      {checks{passing, job("a", "novel")}, nil, forge.Red, "a: novel"},
		"failed status":           {checks{status("a", "success"), status("b", "error")}, nil, forge.Red, "b: error"},
		"same name, failed first": {checks{job("test", "failure"), passing}, []string{"test"}, forge.Red, "test: failure"},
		"same name, failed last":  {checks{passing, job("test", "failure")}, []string{"test"}, forge.Red, "test: failure"},
		"required and passed": {checks{passing, status("a", "success")},
			[]string{"a", "test"}, forge.Green, "passed: a, test"},
		"required and absent": {checks{passing}, []string{"lint", "test"}, forge.Amber, "not passed: lint"},
		"required and skipped": {checks{passing, job("lint", "skipped")},
			[]string{"lint"}, forge.Unchecked, "skipped: lint"},
		"required, and no checks":  {nil, []string{"lint"}, forge.Unchecked, "no check has registered"},
		"required, another failed": {checks{passing, job("a", "failure")}, []string{"test"}, forge.Green, "passed: test"},
		"required, another runs":   {checks{passing, job("a", "")}, []string{"test"}, forge.Green, "passed: test"},
		"required, and it runs":    {checks{passing, job("a", "")}, []string{"a"}, forge.Amber, "unfinished: a"},
	} {
		t.Run(name, func(t *testing.T) {
			d.t, d.last, d.repo.RequiredChecks = t, forge.Verdict{}, tc.required
			d.change = d.commit(d.change.Branch, testenv.Files{"cart.go": name})
			d.SetDefaultChecks(tc.checks...)
			must(d.verdict(0))
			d.wantLight(time.Hour, tc.want, tc.detail)
		})
	}
}

func TestChecksAreThoseOfThePushedCommit(t *testing.T) {
	d := openChange(t, "github")
	d.SetCheck(d.change.Commit, job("test", "failure"))
	d.SetCheck(d.MoveHead(d.number), passing)
	d.wantLight(0, forge.Red, "test: failure")
}

func TestLateChecks(t *testing.T) {
	d := openChange(t, "github")
	d.wantLight(0, forge.Amber, "no check has registered")
	d.wantLight(20*time.Second, forge.Amber, "no check has registered")
	d.SetCheck(d.change.Commit, passing)
	d.wantLight(time.Minute, forge.Amber, "more may register")
	d.wantLight(9*time.Second, forge.Amber, "more may register")
	d.SetCheck(d.change.Commit, job("deploy", "success"))
	d.wantLight(2*time.Second, forge.Amber, "more may register")
	d.wantLight(10*time.Second, forge.Green, "passed: deploy, test")
	d.SetCheck(d.change.Commit, job("test", ""))
	d.wantLight(0, forge.Amber, "unfinished: test")
}

func TestRequiredChecksNeedNoWait(t *testing.T) {
	d := openChange(t, "github")
	d.repo.RequiredChecks = []string{"test"}
	d.SetCheck(d.change.Commit, passing)
	d.wantLight(0, forge.Green, "passed: test")
}

func TestSilenceIsUncheckedWithinTwoMinutes(t *testing.T) {
	for name, tc := range map[string]struct {
		prepare func(*testChange)
		early   forge.Light
	}{
		"no sign of CI":      {func(*testChange) {}, forge.Unchecked},
		"checks on the base": {func(d *testChange) { d.SetCheck(d.git("rev-parse", "main"), passing) }, forge.Amber},
		"required checks":    {func(d *testChange) { d.repo.RequiredChecks = []string{"test"} }, forge.Amber},
	} {
		t.Run(name, func(t *testing.T) {
			d := newChange(t, "github")
			tc.prepare(d)
			d.push()
			d.wantLight(0, forge.Amber, "no check has registered")
			d.wantLight(time.Minute, tc.early, "no check has registered")
			d.wantLight(30*time.Second, forge.Unchecked, "no check has registered")
			d.SetCheck(d.change.Commit, job("test", ""))
			d.wantLight(0, forge.Amber, "unfinished")
		})
	}
}

func TestActionsJobsStandInForCheckRuns(t *testing.T) {
	d := openChange(t, "github")
	d.server.Override(githubtest.CheckRuns, noRight)
	d.SetCheck(d.change.Commit, githubtest.Check{Name: "test", Result: "success", Workflow: "CI"})
	for _, name := range []string{"test", "CI"} {
		d.repo.RequiredChecks = []string{name}
		d.wantLight(0, forge.Green, "passed: test")
	}
	d.repo.RequiredChecks = []string{"another app's"}
	d.wantLight(0, forge.Amber, "may not read check runs")
	d.repo.RequiredChecks = nil
	d.SetStatus(d.change.Commit, "deploy", "failure")
	d.wantLight(0, forge.Red, "deploy")

	d.server.Override(githubtest.WorkflowRuns, noRight)
	_, err := d.verdict(0)
	wantError(t, err, "403")
}

func TestAFailedReadGivesNoVerdict(t *testing.T) {
	wantNone := func(d *testChange, pattern string, fault http.HandlerFunc) {
		t.Helper()
		undo := d.server.Override(pattern, fault)
		defer undo()
		if v, err := d.verdict(time.Minute); err == nil || v != (forge.Verdict{}) {
			t.Errorf("%s: got %+v, %v", pattern, v, err)
		}
	}
	d := openChange(t, "github")
	must(d.verdict(0))
	wantNone(d, shop+"/commits", outage)

	d.turnGreen()
	brokenSecondPage := func(w http.ResponseWriter, req *http.Request) {
		if req.FormValue("page") != "" {
			outage(w, req)
			return
		}
		w.Header().Set("Link", `<`+req.URL.Path+`?page=2>; rel="next"`)
		answer(`{"total_count": 0}`)(w, req)
	}
	hangUp := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	for _, pattern := range []string{githubtest.CheckRuns, githubtest.Statuses, githubtest.WorkflowRuns} {
		for _, fault := range []http.HandlerFunc{
			outage, githubtest.Refuse(404, "Not Found"), answer(""), answer("<html>"), answer("{}"), brokenSecondPage, hangUp,
		} {
			wantNone(d, pattern, fault)
		}
	}
	d.wantLight(0, forge.Green, "passed")
}
