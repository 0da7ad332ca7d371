package e2e

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/modeltest"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/plan"
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

const byeTest = "[ \"$(sh greet.sh)\" = hello ] || exit 1\n[ \"$(sh greet.sh bye)\" = bye ] || exit 1\n"

var (
	provable   = testenv.Files{"tests/greet.sh": strings.SplitAfter(byeTest, "\n")[0]}
	greetAny   = write("greet.sh", "echo ${1:-hello}\n")
	testForBye = write("tests/greet.sh", byeTest)
)

func greeting(files ...string) script {
	return briefing("standard", new(planOf(plan.Todo{
		ID: "any", Title: "Any greeting", Instructions: "Greet with any word.", Files: append(files, "greet.sh", "tests"),
		Checks: []string{`[ "$(sh greet.sh bye)" = bye ]`},
	})))
}

func TestProvenWorkMergesUnaskedOnceItsHunksAreTested(t *testing.T) {
	h := newHub(t, crew{
		"scout": greeting(), "executor": making(greetAny, handIn), "tester": making(testForBye, handIn),
	}.script)
	o := h.listGreeter("proven", provable)
	contains(t, h.up().build(dispatch, "done").Content, "Merged into main", "proof: proven. The tests failed before")
	contains(t, h.runsOf("tester")[0].Prompt, "`greet.sh:1` `echo ${1:-hello}`")
	equal(t, "runs", h.cast(), "scout momus executor tester auditor")
	equal(t, "merged", o.changed(), "greet.sh tests/greet.sh")
}

func TestUnprovenWorkWaitsAndItsRequestLeadsWithWhereToLook(t *testing.T) {
	long := strings.Repeat("It says nothing of farewells. ", 20) + "The end."
	h := newHub(t, crew{
		"scout": greeting("bye.sh"), "executor": making(greetAny, testForBye, writeBye, handIn),
		"auditor": making(modeltest.Call{Name: "SubmitVerdict", Input: `{"verdict": "approve", "findings": [
			{"severity": "advisory", "text": "A matter of taste."}, {"severity": "important", "text": "` + long + `"}]}`}),
	}.script)
	o := h.listGreeter("proven", provable)
	id, request := h.up().owner.request(dispatch)
	lead, rest, _ := strings.Cut(request.Content, "\nCommit ")
	contains(t, lead, "> Say goodbye\n> It changes 3 files", "Proof: **unproven**",
		"Hunks tested: 1 of 2", "`bye.sh:1`", long,
		"Passed: test integrity, plan compliance, regression, audit (not independent).")
	lacks(t, lead, "taste")
	contains(t, rest, "only proven work merges unasked")
	equal(t, "runs", h.cast(), "scout momus executor tester auditor")
	o.untouched()
	h.yes(request)
	contains(t, h.result(id, 1, "done").Content, "proof: unproven")
}

func TestAPlansCheckProvesProseAlone(t *testing.T) {
	typo := planOf(plan.Todo{
		ID: "typo", Title: "Mend it", Instructions: "Spell it.", Files: []string{"README.md"},
		Checks: []string{`read word < README.md; [ $word = Greetings ]`},
	})
	h := newHub(t, crew{
		"scout":    briefing("trivial", &typo),
		"executor": making(write("README.md", "Greetings\n"), handIn),
	}.script)
	h.listGreeter("proven", testenv.Files{"README.md": "Gretings\n"})
	contains(t, h.up().build(dispatch, "done").Content, "proof: proven. Only prose has changed")
}

func TestAChangedTestThatThePlanOmitsGoesToThePlannerOnce(t *testing.T) {
	listed := byeAnd("greet.sh", "tests")
	listed.TestChanges = []plan.TestChange{{File: "tests/greet.sh", Why: "The greeting changes."}}
	h := newHub(t, crew{
		"planner": when("does not list", planning(listed), planning(byeAnd("greet.sh", "tests"))),
		"executor": making(writeBye, write("greet.sh", "echo hi\n"),
			write("tests/greet.sh", `[ "$(sh greet.sh)" = hi ]`), handIn),
	}.script)
	o := h.listGreeter("proven", nil)
	_, request := h.up().owner.request(dispatch)
	contains(t, request.Content, "Proof: **guards-changed**",
		"was: `[ \"$(sh greet.sh)\" = hello ]`\n>   now: `[ \"$(sh greet.sh)\" = hi ]`")
	equal(t, "plans", len(h.runsOf("planner")), 2)
	o.untouched()
}

func TestCheckJudgesCommitsWithNoHome(t *testing.T) {
	h := newHub(t, nil)
	must(t, os.RemoveAll(h.dir))
	dir := testenv.Repo(t, testenv.Files{"greet.sh": greeter["greet.sh"], "tests/greet.sh": provable["tests/greet.sh"]})
	clone := t.TempDir()
	testenv.Git(t, clone, "clone", "-q", dir, ".")
	testenv.Git(t, clone, "checkout", "-q", "--detach") // as in a CI job
	for _, files := range []testenv.Files{
		{"greet.sh": "echo ${1:-hello}\n"}, {"tests/greet.sh": byeTest}, {"greet.sh": "echo\n"},
	} {
		testenv.Write(t, clone, files)
		testenv.Git(t, clone, "commit", "-qam", "More")
	}
	for _, c := range []struct {
		commits, verdict string
		exit             int
	}{{"main..HEAD~1", "proven", 0}, {"main..HEAD~2", "unproven", 1}, {"HEAD~1..HEAD", "failed", 1}} {
		out, exit := h.try("check", "--json", "--test", greeterTest, clone, c.commits)
		var report struct{ Verdict string }
		must(t, json.Unmarshal([]byte(out), &report))
		equal(t, c.commits, report.Verdict, c.verdict)
		equal(t, "its exit status", exit, c.exit)
	}
	for commits, says := range map[string]string{
		"HEAD": "no range", "nowhere..HEAD": "no commit", "HEAD..main": "changes nothing",
	} {
		out, exit := h.try("check", clone, commits)
		contains(t, out, says)
		equal(t, "the exit status with no verdict", exit, 2)
	}
}
