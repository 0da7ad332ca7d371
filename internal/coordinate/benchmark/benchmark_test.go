package benchmark

import (
	"fmt"
	"reflect"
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
