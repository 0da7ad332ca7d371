package gate

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/testenv"
)

// outcome has each test pass, unless its name starts with "!".
func outcome(names ...string) map[string]bool {
	tests := map[string]bool{}
	for _, name := range names {
		name, failed := strings.CutPrefix(name, "!")
		tests[name] = !failed
	}
	return tests
}

func red(names string) Run {
	failures := strings.Count(names, "!")
	tests := outcome(strings.Fields(names)...)
	return Run{Tests: tests, Counts: Counts{Passed: len(tests) - failures, Failed: failures}, Counted: names != ""}
}

func green(names string) Run {
	run := red(names)
	run.Passed = true
	return run
}

func TestGreen(t *testing.T) {
	none, skips := Run{Passed: true, Counted: true},
		Run{Passed: true, Counted: true, Counts: Counts{Passed: 1, Skipped: 2}}
	for name, c := range map[string]struct {
		base, now Run
		mayGo     bool
		status    Status
		detail    string
	}{
		"counted":           {green(""), skips, false, Pass, "Tests: 1 passed, 0 failed, 2 skipped."},
		"no tests at all":   {none, none, false, Inert, "executes no test"},
		"all skip":          {none, Run{Passed: true, Counted: true, Counts: Counts{Skipped: 3}}, false, Inert, "3 skipped"},
		"the last one goes": {green("a"), none, true, Fail, "executes no test"},
		"the first test":    {none, green("a"), false, Pass, "1 passed"},
		"one goes":          {green("a b"), green("a"), false, Fail, "no longer run: b"},
		"one may go":        {green("a b"), green("a"), true, Pass, "no longer run: b"},
		"the runner exits":  {skips, green(""), false, Fail, "reported nothing"},
	} {
		expect(t, name, Green("t", c.base, c.now, func(string) bool { return c.mayGo }), c.status, c.detail)
	}
}

func TestRegression(t *testing.T) {
	unnamed := func(passed int) Run {
		run := red("a !b")
		run.Counts.Passed += passed
		return run
	}
	for name, c := range map[string]struct {
		base, first, second Run
		status              Status
		detail              string
	}{
		"green base":             {Run{Passed: true}, red(""), red(""), Fail, "failed twice"},
		"green, named":           {green("a"), red("!a"), red("!a"), Fail, "- a\n"},
		"newly broken":           {red("a !b"), red("!a !b"), red("!a !b"), Fail, "neither run now:\n- a\n"},
		"vanished":               {red("a !b"), red(""), red(""), Fail, "a (did not run)"},
		"already red":            {red("a !b"), red("a !b"), red("a !b"), Pass, "on the base:\n- b"},
		"flaky":                  {red("a !b"), red("!a !b"), red("a !b"), Pass, "one run of two:\n- a"},
		"new and failing":        {red("a !b"), red("a !b !c"), red("a !b !c"), Pass, "New, and failing or skipped:\n- c"},
		"nothing passes":         {red("!b"), red("!b"), red("!b"), CouldNotRun, "No test passes"},
		"an unnamed test breaks": {unnamed(2), unnamed(1), unnamed(1), Fail, "On the base 3 passed"},
		"second run green":       {Run{Passed: true}, red("!a"), green("a"), Pass, "Flaky"},
		"base unparsed":          {red(""), red("a !b"), red("a !b"), CouldNotRun, "base"},
		"now unparsed":           {red("!a"), red(""), red(""), CouldNotRun, "base"},
	} {
		expect(t, name, Regression(c.base, c.first, c.second, none), c.status, c.detail)
	}
}

func TestARunThatNamesNoTestMakesNoneFlaky(t *testing.T) {
	got := Regression(green("a b"), Run{Tests: outcome("a", "!b")}, Run{}, none)
	expect(t, "plain second run", got, Fail, "neither run now:\n- b\n")
	if strings.Contains(got.Detail, "Flaky") {
		t.Error(got.Detail)
	}
}

