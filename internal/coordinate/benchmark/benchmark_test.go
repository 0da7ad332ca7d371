package benchmark

import (
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func run(t *testing.T, w Workload, err error) Result {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	r, err := Run(t.Context(), w, Entrants{})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestScoresOfAWorkloadSmallEnoughToCount(t *testing.T) {
	w, err := Read(strings.NewReader(`{"cases": [{"objective": "Find the port.",
		"workers": [{"worker_id": "w", "findings": [
		{"finding_id": "a", "summary": "A port.", "claim_key": "port", "claim_value": "80",
			"evidence": [{"kind": "file", "reference": "a.go"}]},
		{"finding_id": "b", "summary": "B.", "claim_key": "Port", "claim_value": "80",
			"evidence": [{"kind": "note", "reference": "b"}]},
		{"finding_id": "c", "summary": "C.", "claim_key": "port", "claim_value": "22", "confidence": 0.9,
			"evidence": [{"kind": "file", "reference": "c.go"}]},
		{"finding_id": "d", "summary": "D.", "claim_key": "port", "claim_value": "21",
			"evidence": [{"kind": "file", "reference": "d.go", "stale": true}]}]}],
		"gold": {"expected_accepted_claims": {"port": "80", "host": "x"}, "expected_conflict_pairs": [["c", "a"], ["a", "d"]],
			"expected_duplicate_groups": {"port=80": ["a", "b"]}, "expected_stale_findings": ["d"],
			"final_questions": [{"expected_terms": ["= 80"], "forbidden_terms": ["= 22"]}]}}]}`))
	for i, s := range run(t, w, err).Scores {
		want := []string{
			"ratatoskr 1.000 0.500 1.000 0.500 1.000 1.000 1.000 1.000 1.000",
			"flat-transcript 0.500 0.500 - 0.000 0.000 0.000 1.000 0.000 0.000",
			"notes 0.000 0.000 - 0.000 0.000 1.000 1.000 0.000 0.000",
			"bm25 1.000 0.500 - 0.000 1.000 0.000 1.000 0.000 1.000",
			"confidence-0.8 0.000 0.000 - 0.000 1.000 0.000 1.000 0.000 0.000",
		}[i]
		if got := strings.Join(s.column()[:10], " "); got != want {
			t.Errorf("got %s\nwant %s", got, want)
		}
	}
}

func TestGeneratedWorkloadsRepeatAndConfidenceDoesNotSolveThem(t *testing.T) {
	w, err := Generate(1, 6)
	if again, _ := Generate(1, 6); !reflect.DeepEqual(w, again) {
		t.Error("one seed gave two workloads")
	}
	scores := run(t, w, err).Scores
	ledger, control := scores[0], scores[len(scores)-1]
	if p := control.AcceptedPrecision; 4*p.Hits > 3*p.Of || ledger.AcceptedPrecision.String() <= p.String() {
		t.Errorf("precision: %s by confidence, %s by the policy", p, ledger.AcceptedPrecision)
	}

	for i := range w.Cases {
		w.Cases[i].Gold = gold{}
	}
	blind := run(t, w, nil).Scores[0]
	told := func(s Score) string {
		return fmt.Sprint(s.AcceptedPrecision.Of, s.ConflictPrecision.Of, s.InjectedTokens)
	}
	if told(blind) != told(ledger) {
		t.Errorf("without the answers: %s, with them: %s", told(blind), told(ledger))
	}
}

func TestNeitherNumbersNorOrderGiveTheTruthAway(t *testing.T) {
	w, err := Generate(1, 200)
	must(t, err)
	digits := regexp.MustCompile(`\d+`)
	number := func(text string) int {
		n, err := strconv.Atoi(digits.FindString(text))
		must(t, err)
		return n
	}
	for name, rank := range map[string]func(finding) int{
		"id":       func(f finding) int { return number(f.ID) },
		"evidence": func(f finding) int { return number(f.Evidence[0].Reference) },
		"position": func(finding) int { return 0 },
	} {
		var keys, chance float64
		right := map[string]float64{}
		for _, c := range w.Cases {
			for key, truth := range c.Gold.Claims {
				cited := slices.DeleteFunc(c.findings(), func(f finding) bool {
					return f.Key != key || len(f.Evidence) == 0
				})
				slices.SortStableFunc(cited, func(a, b finding) int { return rank(a) - rank(b) })
				keys++
				for i, f := range cited {
					if f.Value != truth {
						continue
					}
					chance += 1 / float64(len(cited))
					if i == 0 {
						right["lowest"]++
					}
					if i == len(cited)-1 {
						right["highest"]++
					}
				}
			}
		}
		for _, end := range []string{"lowest", "highest"} {
			// A rumour's findings share one source, which lifts both ends of the evidence a little above chance.
			if math.Abs(right[end]-chance) > 0.07*keys {
				t.Errorf("the %s %s is right for %.0f keys, and chance for %.0f", end, name, right[end], chance)
			}
		}
	}
}

func TestAnyFindingOfASideNamesItInAConflict(t *testing.T) {
	w, err := Generate(1, 20)
	must(t, err)
	var s Score
	for _, c := range w.Cases {
		fresh := slices.DeleteFunc(c.findings(), func(f finding) bool { return slices.Contains(c.Gold.Stale, f.ID) })
		var o outcome
		for i, a := range fresh {
			for _, b := range fresh[:i] {
				if a.Key == b.Key && a.Value != b.Value {
					o.conflicts = append(o.conflicts, []string{a.ID, b.ID})
				}
			}
		}
		s.add(c, o, len(w.Cases))
	}
	if got := fmt.Sprint(s.ConflictPrecision, s.ConflictRecall); got != "1.000 1.000" {
		t.Errorf("every pair that disagrees scores %s", got)
	}

	g := gold{Conflicts: [][]string{{"a2", "b"}}, Duplicates: map[string][]string{"port=80": {"a1", "a2"}}}
	for ids, want := range map[string]Share{"b a1": {1, 1}, "a1 b a2": {1, 1}, "a1 a2": {0, 1}, "a1 b c": {1, 3}} {
		var s Score
		s.addConflicts(g, [][]string{strings.Fields(ids)})
		if s.ConflictPrecision != want {
			t.Errorf("the conflict %s has the precision %#v", ids, s.ConflictPrecision)
		}
	}
}
