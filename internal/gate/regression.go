package gate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// Run is one run of the test command.
type Run struct {
	Passed bool            `json:"passed"`
	Tests  map[string]bool `json:"tests,omitempty"` // whether each passed; a skipped test did not
	Counts Counts          `json:"counts"`
	// Counted says that the output tells how many tests ran.
	Counted bool            `json:"counted,omitempty"`
	Skipped map[string]bool `json:"skipped,omitempty"` // the members of Tests that were skipped

	// BuildErrors counts the complaints of compilers and loaders, and Missing has the
	// functions and attributes that a program did not find as it ran.
	BuildErrors int      `json:"build_errors,omitempty"`
	Missing     []string `json:"missing,omitempty"`
	Cut         bool     `json:"cut,omitempty"` // a limit ended the run
}

func (r Run) failed(test string) bool {
	passed, ran := r.Tests[test]
	return ran && !passed && !r.Skipped[test]
}

// Broken names the tests that pass on the base, and fail or no longer run here. If the runner names no tests, the run
// as a whole stands for them.
func (r Run) Broken(base Run) []string {
	broken := Vanished(base, r)
	for _, name := range slices.Sorted(maps.Keys(base.Tests)) {
		if base.Tests[name] && r.failed(name) {
			broken = append(broken, name)
		}
	}
	worse := base.Passed && !r.Passed || r.Counts.Passed < base.Counts.Passed && r.Counted
	if len(base.Tests) == 0 && worse {
		return []string{"the test command as a whole"}
	}
	return broken
}

// Worse reports whether a test fails here that does not fail on the base, or whether the run has failed in a way that
// no test accounts for.
func (r Run) Worse(base Run) bool {
	if r.Passed {
		return false
	}
	return base.Passed || r.Counts.Passed == 0 || r.Counts.Failed > base.Counts.Failed ||
		slices.ContainsFunc(slices.Collect(maps.Keys(r.Tests)), func(name string) bool {
			return r.failed(name) && !base.failed(name)
		})
}

// Empty reports whether the run is known to have executed no test.
func (r Run) Empty() bool { return r.Counted && r.Counts.Passed+r.Counts.Failed == 0 }

// Counts says how many tests ended in each way.
type Counts struct {
	Passed  int `json:"passed"`
	Failed  int `json:"failed"`
	Skipped int `json:"skipped"`
}

func (c Counts) String() string {
	return fmt.Sprintf("%d passed, %d failed, %d skipped", c.Passed, c.Failed, c.Skipped)
}

func (c *Counts) add(v verdict, n int) {
	switch v {
	case passed:
		c.Passed += n
	case failed:
		c.Failed += n
	case skipped:
		c.Skipped += n
	}
}

// Regression compares two runs on the new commit, of which the first failed, with a run on the base. A test is broken
// if it passed on the base and passes in neither new run, unless it is gone and mayGo allows that.
func Regression(base, first, second Run, mayGo func(test string) bool) Result {
	var broken, flaky, red, added []string
	all, gone := map[string]bool{}, 0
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
		case passed && !ran && !ranAgain && mayGo(name):
			gone++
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
	case (first.Passed || second.Passed) && len(slices.DeleteFunc(Vanished(base, first, second), mayGo)) > 0:
		return result(Fail, regressed, fix)
	case first.Passed || second.Passed:
		return result(Pass, "The tests passed in a run on this commit.\n", unstable)
	case base.Passed:
		return result(Fail, "The tests pass on the base, and failed twice on this commit.\n", regressed, fresh,
			unstable, fix)
	case len(broken) > 0:
		return result(Fail, regressed, fresh, unstable, fix)
	case max(first.Counts.Passed, second.Counts.Passed) < base.Counts.Passed-len(flaky)-gone:
		// The loss is in a runner that names no test.
		return result(Fail, fmt.Sprintf("On the base %s, and on this commit %s.\n", base.Counts, first.Counts), fix)
	case len(base.Tests) == 0 || len(first.Tests)+len(second.Tests) == 0:
		return result(CouldNotRun, "The tests fail on the base too, and their output does not say which, so a "+
			"regression cannot be told apart. ",
			"Repair the base, or use a test command that reports as go test -json, TAP or JUnit XML.")
	}
	if base.Counts.Passed+first.Counts.Passed+second.Counts.Passed == 0 {
		return result(CouldNotRun, "No test passes on the base or on this commit, so a regression cannot be told "+
			"apart. Repair the base.\n",
			list("Failing or skipped on the base", red))
	}
	return result(Pass, "The base is red, and every test that passed there still passes.\n",
		list("Already failing or skipped on the base", red), fresh, unstable)
}

// Tally is a sentence with the counts, after a space, or "" if they are not known.
func (r Run) Tally() string {
	if !r.Counted {
		return ""
	}
	return " Tests: " + r.Counts.String() + "."
}

// Green compares a run of command in which no test failed with a run on the base. A test that passed on the base may
// be gone only if mayGo allows it.
func Green(command string, base, now Run, mayGo func(test string) bool) Result {
	switch {
	case now.Empty() && base.Counts.Passed+base.Counts.Failed == 0 && (base.Counted || !base.Passed):
		return result(Inert, fmt.Sprintf("`%s` executes no test, so nothing was checked.%s", command, now.Tally()))
	case now.Empty():
		return result(Fail, fmt.Sprintf("`%s` executes no test on this commit, unlike on the base.%s", command,
			now.Tally()),
			lost(Vanished(base, now)), "\nChange the code so that the tests run again.")
	}
	gone := Vanished(base, now)
	if len(gone) == 0 && base.Counted && !now.Counted && base.Counts.Passed > 0 && now.Counts.Passed == 0 {
		gone = []string{"all of them, since the runner reported nothing"}
	}
	status := Pass
	if slices.ContainsFunc(gone, func(test string) bool { return !mayGo(test) }) {
		status = Fail
	}
	return result(status, fmt.Sprintf("`%s` passed in a clean checkout.%s", command, now.Tally()), lost(gone))
}

// Flaky judges runs of command of which the first failed and the second passed.
func Flaky(command string, base Run, runs []Run, mayGo func(test string) bool) Result {
	gone, status := Vanished(base, runs...), Pass
	if slices.ContainsFunc(gone, func(test string) bool { return !mayGo(test) }) {
		status = Fail
	}
	return result(status, fmt.Sprintf("Flaky: `%s` failed, and then passed.%s", command, runs[1].Tally()), lost(gone))
}

func lost(tests []string) string {
	if len(tests) == 0 {
		return ""
	}
	return " These passed on the base, and no longer run: " + prose.Line(strings.Join(tests, ", "), 2000)
}

// A case's name often comes from data, which a change may rightly alter.
var testCase = pattern(`\.(Test|Fuzz)\w*/| > |\[`)

// Vanished names the tests that passed on the base and that none of the runs has run, as when
// the code under test ends the process.
func Vanished(base Run, runs ...Run) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(base.Tests)), func(name string) bool {
		return !base.Tests[name] || testCase().MatchString(name) ||
			slices.ContainsFunc(runs, func(r Run) bool { return r.Tests[name] || r.failed(name) })
	})
}
