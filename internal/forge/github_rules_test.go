package forge_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/forge"
	"github.com/ratatoskr/ratatoskr/internal/forge/githubtest"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

func TestOnlyTheNewestRunOfAWorkflowAndEventCounts(t *testing.T) {
	run := func(result, workflow, event string) githubtest.Check {
		return githubtest.Check{Name: "test", Result: result, Workflow: workflow, Event: event}
	}
	for _, fineGrained := range []bool{false, true} {
		d := newChange(t, "github")
		if fineGrained {
			d.server.Override(githubtest.CheckRuns, noRight)
		}
		for name, tc := range map[string]struct {
			old, newer githubtest.Check
			want       forge.Light
		}{
			"cancelled, then passed": {run("cancelled", "CI", "push"), run("success", "CI", "push"), forge.Green},
			"passed, then failed":    {run("success", "CI", "push"), run("failure", "CI", "push"), forge.Red},
			"another event":          {run("failure", "CI", "push"), run("success", "CI", "pull_request"), forge.Red},
			"another workflow":       {run("failure", "CI", "push"), run("success", "Nightly", "push"), forge.Red},
		} {
			t.Run(name, func(t *testing.T) {
				d.t, d.last = t, forge.Verdict{}
				d.change = d.commit(d.change.Branch, testenv.Files{"cart.go": name})
				d.SetDefaultChecks(tc.old, tc.newer)
				must(d.verdict(0))
				d.wantLight(time.Minute, tc.want, "test")
			})
		}
	}
}

func TestAFailureComesWithAllThatItSays(t *testing.T) {
	log := "2026-01-01T12:00:00.0000000Z ##[group]Run npm ci\nan error of an earlier step\n" +
		"##[group]Run go test\n\x1b[31m--- FAIL: TestCart\x1b[0m\n    got 2, want 3\n" +
		strings.Repeat("ok  a package\n", 5000) +
		"##[error]Process completed with exit code 1.\nPost job cleanup.\nremoving credentials\n"
	d := openChange(t, "github")
	d.SetCheck(d.change.Commit, githubtest.Check{
		Name: "test", Result: "failure", Annotation: "the total is wrong", Log: log,
	})
	d.SetCheck(d.change.Commit, githubtest.Check{
		Name: "coverage", Result: "failure", Output: "It fell to 12%.", Kind: githubtest.Status,
	})
	for _, part := range []string{
		"cart.go:7: the total is wrong", "--- FAIL: TestCart\n    got 2, want 3", "exit code 1.", "It fell to 12%.",
	} {
		d.wantLight(0, forge.Red, part)
	}
	detail := d.last.Detail
	if strings.Contains(detail, "earlier step") || strings.Contains(detail, "credentials") || len(detail) > 8<<10 {
		t.Errorf("it has more than the failing part:\n%s", detail)
	}
}

func TestAJobThatNeverStartedIsNoFaultOfTheCode(t *testing.T) {
	for _, fineGrained := range []bool{false, true} {
		d := openChange(t, "github")
		if fineGrained {
			d.server.Override(githubtest.CheckRuns, noRight)
		}
		d.SetCheck(d.change.Commit, githubtest.Check{Name: "test", Result: "failure", Unpaid: true})
		d.wantLight(0, forge.Amber, "The job was not started")
		if !d.last.Stalled {
			t.Errorf("got %+v, want it stalled", d.last)
		}
	}
}

func TestACheckThatIsNotRequiredIsOnlyNamed(t *testing.T) {
	d := openChange(t, "github")
	d.repo.RequiredChecks = []string{"test"}
	d.SetDefaultChecks(passing, job("lint", "failure"))
	d.wantLight(0, forge.Green, "passed: test")
	if d.last.Optional != "lint" {
		t.Errorf("got %+v", d.last)
	}
	d.SetCheck(d.change.Commit, job("lint", ""))
	d.wantLight(0, forge.Amber, "unfinished: lint")
	d.wantLight(10*time.Minute, forge.Green, "passed: test")
	if d.last.Optional != "lint (unfinished)" {
		t.Errorf("got %+v", d.last)
	}
}

func TestARulesetChoosesTheMergeMethod(t *testing.T) {
	d := openChange(t, "github")
	d.SetRules(githubtest.Rules{Methods: []string{"rebase"}})
	d.AllowOnly("squash")
	wantRefusal(t, d.merge(), "no merge method in common")
	d.AllowOnly("rebase")
	wantIs(t, d.merge(), nil)

	d = openChange(t, "github")
	d.SetRules(githubtest.Rules{Methods: []string{"merge"}})
	wantIs(t, d.merge(), nil)
	n, parents := d.requests(http.MethodPut), d.git("log", "-1", "--format=%p", "main")
	if n != 1 || !strings.Contains(parents, " ") {
		t.Errorf("%d tries made a commit with the parents %s", n, parents)
	}
}

func TestABranchThatMustBeUpToDate(t *testing.T) {
	d := openChange(t, "github")
	d.SetRules(githubtest.Rules{UpToDate: true, Checks: []string{"test"}})
	d.pushByHand("main", "main", testenv.Files{"README": "later"})
	d.turnGreen()
	wantIs(t, d.merge(), forge.ErrBehind)
}

func TestTheMergeQueueIsJoinedOnceWithTheCommitPinned(t *testing.T) {
	d := openChange(t, "github")
	d.SetRules(githubtest.Rules{Queue: true, Reviews: 1})
	wantWait(t, d.merge(), "approving review")
	d.AddReview(d.number, "ann", "APPROVED", "")
	for _, joins := range []bool{true, false} {
		wait, ok := errors.AsType[*forge.WaitError](d.merge())
		if !ok || wait.Joined != joins || d.Queued(d.number) != d.change.Commit {
			t.Fatalf("got %+v, with %q in the queue", wait, d.Queued(d.number))
		}
	}
	d.Merge(d.number)
	wantIs(t, d.merge(), nil)

	d = openChange(t, "github")
	d.SetRules(githubtest.Rules{Queue: true})
	d.server.Before(githubtest.MergePull+"-async", func() { d.MoveHead(1) })
	if err := d.merge(); err == nil || d.Queued(d.number) != "" {
		t.Errorf("got %v, with %q in the queue", err, d.Queued(d.number))
	}
}

func TestOnGitHubTheRulesAreNamed(t *testing.T) {
	d := newChange(t, "github")
	wantLimits(t, d)
	d.SetRules(githubtest.Rules{Methods: []string{"rebase"}, Reviews: 1, Checks: []string{"lint"}, Signed: true})
	d.AllowOnly("squash")
	d.repo.RequiredChecks = []string{"tests"}
	d.SetCheck(d.git("rev-parse", "main"), passing)
	d.server.Override(githubtest.CheckRuns, noRight)
	d.server.Override(githubtest.Account, noRight)
	wantLimits(t, d, "No merge method", "only signed commits", "approving review", `needs the checks ["lint"]`,
		"may not read check runs", `show only ["test"]`, "ratatoskr@localhost")
}

func wantWait(t *testing.T, err error, part string) {
	t.Helper()
	if wait, ok := errors.AsType[*forge.WaitError](err); !ok || !strings.Contains(wait.Reason, part) {
		t.Fatalf("got error %v, want a wait for %q", err, part)
	}
}
