package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	_ "github.com/ratatoskr/ratatoskr/internal/coordinate/benchmark" // for the test cache
	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// mission is the mission "m", with the workers api and ui, run from the folder above the home.
type mission struct{ *hub }

// bareHub has no home folder, no model and no hub.
func bareHub(t *testing.T) *hub {
	t.Parallel()
	h := &hub{t: t, dir: filepath.Join(t.TempDir(), "home"), env: testenv.Env(t)}
	h.env = append(h.env, "RATATOSKR_HOME="+h.dir, "GORACE=halt_on_error=1 atexit_sleep_ms=0", "TMPDIR="+t.TempDir())
	return h
}

func startMission(h *hub, flags ...string) mission {
	m := mission{h}
	m.do("start", append(flags, "Why do logins fail?")...)
	m.do("worker create", "--worker", "api")
	m.do("worker create", "--worker", "ui")
	return m
}

func (m mission) args(verb string, flags []string) []string {
	return slices.Concat([]string{"coordinate"}, strings.Fields(verb), []string{"--mission", "m"}, flags)
}

func (m mission) do(verb string, flags ...string) string {
	m.t.Helper()
	return m.run(m.args(verb, flags)...)
}

func (m mission) refuses(reason, verb string, flags ...string) {
	m.t.Helper()
	out, status := m.try(m.args(verb, flags)...)
	equal(m.t, "exit status for "+reason, status, 1)
	contains(m.t, out, reason)
}

func (m mission) report(worker, key, value string, flags ...string) string {
	m.t.Helper()
	var f struct {
		ID string `json:"finding_id"`
	}
	flags = append(flags, "--json", "--worker", worker, "--summary", "It is "+value+".",
		"--claim-key", key, "--claim-value", value)
	must(m.t, json.Unmarshal([]byte(m.do("report", flags...)), &f))
	return f.ID
}

func (m mission) save(files testenv.Files) { testenv.Write(m.t, filepath.Dir(m.dir), files) }

func TestAMissionFromReportToHandoffWithNoHub(t *testing.T) {
	m := startMission(bareHub(t))
	m.save(testenv.Files{"keys.go": "package auth\n\nvar cache = forever\n"})
	m.do("assign", "--worker", "api", "Trace the 401s")
	right := m.report("api", "cause", "stale-keys", "--evidence", "file:keys.go:3", "--confidence", "0.4",
		"--test-command", "go test -run A,B", "--test-status", "0")
	echo := m.report("ui", " Cause", "Stale-Keys ", "--evidence", "log:mission/m#1")
	wrong := m.report("ui", "cause", "cookies", "--evidence", "url:https://example.com/a,b")
	bare := m.report("ui", "other", "![guess](x)\n# Heading")
	contains(t, m.do("brief"), "api: Trace the 401s", "Conflicted (3)", "Pending (1)", "duplicate of "+right,
		"(passed, unverified)", "last brief: 4", "Next: Reject the side")
	contains(t, m.do("brief"), "last brief: 0")
	contains(t, m.do("detect-conflicts"), "1 open conflict, 1 newly")
	contains(t, m.do("detect-conflicts"), "0 newly")
	contains(t, m.do("approval-packet", "--json"), `"next_action":"it has no evidence`, `"decisions_template"`)
	contains(t, m.do("review-export"), "```text\nother = ![guess](x) # Heading")

	m.refuses("it is pending", "promote", "--finding", right)
	m.do("decide", "--finding", right, "--status", "accepted")
	m.refuses("open conflict", "promote", "--finding", right)
	m.refuses("no evidence", "decide", "--finding", bare, "--status", "accepted", "--promote")
	lacks(t, m.do("checkout", "--json"), right)
	m.save(testenv.Files{"decisions.json": fmt.Sprintf(
		"\uFEFF[\r\n{\"finding_id\": %q, \"status\": \"accepted\", \"promote\": true},\r\n"+
			"{\"finding_id\": %q, \"status\": \"rejected\"}]\r\n", right, wrong)})
	m.do("apply-approval", "--decisions-file", "decisions.json")
	m.refuses("it is rejected", "promote", "--finding", wrong)
	for _, verb := range []string{"checkout", "handoff"} {
		out := m.do(verb, "--json")
		contains(t, out, right, "file:keys.go:3")
		lacks(t, out, echo, wrong, bare, "cookies")
	}
	contains(t, m.do("checkout", "--include-diagnostics"), "Non-authoritative", echo, bare)
	contains(t, m.do("ledger", "--json"),
		`"worker_id":"ui","findings":3,"accepted":0,"pending":2,"rejected":1`, `"duplicate":1,"missing_evidence":1`)

	m.do("retract", "--finding", right)
	lacks(t, m.do("checkout"), right)
	m.do("promote", "--finding", right)
	m.save(testenv.Files{"keys.go": "package auth\n"})
	lacks(t, m.do("checkout"), right)
	m.refuses("keys.go has changed", "promote", "--finding", right)
	m.do("decide", "--finding", echo, "--status", "deferred", "--superseded-by", "the fix")
	contains(t, m.do("inspect"), "Stale (2)", "retraction by coordinator", "handoff by")
	contains(t, m.do("audit-report"), "is whole", "promotion by coordinator: "+right)
	m.run("init")
	contains(t, m.run("audit"), "The log is whole")

	_, err := m.database("state.db").Exec(`UPDATE log SET actor = 'ui' WHERE kind = 'promotion'`)
	must(t, err)
	m.refuses("was changed", "audit-report")
}

