package coordinate

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

const maxPacket = 200 // findings

// Packet is the oldest open findings, for a review somewhere else.
type Packet struct {
	store.Mission
	Findings  []Advised  `json:"findings"`
	Total     int        `json:"total"`
	Conflicts []Conflict `json:"conflicts"`
	// Decisions is to be edited and applied. Applied unedited, it changes no status.
	Decisions []Decision `json:"decisions_template"`
}

// Advised is a finding and what to do about it.
type Advised struct {
	Finding
	Next string `json:"next_action"`
}

func (a Advised) String() string { return a.Finding.String() + "\n  Next: " + a.Next }

func (p Packet) String() string {
	if p.Total == 0 {
		return "No finding of " + p.ID + " is open."
	}
	return fmt.Sprintf("%s%s\n\nEdit these decisions, and give them to apply-approval:\n%s",
		p.heading(), bullets(p.Findings), p.template())
}

func (p Packet) heading() string {
	if p.Total > len(p.Findings) {
		return fmt.Sprintf("The oldest %d of %d open findings in %s.", len(p.Findings), p.Total, p.ID)
	}
	return fmt.Sprintf("%s in %s.", prose.Count(p.Total, "open finding"), p.ID)
}

func (p Packet) template() string {
	lines := make([]string, len(p.Decisions))
	for i, d := range p.Decisions {
		lines[i] = fmt.Sprintf("\n  {\"finding_id\": %q, \"status\": %q, \"promote\": false}", d.FindingID, d.Status)
	}
	return "[" + strings.Join(lines, ",") + "\n]"
}

// Packet returns a mission's approval packet.
func (d Client) Packet(ctx context.Context, mission string) (Packet, error) {
	return read(ctx, d, mission, (*view).packet)
}

func (v *view) packet() (Packet, error) {
	open := v.open()
	p := Packet{
		Mission: v.mission, Findings: []Advised{}, Total: len(open),
		Conflicts: abridged(v.conflicts), Decisions: []Decision{},
	}
	for _, it := range head(open, maxPacket) {
		f, err := describe(v.tx, it)
		if err != nil {
			return p, err
		}
		p.Findings = append(p.Findings, Advised{f, it.advice()})
		p.Decisions = append(p.Decisions, Decision{FindingID: it.ID, Status: it.Status})
	}
	return p, nil
}

// Export is a packet as a Markdown page.
type Export struct{ Packet Packet }

// String keeps all that workers wrote in code blocks, where it is no link, image or heading.
func (e Export) String() string {
	p := e.Packet
	var b strings.Builder
	fmt.Fprintf(&b, "# Review of `%s`\n\n%s\n\n%s\n", p.ID, prose.Fenced("text", p.Objective), p.heading())
	for _, f := range p.Findings {
		lines := []string{f.says()}
		for _, evidence := range f.Evidence {
			lines = append(lines, "Evidence: "+strings.TrimSuffix(evidence.String()+", "+evidence.Detail, ", "))
		}
		fmt.Fprintf(&b, "\n## `%s`, %s\n\nBy `%s`, in log entry `%s`.\n\n%s\n", f.ID, f.Status, f.Worker, f.Logged,
			prose.Fenced("text", strings.Join(append(lines, "Next: "+f.Next), "\n")))
	}
	fmt.Fprintf(&b, "\n## Decisions\n\nEdit these, and give them to `ratatoskr coordinate apply-approval`.\n\n%s\n",
		prose.Fenced("json", p.template()))
	return b.String()
}

// MarshalJSON gives the page together with its packet.
func (e Export) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Markdown string `json:"markdown"`
		Mission  string `json:"mission_id"`
		Packet   Packet `json:"packet"`
	}{e.String(), e.Packet.ID, e.Packet})
}