func TestVerbose(t *testing.T) {
	files := treeOf(testenv.Files{
		"web/package.json":  `{"scripts": {"test": "tsc && CI=1 jest --coverage"}}`,
		"api/package.json":  `{"scripts": {"test": "nyc --all mocha"}}`,
		"both/package.json": `{"scripts": {"test": "jest && eslint ."}}`, "go/go.mod": "",
	})
	// What Verbose adds is in «».
	for _, marked := range []string{
		"go test« -json» ./...",
		"go vet ./... && CGO_ENABLED=0 go test« -json» -run 'A|B' ./... 2>&1; (cd a && go test« -json»)",
		"go test -C a« -json» ./...",
		".venv/bin/python -m pytest« --junitxml=" + pytestReport + "»",
		"uv run --no-sync python -m pytest« --junitxml=" + pytestReport + "» -q",
		"node --import tsx --test« --test-reporter=tap» test/",
		"python3 -m unittest discover« -v» -s tests",
		"(cd web && npm test« -- --json») || failed=1; (cd api && pnpm test« --reporter=tap»); (cd both && yarn test)",
		`(cd go && «GOFLAGS="$GOFLAGS -v" »make test)`,
		"go test -json ./...", "pytest --junitxml=a.xml", "node --test --test-reporter=dot", "make test", "cargo test",
		"npm test",
		"pip install pytest", "echo 'a; go test'", "go test ./... | grep ok", "go test >out", "a=$(go test)", "",
	} {
		command := regexp.MustCompile(`«.*?»`).ReplaceAllString(marked, "")
		want := strings.NewReplacer("«", "", "»", "").Replace(marked)
		if got := Verbose(command, files); got != want || Verbose(got, files) != got {
			t.Errorf("%s: got %s", command, got)
		}
	}
}

func TestParseRealOutput(t *testing.T) {
	for _, c := range []struct {
		command string
		files   testenv.Files
		want    map[string]bool
	}{
		{"go test ./...",
			testenv.Files{"go.mod": "module m\n", "broken/a_test.go": "package b\nvar x int = ``", "a_test.go": `package m
import ("fmt"; "os"; "testing")
func TestPass(t *testing.T) { fmt.Println("1..1\nok 1 - printed") }
func TestSkip(t *testing.T) { t.Skip() }
func TestSub(t *testing.T) { t.Run("a", func(*testing.T) {}); t.Run("b", func(t *testing.T) { t.Fail() }) }
func TestDies(t *testing.T) { os.Exit(3) }`},
			outcome("m.TestPass", "!m.TestSkip", "!m.TestSub", "m.TestSub/a", "!m.TestSub/b", "!m.TestDies")},
		{"node --test", testenv.Files{"plain.test.js": "", "a.test.js": `const { describe, it } = require('node:test');
describe('suite', () => {
  it('passes', () => {});
  it('fails', () => { throw new Error('first\n...\nok 9 - quoted') });
  it.skip('skipped', () => {});
});
it('passes', () => {});
it.todo('later');`},
			outcome("!suite", "suite > passes", "!suite > fails", "!suite > skipped", "passes", "!later", "plain.test.js")},
		{"python3 -m unittest", testenv.Files{"test_a.py": "import unittest\nclass A(unittest.TestCase):\n  def " +
			"test_a(self): pass\n  def test_b(self): self.fail()\n" +
			"  def test_c(self):\n    'Has words.'\n    self.skipTest('later')\n  def test_d(self): print('noise')\n"},
			outcome("test_a.A.test_a", "!test_a.A.test_b", "!test_a.A.test_c", "test_a.A.test_d")},
	} {
		program, _, _ := strings.Cut(c.command, " ")
		t.Run(program, func(t *testing.T) {
			if _, err := exec.LookPath(program); err != nil {
				t.Skip("needs " + program + " on PATH")
			}
			cmd := exec.CommandContext(t.Context(), "sh", "-c", Verbose(c.command, treeOf(c.files)))
			cmd.Dir = t.TempDir()
			testenv.Write(t, cmd.Dir, c.files)
			out, err := cmd.CombinedOutput()
			if got := ParseRun(false, string(out), os.DirFS(cmd.Dir), nil).Tests; err == nil || !maps.Equal(got, c.want) {
				t.Errorf("got %v (%v) from\n%s", got, err, out)
			}
		})
	}
}