func TestBadInputToAMissionChangesNothing(t *testing.T) {
	h := bareHub(t)
	mission{h}.refuses("there is no mission", "brief")
	m := startMission(h)
	id := m.report("api", "k", "v", "--evidence", "git:main")
	before := m.do("audit-report")
	m.do("start", "Why do logins fail?")
	m.refuses("choose another id", "start", "Something else")
	m.refuses("no mission \"n\"", "checkout", "--mission", "n")
	m.refuses("is no id", "worker create", "--worker", "two words")
	m.refuses("no worker \"db\"", "assign", "--worker", "db", "Look")
	m.refuses("no finding", "promote", "--finding", "f-0")
	m.refuses("its own finding", "decide", "--finding", id, "--status", "accepted", "--actor", "api")
	m.refuses("use one of software-delivery", "template apply", "nothing")
	for reason, flags := range map[string][]string{
		"no worker":       {"--worker", "db"},
		"does not exist":  {"--evidence", "file:gone.go:1"},
		"not a regular":   {"--evidence", "file:home"},
		"no kind of":      {"--evidence", "fiel:a.go"},
		"has no entry":    {"--evidence", "log:mission/m#99"},
		"from 0 to 1":     {"--confidence", "NaN"},
		"both or neither": {"--claim-key", "k"},
		"limit is 4000":   {"--summary", strings.Repeat("x", 4001)},
		"in a checkout":   {"--git-metadata", "gone"},
	} {
		m.refuses(reason, "report", append([]string{"--worker", "api", "--summary", "x"}, flags...)...)
	}
	good := fmt.Sprintf(`{"finding_id": %q, "status": "accepted", "promote": true}`, id)
	for reason, rest := range map[string]string{
		"malformed":     `,`,
		"more follows":  `][`,
		"unknown field": `, {"promoted": true}`,
		"no finding":    `, {"finding_id": "f-0", "status": "rejected"}`,
		"two decisions": `, ` + good,
	} {
		m.refuses(reason, "apply-approval", "--decisions-json", "["+good+rest+"]")
	}
	m.refuses("is no status", "decide", "--finding", id, "--status", "approved")
	equal(t, "the log", m.do("audit-report"), before)
}

