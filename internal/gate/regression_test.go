package gate

import (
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

func TestRegression(t *testing.T) {
	red := func(names string) Run { return Run{Tests: outcome(strings.Fields(names)...)} }
	for name, c := range map[string]struct {
		base, first, second Run
		status              Status
		detail              string
	}{
		"green base":       {Run{Passed: true}, red(""), red(""), Fail, "failed twice"},
		"green, named":     {Run{true, outcome("a")}, red("!a"), red("!a"), Fail, "- a\n"},
		"newly broken":     {red("a !b"), red("!a !b"), red("!a !b"), Fail, "neither run now:\n- a\n"},
		"vanished":         {red("a !b"), red(""), red(""), Fail, "a (did not run)"},
		"already red":      {red("a !b"), red("a !b"), red("a !b"), Pass, "on the base:\n- b"},
		"flaky":            {red("a !b"), red("!a !b"), red("a !b"), Pass, "one run of two:\n- a"},
		"new and failing":  {red("!b"), red("!b !c"), red("!b !c"), Pass, "New, and failing or skipped:\n- c"},
		"second run green": {Run{Passed: true}, red("!a"), Run{true, outcome("a")}, Pass, "Flaky"},
		"base unparsed":    {red(""), red("a !b"), red("a !b"), CouldNotRun, "base"},
		"now unparsed":     {red("!a"), red(""), red(""), CouldNotRun, "base"},
	} {
		expect(t, name, Regression(c.base, c.first, c.second), c.status, c.detail)
	}
}

func TestARunThatNamesNoTestMakesNoneFlaky(t *testing.T) {
	got := Regression(Run{true, outcome("a", "b")}, Run{Tests: outcome("a", "!b")}, Run{})
	if expect(t, "plain second run", got, Fail, "neither run now:\n- b\n"); strings.Contains(got.Detail, "Flaky") {
		t.Error(got.Detail)
	}
}

func TestVerbose(t *testing.T) {
	// What Verbose adds is in «».
	for _, marked := range []string{
		"go test« -json» ./...",
		"go vet ./... && CGO_ENABLED=0 go test« -json» -run 'A|B' ./... 2>&1; (cd a && go test« -json»)",
		"go test -C a« -json» ./...",
		".venv/bin/python -m pytest« --junitxml=" + pytestReport + "»",
		"uv run --no-sync python -m pytest« --junitxml=" + pytestReport + "» -q",
		"node --import tsx --test« --test-reporter=tap» test/",
		"go test -json ./...", "pytest --junitxml=a.xml", "node --test --test-reporter=dot", "make test", "cargo test", "npm test",
		"pip install pytest", "echo 'a; go test'", "go test ./... | grep ok", "go test >out", "a=$(go test)", "",
	} {
		command := regexp.MustCompile(`«.*?»`).ReplaceAllString(marked, "")
		want := strings.NewReplacer("«", "", "»", "").Replace(marked)
		if got := Verbose(command); got != want || Verbose(got) != got {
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
		{"go test ./...", testenv.Files{"go.mod": "module m\n", "broken/a_test.go": "package b\nvar x int = ``", "a_test.go": `package m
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
		{"python3 -m unittest -v", testenv.Files{"test_a.py": "import unittest\nclass A(unittest.TestCase):\n  def test_a(self): pass\n  def test_b(self): self.fail()\n"}, nil},
	} {
		program, _, _ := strings.Cut(c.command, " ")
		t.Run(program, func(t *testing.T) {
			if _, err := exec.LookPath(program); err != nil {
				t.Skip("needs " + program + " on PATH")
			}
			cmd := exec.CommandContext(t.Context(), "sh", "-c", Verbose(c.command))
			cmd.Dir = t.TempDir()
			testenv.Write(t, cmd.Dir, c.files)
			out, err := cmd.CombinedOutput()
			if got := ParseTests(string(out), os.DirFS(cmd.Dir)); err == nil || !maps.Equal(got, c.want) || (got == nil) != (c.want == nil) {
				t.Errorf("got %v (%v) from\n%s", got, err, out)
			}
		})
	}
}

func TestParseFixtures(t *testing.T) {
	const report = `<?xml version="1.0" encoding="utf-8"?><testsuites><testsuite name="pytest">
<testcase classname="a" name="ok[x&lt;1]" time="0.1" /><testcase classname="a" name="fails"><failure message="no">a &gt; b</failure></testcase>
<testcase classname="a" name="skips"><skipped type="pytest.skip" /></testcase><testcase classname="" name="b"><error /></testcase>
</testsuite></testsuites>`
	all := outcome("a.ok[x<1]", "!a.fails", "!a.skips", "!b")
	for name, c := range map[string]struct {
		output string
		files  testenv.Files
		want   map[string]bool
	}{
		"in the output":   {"1 < 2 &\n" + report + "\ndone", nil, all},
		"from Verbose":    {"", testenv.Files{"api/" + pytestReport: report}, all},
		"from Maven":      {"", testenv.Files{"target/surefire-reports/TEST-a.xml": report}, all},
		"a fixture":       {"", testenv.Files{"testdata/junit.xml": report, "pom.xml": report}, nil},
		"cut short":       {`<testcase name="a"><fail`, nil, outcome("!a")},
		"a failure wins":  {"1..2\nnot ok 1 a\nok 2 a\n", nil, outcome("!a")},
		"unnamed TAP":     {"ok 1\r\nnot ok 2\r\nok 3 - c # time=1ms\r\n1..3\r\nok  \tm\t0.1s\n", nil, outcome("1", "!2", "c")},
		"a plain go test": {"ok  \tm\t0.1s\nFAIL\tm/b\n", nil, nil},
	} {
		if got := ParseTests(c.output, treeOf(c.files)); !maps.Equal(got, c.want) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