func TestParseFixtures(t *testing.T) {
	const report = `<?xml version="1.0" encoding="utf-8"?><testsuites><testsuite name="pytest">
<testcase classname="a" name="ok[x&lt;1]" time="0.1" />
<testcase classname="a" name="fails"><failure message="no">a &gt; b</failure></testcase>
<testcase classname="a" name="skips"><skipped type="pytest.skip" /></testcase>
<testcase classname="" name="b"><error /></testcase>
</testsuite></testsuites>`
	all := outcome("a.ok[x<1]", "!a.fails", "!a.skips", "!b")
	for name, c := range map[string]struct {
		output string
		files  testenv.Files
		want   map[string]bool
	}{
		"in the output":  {"1 < 2 &\n" + report + "\ndone", nil, all},
		"from Verbose":   {"", testenv.Files{"api/" + pytestReport: report}, all},
		"from Maven":     {"", testenv.Files{"target/surefire-reports/TEST-a.xml": report}, all},
		"a fixture":      {"", testenv.Files{"testdata/junit.xml": report, "pom.xml": report}, nil},
		"cut short":      {`<testcase name="a"><fail`, nil, outcome("!a")},
		"a failure wins": {"1..2\nnot ok 1 a\nok 2 a\n", nil, outcome("!a")},
		"unnamed TAP": {"ok 1\r\nnot ok 2\r\nok 3 - c # time=1ms\r\n1..3\r\nok  \tm\t0.1s\n", nil,
			outcome("1", "!2", "c")},
		"a plain go test": {"ok  \tm\t0.1s\nFAIL\tm/b\n", nil, nil},
	} {
		if got := ParseRun(false, c.output, treeOf(c.files), nil).Tests; !maps.Equal(got, c.want) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestParseCounts(t *testing.T) {
	const unknown = "unknown"
	for name, c := range map[string]struct{ output, counts, names string }{
		"go, with no tests": {"?   \tm\t[no test files]\nok  \tm/b\t0.1s [no tests to run]\n", "0 0 0", ""},
		"go, plain":         {"?   \tm\t[no test files]\nok  \tm/b\t0.1s\n", unknown, ""},
		"go -v": {"--- PASS: TestA (0.00s)\n--- SKIP: TestB (0.00s)\nPASS\nok  \tm\t0.1s\n", "1 0 1",
			"m.TestA,!m.TestB"},
		"cargo": {"     Running unittests src/lib.rs (target/debug/deps/sum-0a1b)\ntest t::a ... ok\ntest t::b - " +
			"should panic ... FAILED\n" +
			"test t::c ... ignored, slow\ntest result: FAILED. 1 passed; 1 failed; 1 ignored; 0 measured\n   Doc-tests " +
			"sum\ntest src/lib.rs - add (line 3) ... ok\n",
			"2 1 1", "sum src/lib.rs: t::a,!sum src/lib.rs: t::b,!sum src/lib.rs: t::c,sum > src/lib.rs - add"},
		"cargo, with no tests": {"test result: ok. 0 passed; 0 failed; 0 ignored; 0 measured\n", "0 0 0", ""},
		"ctest": {"1/3 Test #1: a ........   Passed    0.00 sec\n2/3 Test #2: b c .....***Exception: SegFault  0.01 sec\n" +
			"3/3 Test #3: d ........***Skipped   0.00 sec\n", "1 1 1", "a,!b c,!d"},
		"ctest, with no tests": {"No tests were found!!!\n", "0 0 0", ""},
		"maven, with no tests": {"[INFO] No tests to run.\n", "0 0 0", ""},
		"jest --json": {"Tests:       1 skipped, 1 passed, 2 total\n" +
			`{"numFailedTests":0,"testResults":[{"name":"a.js","assertionResults":` +
			`[{"fullName":"x","status":"passed"},{"fullName":"y","status":"pending"}]},{"name":"b.js","status":"failed"}]}`,
			"1 1 1", "a.js > x,!a.js > y,!b.js"},
		"jest": {"Test Suites: 1 passed, 1 total\nTests:       1 failed, 2 skipped, 3 passed, 6 total\n",
			"3 1 2", ""},
		"vitest, in colour": {" Test Files  1 passed (1)\r\n\x1b[2m      Tests \x1b[22m 2 passed | 1 skipped (3)\r\n",
			"2 0 1", ""},
		"mocha":             {"  4 passing (9ms)\n  1 pending\n  2 failing\n", "4 2 1", ""},
		"node --test":       {"ℹ tests 3\nℹ pass 2\nℹ fail 0\nℹ skipped 1\n", "2 0 1", ""},
		"TAP, with a suite": {"    ok 1 - a\n    ok 2 - b # SKIP\nok 1 - s\n1..1\n", "1 0 1", "s,s > a,!s > b"},
		"TAP, empty":        {"TAP version 13\n1..0\n", "0 0 0", ""},
		"pytest":            {"=== 1 failed, 2 passed, 3 skipped, 4 warnings in 0.12s ===\n", "2 1 3", ""},
		"pytest, empty":     {"=== no tests ran in 0.01s ===\n", "0 0 0", ""},
		"unittest":          {"Ran 5 tests in 0.1s\n\nFAILED (failures=1, skipped=2)\n", "2 1 2", ""},
		"unittest, empty":   {"Ran 0 tests in 0.000s\n\nOK\n", "0 0 0", ""},
		"a script":          {"all is well\n", unknown, ""},
	} {
		run, counts := ParseRun(true, c.output, treeOf(nil), nil), unknown
		if run.Counted {
			counts = fmt.Sprint(run.Counts.Passed, run.Counts.Failed, run.Counts.Skipped)
		}
		if counts != c.counts ||
			!maps.Equal(run.Tests, outcome(strings.FieldsFunc(c.names, func(r rune) bool { return r == ',' })...)) {
			t.Errorf("%s: got %s, %v", name, counts, run.Tests)
		}
	}
}
