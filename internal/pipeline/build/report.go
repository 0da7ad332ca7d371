package build

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Evidence lists each gate's word on the commit, in about n bytes each.
func (b Build) Evidence(n int) string {
	var lines []string
	for _, g := range b.Gates {
		lines = append(lines, fmt.Sprintf("%s: %s. %s", g.Name, g.Word(), g.Detail))
	}
	for _, waiver := range b.Waivers {
		lines = append(lines, "Waived: "+waiver)
	}
	return prose.Bullets(lines, n)
}

// defaults tells of each question that nobody answered.
func (b Build) defaults() string {
	var text strings.Builder
	for _, q := range b.Questions {
		if q.ByDefault {
			fmt.Fprintf(&text, "A question got no answer, so its default was taken:\n%s\n",
				prose.Quote(prose.Line(q.Question, 300)+"\nDefault: "+prose.Line(q.Answer, 300)))
		}
	}
	return text.String()
}

// Summary is what the owner is shown with a request to merge.
func (b Build) Summary() string {
	text := b.defaults()
	if b.Loops.Stalled == b.Head && len(b.Notes) > 0 {
		text += "It went back to work, and nothing was changed. From " + prose.Line(b.Notes[len(b.Notes)-1], 1000) + "\n"
	}
	text += b.Evidence(200)
	if b.Change != "" {
		text += "Not shown below: code has ticked and archived openspec/changes/" + b.Change + ".\n"
	}
	return text
}

// PullRequest is the body of the pull request. What code has found comes first, so a
// long plan cannot crowd it out.
func (b Build) PullRequest(changed []string, spent store.Cost) string {
	var text strings.Builder
	fmt.Fprintf(&text, "## Evidence\n\nFor commit %s.\n\n%s\nCost: %s.\n\n", b.Head, b.Evidence(1000), spent)
	if defaults := b.defaults(); defaults != "" {
		text.WriteString(defaults + "\n")
	}
	text.WriteString("## Capabilities\n\n| Role | Runs | Provider | Declared | Used |\n|---|---|---|---|---|\n")
	list := func(items []string) string { return cmp.Or(strings.Join(items, ", "), "none") }
	for _, u := range b.Uses {
		fmt.Fprintf(&text, "| %s | %d | %s | %s | %s |\n", u.Role, u.Runs, list(u.Providers), list(u.Declared), list(u.Used))
	}
	var declared []string
	for _, todo := range b.Plan.Todos {
		declared = appendNew(declared, todo.Files...)
	}
	files := fmt.Sprintf("Files declared: %s\nFiles changed:  %s", prose.Line(list(declared), 2000), prose.Line(list(changed), 2000))
	fmt.Fprintf(&text, "\n%s\n## Plan\n\nWritten by a model.\n\n%s\n",
		prose.Fenced("", files), prose.Fenced("", b.Brief.String()+"\n"+b.Plan.String()))
	return text.String()
}

// Answers lists the questions that are closed, each with its answer.
func (b Build) Answers() string {
	var text strings.Builder
	for _, q := range b.Questions {
		if q.Answer == "" {
			continue
		}
		fmt.Fprintf(&text, "Question: %s\n%s", q.Question, prose.Bullets(q.Options, 500))
		if q.ByDefault {
			fmt.Fprintf(&text, "No answer came, so the default holds: %s\n\n", q.Answer)
		} else {
			fmt.Fprintf(&text, "Answer: %s\n\n", q.Answer)
		}
	}
	return text.String()
}

// String is all that is known of a build, for a person.
func (b Build) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "Phase: %s\n", b.Phase)
	if b.Road != "" {
		fmt.Fprintf(&text, "Road: %s\n", b.Road)
	}
	if b.Brief.Goal != "" {
		fmt.Fprintf(&text, "\n%s", b.Brief)
	}
	if answers := b.Answers(); answers != "" {
		fmt.Fprintf(&text, "\n%s\n", strings.TrimSpace(answers))
	}
	if b.Plan != nil {
		fmt.Fprintf(&text, "\n%s\n", strings.TrimSpace(b.Plan.String()))
		for i, wave := range b.Plan.Waves() {
			for j, id := range wave {
				wave[j] = id + " (" + b.Todos[id].Word() + ")"
			}
			fmt.Fprintf(&text, "\nWave %d: %s", i+1, strings.Join(wave, ", "))
		}
	}
	if evidence := b.Evidence(2000); evidence != "" {
		fmt.Fprintf(&text, "\n\nGates on %.12s:\n%s", b.Head, evidence)
	}
	return text.String()
}
