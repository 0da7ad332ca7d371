package gate

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Run is one run of the test command.
type Run struct {
	Passed bool            `json:"passed"`
	Tests  map[string]bool `json:"tests,omitempty"` // from ParseTests
}

// Regression judges two runs on the new commit, of which the first failed,
// against one on the base. A test is broken only if it passes in neither.
func Regression(base, first, second Run) Result {
	var broken, flaky, red, added []string
	all := map[string]bool{}
	for _, run := range []Run{base, first, second} {
		maps.Copy(all, run.Tests)
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		passed, existed := base.Tests[name]
		_, ran := first.Tests[name]
		_, ranAgain := second.Tests[name]
		switch {
		case first.Tests[name] && (second.Tests[name] || len(second.Tests) == 0): // a plain run names no test
		case first.Tests[name] || second.Tests[name]:
			flaky = append(flaky, name)
		case passed && !ran && !ranAgain:
			broken = append(broken, name+" (did not run)")
		case passed:
			broken = append(broken, name)
		case existed:
			red = append(red, name)
		default:
			added = append(added, name)
		}
	}
	const fix = "Change the code so that they pass, and leave the existing tests as they are."
	regressed := list("Passed on the base, and in neither run now", broken)
	unstable := list("Flaky, passing in one run of two", flaky)
	fresh := list("New, and failing or skipped", added)
	switch {
	case first.Passed || second.Passed:
		return result(Pass, "The tests passed in a run on this commit.\n", unstable)
	case base.Passed:
		return result(Fail, "The tests pass on the base, and failed twice on this commit.\n", regressed, fresh, unstable, fix)
	case len(broken) > 0:
		return result(Fail, regressed, fresh, unstable, fix)
	case len(base.Tests) == 0 || len(first.Tests)+len(second.Tests) == 0:
		return result(CouldNotRun, "The tests fail on the base too, and their output does not say which, so a regression cannot be told apart. ",
			"Repair the base, or use a test command that reports as go test -json, TAP or JUnit XML.")
	}
	return result(Pass, "The base is red, and every test that passed there still passes.\n",
		list("Already failing or skipped on the base", red), fresh, unstable)
}

// A case's name often comes from data, which a change may rightly alter.
var testCase = pattern(`\.(Test|Fuzz)\w*/| > |\[`)

// Vanished names the tests that passed on the base and that a green run has not
// passed, as when the code under test ends the process.
func Vanished(base, now Run) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(base.Tests)), func(name string) bool {
		return !base.Tests[name] || now.Tests[name] || testCase().MatchString(name)
	})
}

// pytestReport is where Verbose has pytest write, in the folder that it runs in.
const pytestReport = ".ratatoskr-junit.xml"

// A runner is recognised only where a command starts.
const commandStart = `^\s*(?:(?:\w+=\S*|env|exec|time|timeout \S+|(?:uv|poetry|pdm|pipenv|hatch) run(?: --\S+)*)\s+)*(?:\S*/)?`

var reporters = []struct {
	runner      func() *regexp.Regexp
	flag, given string
}{
	{pattern(commandStart + `(go\s+test(?:\s+-C[ =]\S+)?)(?:\s|$)`), "-json", "-json"},
	{pattern(commandStart + `(pytest|python[\d.]*(?:\s+-\w)*\s+-m\s+pytest)(?:\s|$)`), "--junitxml=" + pytestReport, "--junit"},
	{pattern(commandStart + `(node(?:\s+[\w=./@-]+)*?\s+--test)(?:\s|$)`), "--test-reporter=tap", "--test-reporter"},
}

var (
	simpleCommand = pattern(`(?:` + `"(?:[^"\\]|\\.)*"|'[^']*'|\\(?s:.)|[^;&|()\n])+`)
	quoted        = pattern(`"(?:[^"\\]|\\.)*"|'[^']*'|\|\||\d?>&\d|\d?>\s*/dev/null`)
)

// Verbose returns the test command with each go test, pytest and node --test in
// it made to report every test to ParseTests. A command that pipes or stores its
// output may depend on the format, and is returned as it is.
func Verbose(command string) string {
	if strings.ContainsAny(quoted().ReplaceAllString(command, ""), "|>") {
		return command
	}
	var b strings.Builder
	done := 0
	for _, span := range simpleCommand().FindAllStringIndex(command, -1) {
		simple := command[span[0]:span[1]]
		for _, r := range reporters {
			m := r.runner().FindStringSubmatchIndex(simple)
			if m != nil && !strings.Contains(simple, " "+r.given) && !strings.HasSuffix(command[:span[0]], "$(") {
				b.WriteString(command[done:span[0]+m[3]] + " " + r.flag)
				done = span[0] + m[3]
			}
		}
	}
	return b.String() + command[done:]
}
