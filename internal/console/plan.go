package console

import (
	"fmt"
	"slices"

	"github.com/ratatoskr/ratatoskr/internal/plans"
)

// The graph's geometry, in pixels. The stylesheet gives each step the same height.
const stepHeight, graphWidth = 68, 48

// graph is a plan: its steps in a column, and an arc to each step from the steps that it comes after.
type graph struct {
	Steps  []graphStep
	Arcs   []string // as SVG paths
	Height int
	Ready  []readyStep
}

type graphStep struct {
	plans.Step
	Y int
}

// readyStep is a step whose request can be approved together with the others.
type readyStep struct {
	Number int
	*card
}

func drawPlan(steps []plans.Step, cards []*card) *graph {
	g := &graph{Height: len(steps) * stepHeight}
	middle := func(i int) int { return i*stepHeight + stepHeight/2 }
	for i, step := range steps {
		g.Steps = append(g.Steps, graphStep{step, middle(i)})
		for _, number := range step.After {
			from := slices.IndexFunc(steps, func(s plans.Step) bool { return s.Number == number })
			const x = graphWidth - 8
			bend := x - min(12*(i-from-1), graphWidth)
			g.Arcs = append(g.Arcs, fmt.Sprintf("M%d %d C%d %[2]d %[3]d %[4]d %[1]d %[4]d", x, middle(from), bend, middle(i)))
		}
		j := slices.IndexFunc(cards, func(k *card) bool { return k.Code == step.Ready.Code })
		if j >= 0 && cards[j].Approvable() {
			g.Ready = append(g.Ready, readyStep{step.Number, cards[j]})
		}
	}
	return g
}