func TestTwoCheckoutsOfOneFileConflict(t *testing.T) {
	m := startMission(bareHub(t))
	ours, theirs := testenv.Repo(t, testenv.Files{"a/b.go": "one\n"}), testenv.Repo(t, testenv.Files{"a/b.go": "one\n"})
	testenv.Write(t, theirs, testenv.Files{"a/b.go": "two\n"})
	id := m.report("api", "k", "v", "--evidence", "file:"+filepath.Join(ours, "a/b.go"))
	m.report("ui", "l", "v", "--evidence", "file:"+filepath.Join(theirs, "a/b.go"), "--git-metadata", theirs)
	contains(t, m.do("brief", "--json"), `"kind":"source_state","subject":"a/b.go"`,
		"main@"+testenv.Git(t, theirs, "rev-parse", "HEAD"), "1 changed file: a/b.go")
	m.refuses("two versions of", "decide", "--finding", id, "--status", "accepted", "--promote")
	must(t, os.RemoveAll(theirs))
	m.do("decide", "--finding", id, "--status", "accepted", "--promote")
}

func TestProcessesReportAtOnceBesideARunningHub(t *testing.T) {
	h := newHub(t, answers())
	repo := shop(t)
	h.run("repo", "add", repo)
	m := startMission(h.up(), "--repo", "shop")
	ids := make([]string, 8)
	var reports sync.WaitGroup
	for i := range ids {
		reports.Go(func() { ids[i] = m.report("api", "entry", "main", "--evidence", "file:main.go:3") })
	}
	h.owner.ask("hello", "odin answer")
	reports.Wait()
	contains(t, m.do("brief"), append(ids, "Mission m on shop", "Pending (8)")...)
	contains(t, h.run("audit"), "The log is whole")
	contains(t, m.do("decide", "--finding", ids[0], "--status", "accepted", "--promote"), "promoted")
	testenv.Commit(t, repo, "Change it", testenv.Files{"main.go": "package main\n"})
	contains(t, m.do("checkout"), "no promoted finding")
}

func TestAModelJudgesConflictsOnlyWhenAsked(t *testing.T) {
	var answer syncBuffer
	m := startMission(newHub(t, func(request) reply {
		lines := strings.Split(answer.String(), "\n")
		return reply{Text: lines[len(lines)-1]}
	}))
	on, off := m.report("api", "cache", "on", "--evidence", "git:main"), m.report("ui", "caching", "off")
	contains(t, m.do("detect-conflicts"), "0 open conflicts")
	equal(t, "model calls", m.calls(), 0)
	const verdict = "\nHere: " + `{"conflicts": [{"finding_ids": [%q, %q], "reason": "on or off"}]}`
	fmt.Fprint(&answer, "None, I think.")
	m.refuses("not the JSON", "detect-conflicts", "--semantic")
	fmt.Fprintf(&answer, verdict, on, "f-0")
	m.refuses("was not shown", "detect-conflicts", "--semantic")
	fmt.Fprintf(&answer, verdict, on, off)
	contains(t, m.do("detect-conflicts", "--semantic"), "1 newly", "semantic, as judged by a model")
	m.refuses("on or off", "decide", "--finding", on, "--status", "accepted", "--promote")
	m.do("decide", "--finding", off, "--status", "rejected")
	m.do("decide", "--finding", on, "--status", "accepted", "--promote")
}

func TestTemplatesAndTheBenchmark(t *testing.T) {
	m := mission{bareHub(t)}
	equal(t, "templates", strings.Count(m.run("coordinate", "template", "list"), "\n"), 4)
	contains(t, m.run("coordinate", "template", "show", "research-review"), "- objections: ")
	contains(t, m.do("template apply", "release-validation"), "Mission m: Decide", "- packaging: Check")
	contains(t, m.run("coordinate", "report", "--help"), "Example:\n  ratatoskr coordinate report")

	workload := m.run("coordinate", "benchmark", "--cases", "2", "--print-workload")
	m.save(testenv.Files{"w.json": "\uFEFF" + workload, "empty.json": "{}"})
	contains(t, m.run("coordinate", "benchmark", "--workload", "w.json", "--json"),
		`"system":"ratatoskr"`, `"conflict_recall":1`, `"system":"bm25"`)
	out, status := m.try("coordinate", "benchmark", "--workload", "empty.json")
	equal(t, "exit status", status, 1)
	contains(t, out, "holds no finding")
}
