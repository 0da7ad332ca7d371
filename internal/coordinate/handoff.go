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
	Proof     *Proof `json:"proof_packet"`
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
	Proof           *Proof   `json:"proof_packet,omitempty"` // nil in an entry of an earlier version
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
		entry := d.By.entry(kindHandoff, prose.Count(len(h.Findings), "finding")+"."+h.gap()+" "+summary,
			handedOff{idsOf(h.Findings), summary, h.Unchecked, h.UncheckedReason, h.Proof})
		entry, err = v.tx.MissionEntry(mission, v.tx.LogMission(mission, entry))
		h.Logged = logged(entry)
		return h, err
	})
}
