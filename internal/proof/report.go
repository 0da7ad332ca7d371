package proof

import (
	"fmt"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/gate"
	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// Verdict is what a proof comes to.
type Verdict string

// The verdicts.
const (
	Proven        Verdict = "proven"
	Unproven      Verdict = "unproven"       // nothing failed before, a hunk is untested, or time ran out
	GuardsChanged Verdict = "guards-changed" // the base's tests fail on the new code, or a guard was switched off
	Failed        Verdict = "failed"         // the commit's own tests fail
)

// Before is how the commit's tests did on the base.
type Before string

const (
	failedBefore  Before = "failed"
	passedBefore  Before = "passed"
	unbuiltBefore Before = "did-not-build"
)

var befores = map[gate.Outcome]Before{
	gate.Caught: failedBefore, gate.Unnoticed: passedBefore, gate.Unbuilt: unbuiltBefore,
}

// Report is a verdict with its evidence. Builds store it, and `check --json` prints it.
type Report struct {
	Verdict Verdict `json:"verdict"`
	Base    string  `json:"base"`
	Commit  string  `json:"commit"`

	Tests   gate.Counts `json:"tests"`              // the commit's own tests
	NoTests bool        `json:"no_tests,omitempty"` // there is no test command, or it runs none
	Failure string      `json:"failure,omitempty"`  // the tests' output, if they fail
	Error   string      `json:"error,omitempty"`    // why a build's proof could not be made

	Prose        bool     `json:"prose,omitempty"` // only prose has changed
	FailedCheck  string   `json:"failed_check,omitempty"`
	NewTests     bool     `json:"new_tests"` // the commit changes a test or a fixture
	Before       Before   `json:"before,omitempty"`
	FailedBefore []string `json:"failed_before,omitempty"`

	OldTestsRan bool     `json:"old_tests_ran"`
	Broken      []string `json:"broken,omitempty"` // the base's tests that fail on the new code
	Gone        []string `json:"gone,omitempty"`   // the base's other tests that the commit does not run

	Hunks    int        `json:"hunks"`
	Caught   int        `json:"hunks_caught"`
	Untested []Untested `json:"untested,omitempty"`
	Tries    Tries      `json:"tries"`

	Guards     []gate.Place     `json:"guards,omitempty"`
	Assertions []gate.Assertion `json:"assertions,omitempty"`

	OutOfTime bool    `json:"out_of_time,omitempty"`
	Runs      int     `json:"runs"` // test runs, besides the runs on the commit and the base
	Seconds   float64 `json:"seconds"`
}

// Untested is a hunk with no try that was caught.
type Untested struct {
	gate.Place
	Tried bool `json:"tried"` // false for a file that no test reads, and for code with nothing to break
}

// Tries counts the tries on hunks by their outcome.
type Tries struct {
	Caught    int `json:"caught"`
	Unnoticed int `json:"unnoticed"`
	Unbuilt   int `json:"did_not_build"`
}

func (t *Tries) count(outcome gate.Outcome) {
	switch outcome {
	case gate.Caught:
		t.Caught++
	case gate.Unnoticed:
		t.Unnoticed++
	case gate.Unbuilt:
		t.Unbuilt++
	}
}

func (r Report) verdict() Verdict {
	didSomething := r.FailedCheck != "" || r.Before == failedBefore || r.Before == unbuiltBefore && r.Caught > 0
	switch {
	case r.Failure != "":
		return Failed
	case len(r.Broken)+len(r.Gone)+len(r.Guards)+len(r.Assertions) > 0:
		return GuardsChanged
	case !didSomething || r.OutOfTime || r.Caught < r.Hunks:
		return Unproven
	}
	return Proven
}

// Numbers says in a few sentences how the verdict came about.
func (r Report) Numbers() string {
	switch {
	case r.Error != "":
		return "The proof could not be run: " + prose.Sentence(prose.Line(r.Error, 300))
	case r.Failure != "":
		return "The commit's own tests fail."
	case r.Prose && r.FailedCheck != "":
		return "Only prose has changed, and a check of the plan fails before it and passes now."
	case r.Prose:
		return "Only prose has changed, and nothing failed before it."
	case r.NoTests:
		return "There is no test command, or it runs no test, so nothing was tried."
	}
	return strings.Join(strings.Fields(r.beforeSentence()+" "+r.oldTestsSentence()+" "+r.hunksSentence()), " ")
}

func (r Report) beforeSentence() string {
	switch {
	case r.Before == "":
		return ""
	case r.Before == failedBefore && len(r.FailedBefore) > 0:
		return prose.Count(len(r.FailedBefore), "test") + " failed before."
	case r.Before == failedBefore:
		return "The tests failed before."
	case r.Before == unbuiltBefore:
		return "The tests do not build without the change."
	case r.NewTests:
		return "Nothing failed before: the new tests pass without the change."
	}
	return "Nothing failed before: it brings no test."
}

func (r Report) oldTestsSentence() string {
	switch {
	case !r.OldTestsRan:
		return ""
	case len(r.Broken) > 0:
		return "The base's tests fail on the new code."
	}
	return "The base's tests pass on the new code."
}

func (r Report) hunksSentence() string {
	t := r.Tries
	text := fmt.Sprintf("Hunks tested: %d of %d (tries: %d caught, %d unnoticed, %d did not build).",
		r.Caught, r.Hunks, t.Caught, t.Unnoticed, t.Unbuilt)
	if r.Hunks == 0 {
		text = "It has no hunk of source."
	}
	if r.OutOfTime {
		text += fmt.Sprintf(" Time ran out with %s to go; `limits.proof_seconds` sets it.",
			prose.Count(r.Hunks-r.Caught-len(r.Untested), "hunk"))
	}
	return text
}

// Places lists where a person should look, with at most n items of each kind. The items quote the commit.
func (r Report) Places(n int) string {
	var text strings.Builder
	list := func(heading string, items []string) {
		if len(items) > n {
			items = append(items[:n:n], fmt.Sprintf("and %d more", len(items)-n))
		}
		if len(items) > 0 {
			text.WriteString(heading + ":\n- " + strings.Join(items, "\n- ") + "\n")
		}
	}
	list("Assertions that changed", each(r.Assertions, func(a gate.Assertion) string {
		now := "removed"
		if a.New != "" {
			now = code(a.New)
		}
		return fmt.Sprintf("%s\n  was: %s\n  now: %s", code(gate.Place{Path: a.Path, Line: a.Line}.Where()), code(a.Old), now)
	}))
	list("Tests of the base that fail on the new code", each(r.Broken, code))
	list("Tests of the base that no longer run", each(r.Gone, code))
	list("Guards", each(r.Guards, func(p gate.Place) string { return code(p.Where()) + " " + prose.Line(p.What, 300) }))
	list("Untested hunks", each(r.Untested, func(u Untested) string {
		return strings.TrimSpace(code(u.Where()) + " " + code(u.What))
	}))
	return text.String()
}

func each[T any](items []T, format func(T) string) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = format(item)
	}
	return texts
}

// code keeps a line of someone else's text from being read as Markdown.
func code(text string) string {
	text = prose.Line(text, 200)
	if text == "" {
		return ""
	}
	if !strings.Contains(text, "`") {
		return "`" + text + "`"
	}
	fence := "``"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence + " " + text + " " + fence
}

func (r Report) String() string {
	return strings.TrimSpace(fmt.Sprintf("%s. %s\n\n%s%s", r.Verdict, r.Numbers(), r.Places(50), r.Failure))
}
