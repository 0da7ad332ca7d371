package coordinate

import (
	"context"
	"fmt"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Graph is a mission as nodes and edges, each with the log entry that it comes from. It is worked out, never stored.
type Graph struct {
	Mission string `json:"mission_id"`
	Nodes   []node `json:"nodes"`
	Edges   []edge `json:"edges"`
}

type nodeKind string

const (
	missionNode    nodeKind = "mission"
	workerNode     nodeKind = "worker"
	assignmentNode nodeKind = "assignment"
	findingNode    nodeKind = "finding"
	evidenceNode   nodeKind = "evidence"
	conflictNode   nodeKind = "conflict"
	decisionNode   nodeKind = "decision"
	promotionNode  nodeKind = "promotion"
	handoffNode    nodeKind = "handoff"
)

type node struct {
	ID     nodeID   `json:"id"`
	Kind   nodeKind `json:"kind"`
	Label  string   `json:"label"`
	State  string   `json:"state,omitempty"`
	Memory bool     `json:"authoritative"` // true only for a finding that agents are told now
	Logged Logged   `json:"citation"`
}

// nodeID is a kind, a colon and a name.
type nodeID string

func (k nodeKind) id(name string) nodeID { return nodeID(string(k) + ":" + name) }

type edgeKind string

const (
	hasWorker     edgeKind = "MISSION_HAS_WORKER"
	hasAssignment edgeKind = "WORKER_HAS_ASSIGNMENT"
	hasReported   edgeKind = "WORKER_REPORTED_FINDING"
	hasEvidence   edgeKind = "FINDING_HAS_EVIDENCE"
	conflictsWith edgeKind = "FINDING_CONFLICTS_WITH"
	hasReviewed   edgeKind = "COORDINATOR_REVIEWED_FINDING"
	promotedTo    edgeKind = "FINDING_PROMOTED_TO_PARENT"
	hasDecision   edgeKind = "MISSION_HAS_DECISION"
	hasHandoff    edgeKind = "MISSION_HAS_HANDOFF"
	citesFinding  edgeKind = "HANDOFF_CITES_FINDING"
)

type edge struct {
	From   nodeID   `json:"from"`
	Kind   edgeKind `json:"kind"`
	To     nodeID   `json:"to"`
	Logged Logged   `json:"citation"`
}

// Graph returns a mission's graph, and fails if the mission's chain in the log is broken.
func (d Client) Graph(ctx context.Context, mission string) (Graph, error) {
	return read(ctx, d, mission, func(v *view) (Graph, error) {
		entries, err := v.tx.MissionLog(mission)
		if err != nil {
			return Graph{}, fmt.Errorf("the graph cannot be drawn (%w): run `ratatoskr audit`", err)
		}
		b := graphBuilder{view: v, graph: Graph{Mission: mission, Edges: []edge{}}, index: map[nodeID]int{}}
		b.linked = map[[2]nodeID]bool{}
		for _, e := range entries {
			if err := b.addEntry(e); err != nil {
				return Graph{}, err
			}
		}
		for _, c := range v.conflicts {
			if err := b.addConflict(c, "open", Logged{}); err != nil {
				return Graph{}, err
			}
		}
		verdicts, err := verify(entries)
		if err != nil {
			return Graph{}, err
		}
		for _, verdict := range verdicts {
			b.graph.Nodes[b.index[handoffNode.id(verdict.Handoff.String())]].State = string(verdict.Status)
		}
		return b.graph, nil
	})
}

type graphBuilder struct {
	*view
	graph  Graph
	index  map[nodeID]int     // into graph.Nodes
	linked map[[2]nodeID]bool // the findings and conflicts that an edge joins
}

func (b *graphBuilder) add(name string, n node) nodeID {
	n.ID = n.Kind.id(name)
	b.index[n.ID] = len(b.graph.Nodes)
	b.graph.Nodes = append(b.graph.Nodes, n)
	return n.ID
}

func (b *graphBuilder) link(from nodeID, kind edgeKind, to nodeID, at Logged) {
	b.graph.Edges = append(b.graph.Edges, edge{from, kind, to, at})
}

func (b *graphBuilder) addEntry(e store.Entry) error {
	at, mission := logged(e), missionNode.id(b.mission.ID)
	switch e.Kind {
	case kindMission:
		b.add(b.mission.ID, node{Kind: missionNode, Label: b.mission.Objective, Logged: at})
	case kindWorker:
		w, err := dataOf[store.Worker](e)
		b.link(mission, hasWorker, b.add(w.ID, node{Kind: workerNode, Label: w.ID, Logged: at}), at)
		return err
	case kindAssignment:
		w, err := dataOf[store.Worker](e)
		task := node{Kind: assignmentNode, Label: strings.Join(w.Assignments, "; "), Logged: at}
		b.link(workerNode.id(w.ID), hasAssignment, b.add(at.String(), task), at)
		return err
	case kindFinding:
		return b.addFinding(e)
	case kindReview, kindRetraction, kindPromotion:
		return b.addDecision(e)
	case kindConflict:
		c, err := dataOf[Conflict](e)
		if err != nil {
			return err
		}
		return b.addConflict(c, "settled", at) // until it is found among the open ones
	case kindHandoff:
		h, err := dataOf[handedOff](e)
		handoff := b.add(at.String(), node{Kind: handoffNode, Label: h.Summary, Logged: at})
		b.link(mission, hasHandoff, handoff, at)
		for _, id := range h.FindingIDs {
			b.link(handoff, citesFinding, findingNode.id(id), at)
		}
		return err
	}
	return nil
}

func (b *graphBuilder) addFinding(e store.Entry) error {
	rec, err := dataOf[record](e)
	if err != nil {
		return err
	}
	it, err := b.find(rec.ID)
	if err != nil {
		return err
	}
	at, label := logged(e), Finding{record: rec}.says()
	id := b.add(rec.ID, node{
		Kind: findingNode, Label: label, State: string(it.section()), Memory: it.remembered(), Logged: at,
	})
	b.link(workerNode.id(it.Worker), hasReported, id, at)
	for i, evidence := range rec.Evidence {
		n := node{Kind: evidenceNode, Label: evidence.String(), Logged: at}
		b.link(id, hasEvidence, b.add(fmt.Sprint(rec.ID, "/", i+1), n), at)
	}
	return nil
}

func (b *graphBuilder) addDecision(e store.Entry) error {
	d, err := dataOf[Decision](e)
	if err != nil {
		return err
	}
	at, finding := logged(e), findingNode.id(d.FindingID)
	n := node{Kind: decisionNode, Label: "by " + e.Actor, State: string(d.Status), Logged: at}
	if d.Rationale != "" {
		n.Label += ": " + d.Rationale
	}
	switch e.Kind {
	case kindPromotion:
		n.Kind = promotionNode
	case kindRetraction:
		n.State = "retracted"
	}
	id := b.add(at.String(), n)
	b.link(missionNode.id(b.mission.ID), hasDecision, id, at)
	if e.Kind == kindPromotion {
		b.link(finding, promotedTo, id, at)
	} else {
		b.link(id, hasReviewed, finding, at)
	}
	return nil
}

// addConflict joins each finding to one node for the conflict, since an edge for each pair would grow with the
// square. A conflict that no entry records is cited by the report that began its second side.
func (b *graphBuilder) addConflict(c Conflict, state string, recorded Logged) error {
	name := string(c.Kind) + "/" + c.Subject
	if c.Kind == semanticConflict { // a model can give one reason for several pairs
		name = string(c.Kind) + "/" + c.Sides[0].FindingIDs[0] + "/" + c.Sides[1].FindingIDs[0]
	}
	id := conflictNode.id(name)
	for i, side := range c.Sides {
		for j, finding := range side.FindingIDs {
			report, err := b.reportOf(finding)
			if err != nil {
				return err
			}
			if i == 1 && j == 0 && recorded == (Logged{}) {
				recorded = report
			}
			if pair := [2]nodeID{findingNode.id(finding), id}; !b.linked[pair] {
				b.linked[pair] = true
				b.link(pair[0], conflictsWith, id, report)
			}
		}
	}
	if _, known := b.index[id]; !known {
		b.add(name, node{Kind: conflictNode, Label: c.Subject, Logged: recorded})
	}
	b.graph.Nodes[b.index[id]].State = state
	return nil
}

// reportOf cites a finding's report. A finding of another mission gets its node here.
func (b *graphBuilder) reportOf(finding string) (Logged, error) {
	if i, known := b.index[findingNode.id(finding)]; known {
		return b.graph.Nodes[i].Logged, nil
	}
	row, err := findFinding(b.tx, finding)
	if err != nil {
		return Logged{}, err
	}
	f, err := describe(b.tx, &item{Finding: row})
	b.add(finding, node{Kind: findingNode, Label: f.says(), State: "other_mission", Logged: f.Logged})
	return f.Logged, err
}
