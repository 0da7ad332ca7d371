package coordinate

import (
	"fmt"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Template is a way to divide a common kind of mission. Each assignment can be
// done by reading alone, and none waits for another.
type Template struct {
	Name      string         `json:"name"`
	Objective string         `json:"objective"`
	Workers   []store.Worker `json:"workers"`
}

func (t Template) String() string {
	lines := []string{t.Name + ": " + t.Objective}
	for _, w := range t.Workers {
		lines = append(lines, "- "+w.ID+": "+strings.Join(w.Assignments, "; "))
	}
	return strings.Join(lines, "\n")
}

// Templates returns the built-in templates.
func Templates() []Template {
	worker := func(id, task string) store.Worker { return store.Worker{ID: id, Assignments: []string{task}} }
	return []Template{
		{"software-delivery", "Find out what a change must touch, and what could break.", []store.Worker{
			worker("code", "Trace the code that the change touches, with its callers and the contracts they rely on."),
			worker("tests", "Find the tests that cover this behaviour, and the cases that none covers."),
			worker("risks", "Look for what could break: stored data, compatibility, security "+
				"and documents that would go out of date."),
		}},
		{"research-review", "Establish which claims the sources bear out.", []store.Worker{
			worker("sources", "Collect the primary sources, and report what each one states."),
			worker("methods", "Examine how each result was obtained, and where the method limits the claim."),
			worker("objections", "Look for evidence against the main claims, and for other explanations."),
		}},
		{"benchmark-investigation", "Explain a benchmark's result, and whether it can be trusted.", []store.Worker{
			worker("harness", "Read the harness, and report what it measures and what it leaves out."),
			worker("baselines", "Check that the baselines get the same data and effort, "+
				"and that no answer leaks into the input."),
			worker("causes", "Find the code and the changes that account for the figures."),
		}},
		{"release-validation", "Decide whether this is fit to release.", []store.Worker{
			worker("checks", "Report which tests and checks guard the release, and what they last said."),
			worker("packaging", "Check version numbers, dependencies, licences, migrations and the steps to install."),
			worker("docs", "Compare the documents and release notes with what the code does."),
		}},
	}
}

// FindTemplate returns the template with a name.
func FindTemplate(name string) (Template, error) {
	var names []string
	for _, t := range Templates() {
		if t.Name == fold(name) {
			return t, nil
		}
		names = append(names, t.Name)
	}
	return Template{}, fmt.Errorf("there is no template %s: use one of %s", quoted(name), strings.Join(names, ", "))
}
