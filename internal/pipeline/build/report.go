package build

import (
	"fmt"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// Evidence lists each gate's result on the commit, in about n bytes each.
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
