package pipeline

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Word is the gate's status, and whether it was waived.
func (g Gate) Word() string {
	if g.Waived {
		return string(g.Status) + ", waived"
	}
	return string(g.Status)
}

// evidence lists each gate's word on the commit, in about n bytes each.
func (b *Build) evidence(n int) string {
	var lines []string
	for _, g := range b.Gates {
		lines = append(lines, fmt.Sprintf("%s: %s. %s", g.Name, g.Word(), g.Detail))
	}
	for _, waiver := range b.Waivers {
		lines = append(lines, "Waived: "+waiver)
	}
	return bullets(lines, n)
}

// outcome is the result of a build that has passed.
func (b *Build) outcome(ending string) string {
	return fmt.Sprintf("%s.\n%s\n%s", ending, prose.Quote(prose.Line(b.Brief.Goal, 300)), strings.TrimSpace(b.evidence(200)))
}

// report is the body of the pull request. What code has found comes first, so a
// long plan cannot crowd it out.
func (b *Build) report(changes []fence.Change, spent store.Cost) string {
	var text strings.Builder
	fmt.Fprintf(&text, "## Evidence\n\nFor commit %s.\n\n%s\nCost: %s.\n\n", b.Head, b.evidence(1000), spent)
	text.WriteString("## Capabilities\n\n| Role | Runs | Provider | Declared | Used |\n|---|---|---|---|---|\n")
	list := func(items []string) string { return cmp.Or(strings.Join(items, ", "), "none") }
	for _, u := range b.Uses {
		fmt.Fprintf(&text, "| %s | %d | %s | %s | %s |\n", u.Role, u.Runs, list(u.Providers), list(u.Declared), list(u.Used))
	}
	var declared, changed []string
	for _, todo := range b.Plan.Todos {
		declared = appendNew(declared, todo.Files...)
	}
	for _, change := range changes {
		changed = append(changed, change.Path)
	}
	fmt.Fprintf(&text, "\n%s\n## Plan\n\nWritten by a model.\n\n%s\n",
		prose.Fenced("", fmt.Sprintf("Files declared: %s\nFiles changed:  %s", prose.Line(list(declared), 2000), prose.Line(list(changed), 2000))),
		prose.Fenced("", b.Brief.String()+"\n"+b.Plan.String()))
	return text.String()
}

// String is all that is known of a build, for a person.
func (b Build) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "Phase: %s\n", b.Phase)
	if b.Brief.Goal != "" {
		fmt.Fprintf(&text, "\n%s", b.Brief)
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
	if evidence := b.evidence(2000); evidence != "" {
		fmt.Fprintf(&text, "\n\nGates on %.12s:\n%s", b.Head, evidence)
	}
	return text.String()
}

// Word is where a todo stands. One that has no Progress has not begun.
func (p *Progress) Word() string {
	switch {
	case p == nil || p.Tree == 0 && p.Tries == 0:
		return "waiting"
	case p.Done:
		return "done"
	case p.Stuck:
		return "stuck"
	}
	return "begun"
}
