package benchmark

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/coordinate"
)

// outcome is what a system made of one scenario, by the workload's ids.
type outcome struct {
	accepted  []string
	cited     int               // how many of the accepted findings cite a log entry by number and hash
	conflicts [][]string        // the findings in each conflict
	merged    map[string]string // from a finding to the one that it is counted with
	injected  string            // what a later agent is told
	returned  string            // what the coordinator reads

	briefTime, promoteTime time.Duration
}

type pair [2]string

// Share is hits among trials. With no trial it has no value.
type Share struct{ Hits, Of int }

func (s *Share) count(hit bool) {
	s.Of++
	if hit {
		s.Hits++
	}
}

func (s Share) String() string {
	if s.Of == 0 {
		return "-"
	}
	return fmt.Sprintf("%.3f", float64(s.Hits)/float64(s.Of))
}

// MarshalJSON gives a number from 0 to 1, or null.
func (s Share) MarshalJSON() ([]byte, error) {
	if s.Of == 0 {
		return []byte("null"), nil
	}
	return json.Marshal(float64(s.Hits) / float64(s.Of))
}

// millis is a time in milliseconds.
type millis float64

const notMeasured millis = -1

func (m millis) String() string {
	if m == notMeasured {
		return "-"
	}
	return fmt.Sprintf("%.2f", float64(m))
}

// MarshalJSON gives a number, or null.
func (m millis) MarshalJSON() ([]byte, error) {
	if m == notMeasured {
		return []byte("null"), nil
	}
	return json.Marshal(float64(m))
}

// Score is one system's result. Shares are over all cases together, and tokens
// and times are means for one case.
type Score struct {
	System            string  `json:"system"`
	AcceptedPrecision Share   `json:"accepted_precision"`
	AcceptedRecall    Share   `json:"accepted_recall"`
	ConflictPrecision Share   `json:"conflict_precision"`
	ConflictRecall    Share   `json:"conflict_recall"`
	StaleRejection    Share   `json:"stale_rejection"`
	Consolidation     Share   `json:"duplicate_consolidation"`
	EvidenceCoverage  Share   `json:"evidence_coverage"`
	CitationCoverage  Share   `json:"citation_coverage"`
	Answerability     Share   `json:"answerability"`
	InjectedTokens    float64 `json:"injected_tokens"`
	ReturnedTokens    float64 `json:"returned_tokens"`
	BriefMillis       millis  `json:"brief_latency_ms"`
	PromotionMillis   millis  `json:"promotion_latency_ms"`
}

// add scores one case. The number of cases in the workload is needed for the means.
func (s *Score) add(c testCase, o outcome, cases int) {
	accepted, recalled, truth := map[string]bool{}, map[string]bool{}, map[string]string{}
	for _, id := range o.accepted {
		accepted[id] = true
	}
	for key, value := range c.Gold.Claims {
		truth[fold(key)] = fold(value)
	}
	for _, f := range c.findings() {
		if !accepted[f.ID] {
			continue
		}
		value, known := truth[fold(f.Key)]
		right := known && value == fold(f.Value)
		recalled[fold(f.Key)] = recalled[fold(f.Key)] || right
		s.AcceptedPrecision.count(right)
		s.EvidenceCoverage.count(len(f.Evidence) > 0)
	}
	for key := range truth {
		s.AcceptedRecall.count(recalled[key])
	}
	s.CitationCoverage.Hits += o.cited
	s.CitationCoverage.Of += len(o.accepted)
	s.addConflicts(c.Gold, o.conflicts)
	for _, id := range c.Gold.Stale {
		s.StaleRejection.count(!accepted[id])
	}
	for _, group := range c.Gold.Duplicates {
		apart := func(id string) bool { return o.merged[id] == "" || o.merged[id] != o.merged[group[0]] }
		s.Consolidation.count(!slices.ContainsFunc(group, apart))
	}
	injected := fold(o.injected)
	told := func(term string) bool { return strings.Contains(injected, fold(term)) }
	untold := func(term string) bool { return !told(term) }
	for _, q := range c.Gold.Questions {
		s.Answerability.count(!slices.ContainsFunc(q.Expected, untold) && !slices.ContainsFunc(q.Forbidden, told))
	}
	s.InjectedTokens += float64(coordinate.Tokens(o.injected)) / float64(cases)
	s.ReturnedTokens += float64(coordinate.Tokens(o.returned)) / float64(cases)
	s.BriefMillis += millis(1000 * o.briefTime.Seconds() / float64(cases))
	s.PromotionMillis += millis(1000 * o.promoteTime.Seconds() / float64(cases))
}

func (s *Score) addConflicts(g gold, found [][]string) {
	want, got := g.pairs(g.Conflicts), g.pairs(found)
	for p := range got {
		s.ConflictPrecision.count(want[p])
	}
	for p := range want {
		s.ConflictRecall.count(got[p])
	}
}

// pairs gives one pair for each two sides of a conflict. A side is named by the first of its group of duplicates.
func (g gold) pairs(conflicts [][]string) map[pair]bool {
	first := map[string]string{}
	for _, claim := range slices.Sorted(maps.Keys(g.Duplicates)) {
		for _, id := range g.Duplicates[claim] {
			first[id] = g.Duplicates[claim][0]
		}
	}
	pairs := map[pair]bool{}
	for _, ids := range conflicts {
		var sides []string
		for _, id := range ids {
			sides = append(sides, cmp.Or(first[id], id))
		}
		slices.Sort(sides)
		sides = slices.Compact(sides)
		if len(sides) == 1 { // a conflict among findings that agree is a false alarm, and must count as one
			pairs[pair{sides[0], sides[0]}] = true
		}
		for i, b := range sides {
			for _, a := range sides[:i] {
				pairs[pair{a, b}] = true
			}
		}
	}
	return pairs
}
