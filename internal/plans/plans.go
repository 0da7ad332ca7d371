// Package plans is the !plan marker: several markers, of which each may come after others.
//
// A plan is a session whose state is its text, which never changes. Each step is a
// marker that the table judges as its author's, and that starts a session as it would
// alone. Where a plan stands is read from those sessions, and a step is started and
// recorded in one transaction, so no crash starts one twice.
package plans

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/config"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/jobs"
	"github.com/ratatoskr/ratatoskr/internal/marker"
	"github.com/ratatoskr/ratatoskr/internal/pipeline"
	"github.com/ratatoskr/ratatoskr/internal/plans/outline"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/repos"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// stepMarkers are the markers that a step may use.
var stepMarkers = []string{"sessie", "try", "dispatch", "propose", "build"}

// plan is the state of a plan's session.
type plan struct {
	outline.Outline
	Author   string         `json:"author"`
	Turn     store.TurnKind `json:"turn,omitempty"`     // the kind of turn in which an agent wrote the plan
	Approved bool           `json:"approved,omitempty"` // by the owner's yes to the whole text
	Chat     int64          `json:"chat"`               // as in store.PlanStep
	Web      []int          `json:"web,omitempty"`      // the steps that could reach the web when the plan began
}

// Plans runs the plans of one home.
type Plans struct {
	home      *home.Home
	jobs      *jobs.Runner
	conductor *pipeline.Conductor
	table     *marker.Table
	kind      jobs.Kind[plan]
}

// New defines the session behind !plan. rows must include the markers that a step may use.
func New(h *home.Home, runner *jobs.Runner, conductor *pipeline.Conductor, rows []marker.Row) *Plans {
	// A step that would wait for the owner is never run, so this table has nobody to ask.
	p := &Plans{home: h, jobs: runner, conductor: conductor, table: marker.NewTable(nil, rows...)}
	p.kind = jobs.Define(runner, store.PlanKind, p.look)
	runner.WatchSteps(p.stepChanged)
	return p
}

// Marker returns the row for !plan.
func (p *Plans) Marker() marker.Row {
	return marker.Row{
		Usage: "!plan <title and steps…>",
		Help: "Runs steps, one a line, and passes their results on: `1. !sessie …`, `2. after 1: !dispatch …`; " +
			"also !try, !propose, !build. If one needs a `!yes`, all wait for it.",
		Who:        marker.Hub | marker.Owner,
		OwnersWord: true,
		Allowed:    p.needsNoYes,
		Cut:        outline.Cut,
		Run:        p.start,
	}
}

// needsNoYes reports whether each step would start at once if it were written alone.
func (p *Plans) needsNoYes(c marker.Call) bool {
	o, _ := outline.Parse(c.Args[0]) // start refuses a plan with faults
	return !slices.ContainsFunc(o.Steps, func(step outline.Step) bool {
		cmd := p.table.Parse(step.Marker)
		return cmd != nil && cmd.WaitsForOwner(c.Caller)
	})
}

func (p *Plans) start(tx *store.Tx, c marker.Call) error {
	o, faults := outline.Parse(c.Args[0])
	pl := plan{Outline: o, Author: c.Actor, Turn: c.Turn, Approved: c.Approved}
	for _, step := range o.Steps {
		if step.Marker == "" {
			continue // Parse has reported this step as a fault
		}
		if err := p.rehearse(tx, c.Caller, step); err != nil {
			faults = append(faults, outline.Fault{Step: step.Number, Text: err.Error()})
		} else if p.reachesWeb(c.Config, step) {
			pl.Web = append(pl.Web, step.Number)
		}
	}
	if len(faults) > 0 {
		return refusal(faults)
	}
	var err error
	if pl.Chat, err = tx.LastMessage(); err != nil {
		return err
	}
	title := fmt.Sprintf("plan of %s: %s", prose.Count(len(o.Steps), "step"), prose.Line(o.Title, 80))
	session, err := p.kind.Start(tx, c.Actor, store.Session{Title: title, Origin: c.Origin, Voice: c.Hub()}, pl)
	if err == nil {
		c.Receipt(tx, session)
	}
	return err
}

// rehearse says why a step would be refused if it were written alone.
func (p *Plans) rehearse(tx *store.Tx, c marker.Caller, step outline.Step) error {
	cmd := p.table.Parse(step.Marker)
	if cmd == nil || !slices.Contains(stepMarkers, cmd.Name()) {
		return errors.New("a step is one of !" + strings.Join(stepMarkers, ", !"))
	}
	return cmd.Rehearse(tx, c)
}

func refusal(faults []outline.Fault) error {
	slices.SortStableFunc(faults, func(a, b outline.Fault) int { return cmp.Compare(a.Step, b.Step) })
	const most = 2 * outline.MaxSteps // only lines that are not steps can cause more faults
	lines := make([]string, min(len(faults), most))
	for i := range lines {
		lines[i] = faults[i].String()
	}
	return fmt.Errorf("no step has started, because of %s:\n%s",
		prose.Count(len(faults), "fault"), strings.TrimSpace(prose.Bullets(lines, 400)))
}

// reachesWeb reports whether a step's result may hold text from the web, or from an outside tool.
func (p *Plans) reachesWeb(cfg *config.Config, step outline.Step) bool {
	switch cmd := p.table.Parse(step.Marker); cmd.Name() {
	case "sessie":
		t := cfg.Types[cmd.Args()[0]] // a type that makes plans can consult the librarian
		return slices.Contains(t.Tools, "WebFetch") || slices.Contains(t.Tools, "WebSearch") || t.Pipeline == "plan" ||
			slices.ContainsFunc(t.Tools, config.IsGrant)
	case "try":
		repo, err := repos.Listed(cfg, cmd.Args()[0])
		return err != nil || repo.Network
	}
	return false
}

// isBuild reports whether a step makes a commit that is to merge.
func (p *Plans) isBuild(cfg *config.Config, step outline.Step) bool {
	cmd := p.table.Parse(step.Marker)
	if cmd.Name() == "sessie" {
		t := cfg.Types[cmd.Args()[0]]
		return t.Writes && t.Pipeline == ""
	}
	return cmd.Name() == "dispatch" || cmd.Name() == "build"
}
