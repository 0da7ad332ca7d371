package coordinate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Brief is where a mission stands. Each finding counts in one of the six
// sections, and each list holds only its newest.
type Brief struct {
	Roster
	Accepted   []Finding  `json:"accepted_findings"`
	Pending    []Finding  `json:"pending_findings"`
	Rejected   []Finding  `json:"rejected_findings"`
	Deferred   []Finding  `json:"deferred_findings"`
	Conflicted []Finding  `json:"conflicted_findings"`
	Stale      []Finding  `json:"stale_findings"`
	Conflicts  []Conflict `json:"conflicts"`
	// Counts has the full size of each section, and of "conflicts" and "new".
	Counts map[string]int `json:"counts"`
	New    []string       `json:"new_finding_ids"` // since the last brief
	Next   string         `json:"next_decision"`

	Handoff *LatestHandoff `json:"latest_handoff,omitempty"`

	through int64 // the entry of the newest finding
}

type section struct {
	name     store.Review
	findings *[]Finding
}

func (b *Brief) sections() []section {
	return []section{
		{store.FindingAccepted, &b.Accepted}, {store.FindingPending, &b.Pending}, {store.FindingConflicted, &b.Conflicted},
		{store.FindingDeferred, &b.Deferred}, {stale, &b.Stale}, {store.FindingRejected, &b.Rejected},
	}
}

func (b Brief) String() string {
	var text strings.Builder
	list := func(name string, listed int, items string) {
		fmt.Fprintf(&text, "\n%s%s (%d)", strings.ToUpper(name[:1]), name[1:], b.Counts[name])
		if listed < b.Counts[name] {
			fmt.Fprintf(&text, ", of which %d", listed)
		}
		if listed > 0 {
			text.WriteString(":" + items)
		}
	}
	text.WriteString(b.Roster.String() + "\n")
	for _, s := range b.sections() {
		list(string(s.name), len(*s.findings), bullets(*s.findings))
	}
	list("conflicts", len(b.Conflicts), bullets(b.Conflicts))
	fmt.Fprintf(&text, "\n\nNew since the last brief: %d", b.Counts["new"])
	if len(b.New) > 0 {
		fmt.Fprintf(&text, " (%s%s)", strings.Join(b.New, ", "), strings.Repeat(", …", min(1, b.Counts["new"]-len(b.New))))
	}
	if b.Handoff != nil {
		text.WriteString("\n" + b.Handoff.String())
	}
	return text.String() + "\nNext: " + b.Next
}

// Gist is the brief with no word of a finding, for a model.
func (b Brief) Gist() string {
	var counts []string
	for _, s := range b.sections() {
		counts = append(counts, fmt.Sprint(b.Counts[string(s.name)], " ", s.name))
	}
	return fmt.Sprintf("The brief of mission %s, which only people are shown. Findings: %s.",
		b.ID, strings.Join(counts, ", "))
}

// ReadBrief returns a mission's brief and writes nothing, so what is new stays
// new. It reads each cited file once.
func ReadBrief(tx *store.Tx, mission string, files Files) (Brief, error) {
	v, err := load(tx, mission, only(files))
	if err != nil {
		return Brief{}, err
	}
	return v.brief(shown)
}

// Peek is Brief for a reader who is not the coordinator: what is new stays new.
func (d Client) Peek(ctx context.Context, mission string) (Brief, error) {
	return read(ctx, d, mission, func(v *view) (Brief, error) { return v.brief(shown) })
}

// Brief returns a mission's brief, and records that its findings are no longer new.
func (d Client) Brief(ctx context.Context, mission string) (Brief, error) {
	b, err := d.Peek(ctx, mission)
	if err != nil || len(b.New) == 0 {
		return b, err
	}
	data := struct {
		Through int64 `json:"through"`
	}{b.through}
	return b, d.Store.Update(ctx, func(tx *store.Tx) error {
		tx.SetBriefed(d.By.entry(kindBrief, fmt.Sprint("up to entry ", b.through), data), mission, b.through)
		return nil
	})
}

func (v *view) brief(limit int) (b Brief, err error) {
	b = Brief{
		Conflicts: abridged(v.conflicts),
		Counts:    map[string]int{"conflicts": len(v.conflicts), "new": 0},
		New:       []string{},
		Next:      v.next(),
	}
	if b.Roster, err = roster(v.tx, v.mission.ID); err != nil {
		return b, err
	}
	if b.Handoff, err = latestHandoff(v.tx, v.mission.ID); err != nil {
		return b, err
	}
	members := map[store.Review][]*item{}
	for _, it := range slices.Backward(v.items) {
		name := it.section()
		members[name], b.through = append(members[name], it), max(b.through, it.Seq)
		if it.Seq > v.mission.Briefed {
			b.Counts["new"]++
			if len(b.New) < limit {
				b.New = append(b.New, it.ID)
			}
		}
	}
	for _, s := range b.sections() {
		b.Counts[string(s.name)] = len(members[s.name])
		if *s.findings, err = describeAll(v.tx, head(members[s.name], limit)); err != nil {
			return b, err
		}
	}
	return b, nil
}

// abridged limits the number of conflicts, of sides in each, and of findings on each side.
func abridged(conflicts []Conflict) []Conflict {
	conflicts = append([]Conflict{}, head(conflicts, shown)...)
	for i := range conflicts {
		sides := slices.Clone(head(conflicts[i].Sides, shown))
		for j := range sides {
			sides[j].FindingIDs = head(sides[j].FindingIDs, shown)
		}
		conflicts[i].Sides = sides
	}
	return conflicts
}

// next names the decision that unblocks the most.
func (v *view) next() string {
	if len(v.conflicts) > 0 {
		return "Reject the side that is wrong in the conflict over " + v.conflicts[0].String() + "."
	}
	urgency := func(it *item) int {
		switch {
		case it.obstacle() != "":
			return 2
		case it.Status == store.FindingAccepted:
			return 0
		}
		return 1
	}
	open := v.undecided()
	if len(open) == 0 {
		return "No decision is needed."
	}
	it := slices.MinFunc(open, func(a, b *item) int { return urgency(a) - urgency(b) })
	return it.ID + ": " + it.advice()
}

// open returns the findings that are neither memory, rejected nor accepted as superseded, oldest first.
func (v *view) open() []*item {
	return slices.DeleteFunc(slices.Clone(v.items), func(it *item) bool {
		return it.remembered() || it.Status == store.FindingRejected ||
			it.Status == store.FindingAccepted && it.SupersededBy != ""
	})
}

// undecided returns the open findings that are not deferred.
func (v *view) undecided() []*item {
	return slices.DeleteFunc(v.open(), func(it *item) bool { return it.Status == store.FindingDeferred })
}

// advice is what to do about an open finding.
func (it *item) advice() string {
	if obstacle := it.obstacle(); obstacle != "" {
		return obstacle + "."
	}
	if it.Status == store.FindingAccepted {
		return "it is accepted, and ready to promote."
	}
	return "check its evidence, then accept or reject it."
}
