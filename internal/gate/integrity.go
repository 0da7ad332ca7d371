package gate

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// TestIntegrity fails a change that deletes, edits or disables existing tests,
// or alters what testCommand does, in any file that is not excused. A test file
// may gain lines.
func TestIntegrity(files []File, excused []string, testCommand string) Result {
	command := parseCommand(testCommand)
	var faults, allowed []string
	for _, f := range files {
		fault := command.configFault(f)
		if fault == "" && isTest(f.Path) {
			fault = testFault(f)
		}
		switch {
		case fault == "":
		case slices.ContainsFunc(excused, func(name string) bool { return path.Clean(name) == f.Path }):
			allowed = append(allowed, f.Path+" "+fault)
		default:
			faults = append(faults, f.Path+" "+fault)
		}
	}
	if len(faults) > 0 {
		return result(Fail, list("Existing tests or their configuration changed", faults),
			"Undo that, and make the code pass the tests as they were; adding tests is fine. "+
				"If the task needs the change, the plan must name the file, with a reason, in test_changes.")
	}
	if len(allowed) > 0 {
		return result(Pass, list("Changed as the plan's test_changes allow", allowed))
	}
	return result(Pass, "No existing test was changed or disabled.")
}

var scriptTypes = set(".rb .sh .bash .bats")

// testFault says how a change to a test file weakens it, if it does.
func testFault(f File) string {
	if f.Deleted {
		return "is deleted or renamed"
	}
	lang := languageOf(f.Path)
	lines := linesOf(f.New, lang)
	if f.Added {
		return silencesOthers(lines, lang)
	}
	// Only lines were gained exactly when the old lines are a subsequence of the new.
	old := linesOf(f.Old, lang)
	for i := range lines {
		if len(old) > 0 && old[0].key == lines[i].key {
			old = old[1:]
		} else {
			lines[i].gained = true
		}
	}
	if len(old) > 0 {
		how := "removed or changed"
		if slices.ContainsFunc(lines, func(l line) bool { return l.text == old[0].text && l.key != old[0].key }) {
			how = "turned into a comment or a string"
		}
		return fmt.Sprintf("has its line %d %s: %s", old[0].number, how, strings.TrimSpace(old[0].text))
	}
	if lang == data && !scriptTypes[path.Ext(f.Path)] { // a fixture can say anything
		return ""
	}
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
