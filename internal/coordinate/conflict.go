package coordinate

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// ConflictKind says how a conflict was found.
type ConflictKind string

const (
	claimConflict    ConflictKind = "claim"
	sourceConflict   ConflictKind = "source_state"
	semanticConflict ConflictKind = "semantic"
)

// Conflict is findings that cannot all be true.
type Conflict struct {
	Kind    ConflictKind `json:"kind"`
	Subject string       `json:"subject"` // a key, a source, or a model's reason
	Sides   []Side       `json:"sides"`
}

// Side is the findings in a conflict that agree, oldest first.
type Side struct {
	Value      string   `json:"value,omitempty"` // of the key, or the source's hash
	FindingIDs []string `json:"finding_ids"`
}

func (c Conflict) String() string {
	var sides []string
	for _, s := range head(c.Sides, 5) {
		text := strings.Join(head(s.FindingIDs, 5), ", ")
		if more := len(s.FindingIDs) - 5; more > 0 {
			text += fmt.Sprintf(" and %d more", more)
		}
		if c.Kind == claimConflict {
			text = quoted(s.Value) + " by " + text
		}
		sides = append(sides, text)
	}
	if more := len(c.Sides) - 5; more > 0 {
		sides = append(sides, prose.Count(more, "other side"))
	}
	label := map[ConflictKind]string{
		claimConflict: "the key", sourceConflict: "two versions of", semanticConflict: "semantic, as judged by a model:",
	}
	return fmt.Sprintf("%s %q: %s", label[c.Kind], c.Subject, strings.Join(sides, " against "))
}

func (c Conflict) has(id string) bool {
	return slices.ContainsFunc(c.Sides, func(s Side) bool { return slices.Contains(s.FindingIDs, id) })
}

// stance is what one finding says on a subject.
type stance struct{ subject, value string }

// compare works out the open conflicts and the duplicates, in time linear in the findings.
func (v *view) compare() {
	all := slices.Concat(v.rivals, v.items)
	first := make(map[stance]string, len(all))
	for i, it := range all {
		it.conflict, it.duplicateOf, it.overruledBy = nil, "", ""
		// Open findings of two missions would each be the other's duplicate.
		if claim := (stance{it.Key, it.Value}); it.Key != "" && (i >= len(v.rivals) || it.Promoted > 0) {
			it.duplicateOf = first[claim]
			if it.duplicateOf == "" && it.live() {
				first[claim] = it.ID
			}
		}
	}
	v.conflicts = slices.Concat(overClaims(all), overSources(v.items), stillJudged(v.items, v.judged))
	overrule(all, v.conflicts)
}

func overClaims(items []*item) []Conflict {
	return disputes(claimConflict, func(yield func(*item, stance) bool) {
		for _, it := range items {
			if it.Key != "" && it.live() && !yield(it, stance{it.Key, it.Value}) {
				return
			}
		}
	})
}

func overSources(items []*item) []Conflict {
	return disputes(sourceConflict, func(yield func(*item, stance) bool) {
		for _, it := range items {
			for _, s := range it.Sources {
				if it.live() && !yield(it, stance{s.Name, s.SHA256}) {
					return
				}
			}
		}
	})
}

// overrule leaves only the side with the latest promotion of each conflict in
// memory. Promoted findings come into conflict when a file that changes back
// revives one, or when a model judges them.
func overrule(items []*item, conflicts []Conflict) {
	promoted := map[string]*item{}
	for _, it := range items {
		if it.Promoted > 0 {
			promoted[it.ID] = it
		}
	}
	for _, c := range conflicts {
		var latest *item
		var winner int
		sides := map[*item]int{}
		for i, side := range c.Sides {
			for _, id := range side.FindingIDs {
				if it := promoted[id]; it != nil {
					sides[it] = i
					if latest == nil || it.Promoted > latest.Promoted {
						latest, winner = it, i
					}
				}
			}
		}
		for it, side := range sides {
			if side != winner {
				it.overruledBy = latest.ID
			}
		}
	}
}

// disputes returns a conflict for each subject with more than one value, and marks the findings in it.
func disputes(kind ConflictKind, stances iter.Seq2[*item, stance]) []Conflict {
	values, disputed := map[string]string{}, map[string]*Conflict{}
	var order []*Conflict
	for _, s := range stances {
		if value, seen := values[s.subject]; !seen {
			values[s.subject] = s.value
		} else if value != s.value && disputed[s.subject] == nil {
			disputed[s.subject] = &Conflict{Kind: kind, Subject: s.subject}
			order = append(order, disputed[s.subject])
		}
	}
	sides := map[stance]int{}
	for it, s := range stances {
		c := disputed[s.subject]
		if c == nil {
			continue
		}
		i, seen := sides[s]
		if !seen {
			i, sides[s] = len(c.Sides), len(c.Sides)
			c.Sides = append(c.Sides, Side{Value: s.value})
		}
		if it.conflict != c { // a finding may cite one file twice
			c.Sides[i].FindingIDs = append(c.Sides[i].FindingIDs, it.ID)
		}
		it.conflict = c
	}
	conflicts := make([]Conflict, len(order))
	for i, c := range order {
		conflicts[i] = *c
	}
	return conflicts
}

// stillJudged returns the semantic conflicts whose two findings both still count.
func stillJudged(items []*item, judged []Conflict) (open []Conflict) {
	if len(judged) == 0 {
		return nil
	}
	live := map[string]*item{}
	for _, it := range items {
		if it.live() {
			live[it.ID] = it
		}
	}
	for _, c := range judged {
		if a, b := live[c.Sides[0].FindingIDs[0]], live[c.Sides[1].FindingIDs[0]]; a != nil && b != nil {
			a.conflict, b.conflict = &c, &c
			open = append(open, c)
		}
	}
	return open
}
