package coordinate

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/store"
)

// graph checks that each edge joins two nodes and that each citation is in the log, and lists the graph as text.
func (s shop) graph() string {
	g, err := s.missionClient().Graph(s.Context(), "s1")
	must(s, err)
	inLog := func(cited Logged) {
		e := get(s, func(tx *store.Tx) (store.Entry, error) { return tx.EntryAt(cited.Stream, cited.Seq) })
		equal(s, "citation", cited, logged(e))
	}
	var text strings.Builder
	kinds := map[nodeID]nodeKind{}
	for _, n := range g.Nodes {
		inLog(n.Logged)
		equal(s, "an earlier node with the id "+string(n.ID), kinds[n.ID], "")
		kinds[n.ID] = n.Kind
		fmt.Fprintln(&text, n.ID, n.State, n.Memory)
	}
	for _, e := range g.Edges {
		inLog(e.Logged)
		equal(s, "both ends of "+string(e.Kind), kinds[e.From] != "" && kinds[e.To] != "", true)
		fmt.Fprintln(&text, kinds[e.From], e.Kind, kinds[e.To])
	}
	return text.String()
}

func TestTheGraphCitesTheLogAndMarksOnlyMemory(t *testing.T) {
	s, h, open := handedOver(t)
	promoted := h.Findings[0].ID
	rival := s.report(s.session("s2", false), claim("cart.limit", "nine", "pay.go"))
	says(t, s.graph(),
		"mission MISSION_HAS_WORKER worker", "worker WORKER_HAS_ASSIGNMENT assignment",
		"worker WORKER_REPORTED_FINDING finding", "finding FINDING_HAS_EVIDENCE evidence",
		"finding FINDING_CONFLICTS_WITH conflict", "decision COORDINATOR_REVIEWED_FINDING finding",
		"finding FINDING_PROMOTED_TO_PARENT promotion", "mission MISSION_HAS_DECISION decision",
		"mission MISSION_HAS_HANDOFF handoff", "handoff HANDOFF_CITES_FINDING finding",
		promoted+" accepted true", open+" conflicted false", rival+" other_mission false", "cart.limit open")

	_, err := s.missionClient().Detect(t.Context(), "s1")
	must(t, err)
	equal(t, "edges to the conflict", strings.Count(s.graph(), string(conflictsWith)), 3)
	s.files["pay.go"], s.files["cart.go"] = "changed", "changed"
	says(t, s.graph(), promoted+" stale false", "cart.limit settled")
}

func TestWhatAWorkerWritesStaysInsideItsMermaidLabel(t *testing.T) {
	s := newShop(t)
	const hostile = "\"]\nclick n0 x <b>`a`</b> %%{init}%% #quot; direction TB www.a.b"
	s.report(s.session("s1", false), Report{Claim: Claim{Summary: hostile}})
	g, err := s.missionClient().Graph(t.Context(), "s1")
	must(t, err)
	const label = `"([\pL\pN ,./?'-]|#\d+;|<br/>|_)*"`
	statement := regexp.MustCompile(`^  n\d+(\[` + label + `\]| -->\|` + label + `\| n\d+)$`)
	lines := strings.Split(strings.TrimSpace(g.String()), "\n")[2:]
	equal(t, "lines", len(lines), len(g.Nodes)+len(g.Edges))
	for _, line := range lines {
		equal(t, line, statement.MatchString(line), true)
	}
	says(t, g.String(), "#34;#93; click", "direction#32;TB", "www#46;a")
}
