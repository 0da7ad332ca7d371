package coordinate

import (
	"context"
	"fmt"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Handoff is what whoever takes over a mission needs: its memory, and how much
// is open. It holds no word of a finding that is not promoted.
type Handoff struct {
	store.Mission
	Summary string `json:"summary,omitempty"`
	Recalled
	Open      int    `json:"open_findings"`
	Conflicts int    `json:"open_conflicts"`
	Proof     *Proof `json:"proof_packet,omitempty"` // nil in a file of an earlier version
	Logged    Logged `json:"citation"`
}

func (h Handoff) String() string {
	parts := []string{fmt.Sprintf("Handoff of %s (log %s): %s", h.ID, h.Logged, line(h.Objective))}
	if h.Summary != "" {
		parts = append(parts, prose.Quote(h.Summary))
	}
	parts = append(parts, Checkout{Mission: h.ID, Recalled: h.Recalled}.String(),
		fmt.Sprintf("Still open: %s and %s.", prose.Count(h.Open, "finding"), prose.Count(h.Conflicts, "conflict")),
		fmt.Sprintf("Its proof packet is in that entry, whose hash is %s.", h.Logged.Hash),
		"`ratatoskr coordinate verify-handoff` checks it against the log.")
	return strings.Join(parts, "\n")
}

// handedOff is the data of a handoff's entry.
type handedOff struct {
	FindingIDs      []string `json:"finding_ids"`
	Summary         string   `json:"summary"`
	Unchecked       int      `json:"unchecked"`
	UncheckedReason string   `json:"unchecked_reason"`

	// An entry of an earlier version can lack any of these.
	Proof     *Proof           `json:"proof_packet,omitempty"`
	Open      *int             `json:"open_findings,omitempty"`
	Conflicts *int             `json:"open_conflicts,omitempty"`
	Marks     map[string]marks `json:"marks,omitzero"` // by id, for the findings that have any
}

// marks is what a handoff says of a finding that no other entry of the log records.
type marks struct {
	InConflict  bool   `json:"in_conflict,omitempty"`
	DuplicateOf string `json:"duplicate_of,omitempty"`
}

func marksOf(findings []Finding) map[string]marks {
	byID := map[string]marks{}
	for _, f := range findings {
		if f.InConflict || f.DuplicateOf != "" {
			byID[f.ID] = marks{f.InConflict, f.DuplicateOf}
		}
	}
	return byID
}

// Handoff records which findings are memory now, with a proof packet.
func (d Client) Handoff(ctx context.Context, mission, summary string) (Handoff, error) {
	if err := tidy("summary", &summary, maxText); err != nil {
		return Handoff{}, err
	}
	return change(ctx, d, mission, func(v *view) (h Handoff, err error) {
		h = Handoff{Mission: v.mission, Summary: summary, Open: len(v.open()), Conflicts: len(v.conflicts)}
		if h.Recalled, err = recall(v.tx, "mission "+mission, v.items, 0); err != nil {
			return h, err
		}
		if h.Proof, err = v.prove(h); err != nil {
			return h, err
		}
		entry := d.By.entry(kindHandoff, prose.Count(len(h.Findings), "finding")+"."+h.gap()+" "+summary, handedOff{
			FindingIDs: idsOf(h.Findings), Summary: summary, Unchecked: h.Unchecked, UncheckedReason: h.UncheckedReason,
			Proof: h.Proof, Open: &h.Open, Conflicts: &h.Conflicts, Marks: marksOf(h.Findings),
		})
		entry, err = v.tx.MissionEntry(mission, v.tx.LogMission(mission, entry))
		h.Logged = logged(entry)
		return h, err
	})
}
