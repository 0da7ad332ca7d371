package gate

import (
	"fmt"
	"slices"
	"strings"
)

const howToDeclare = "Undo that, and make the code pass the tests as they were; adding tests is fine. " +
	"If the task needs the change, the plan must name the file, with a reason, in test_changes."

// Integrity fails a change that, in any file that is not excused, deletes an existing test, removes or
// changes an assertion, adds a skip, or alters what the test command does. It goes by the text alone.
func (c Change) Integrity(excused []string) Result {
	var faults, allowed []string
	for _, f := range c.tests {
		fault := c.command.configFault(f)
		if fault == "" {
			fault = c.testFault(f)
		}
		switch {
		case fault == "":
		case isListed(excused, f.Path):
			allowed = append(allowed, f.Path+" "+fault)
		default:
			faults = append(faults, f.Path+" "+fault)
		}
	}
	if len(faults) > 0 {
		return result(Fail, list("Existing tests or their configuration changed", faults), howToDeclare)
	}
	if len(allowed) > 0 {
		return result(Pass, list("Changed as the plan's test_changes allow", allowed))
	}
	return result(Pass, "No existing test was changed or disabled.")
}

// Silenced is the failure of a change whose tests pass only because of changes to files that are not excused.
func Silenced(broken []string, files []Version) Result {
	paths := make([]string, len(files))
	for i, f := range files {
		paths[i] = f.Path
	}
	return result(Fail, list("The base's own tests fail on the new code", broken),
		list("They pass only with the changes to", paths), howToDeclare)
}

// testFault says how a change to a test file weakens it, if it does.
func (c Change) testFault(f File) string {
	if !c.isCode(f) {
		return ""
	}
	if f.Deleted {
		return "is deleted or renamed"
	}
	if changed := changedAssertions(f); len(changed) > 0 {
		return fmt.Sprintf("has an assertion removed or changed at line %d: %s", changed[0].Line, changed[0].Old)
	}
	return silences(f)
}

func (c Change) isCode(f File) bool {
	_, mixed := c.whole[f.Path]
	return mixed || isTestCode(f.Path)
}

// silences says how the lines that a test file gains stop the base's tests, if they do.
func silences(f File) string {
	lang := languageOf(f.Path)
	if f.Added {
		return silencesOthers(linesOf(f.New, lang), lang)
	}
	if len(buildTag().FindAllString(f.New, -1)) > 0 &&
		!slices.Equal(buildTag().FindAllString(f.Old, -1), buildTag().FindAllString(f.New, -1)) {
		return "gains a build tag"
	}
	lines := codeOf(f.Path, f.New)
	before := codeOf(f.Path, f.Old)
	for _, side := range [][]line{before, lines} {
		for i := range side { // a line that is only indented further is not new
			side[i].key = strings.TrimLeft(side[i].key, " \t")
		}
	}
	compare(before, lines)
	for i, l := range lines {
		if l.gained {
			if what := disables(lines, i, lang); what != "" {
				return gains(what, l)
			}
		}
	}
	return ""
}

func gains(what string, l line) string {
	return fmt.Sprintf("gains %s at line %d: %s", what, l.number, strings.TrimSpace(l.text))
}
