package benchmark

import (
	"context"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/coordinate"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Result is every system's score on one workload, the ledger's first.
type Result struct {
	Workload string  `json:"workload"`
	Cases    int     `json:"cases"`
	Findings int     `json:"findings"`
	Scores   []Score `json:"scores"`
}

var others = []struct {
	name string
	run  func(scenario) outcome
}{{"flat-transcript", transcript}, {"notes", notes}, {"bm25", bm25}, {"confidence-0.8", confident}}

// Run scores a workload.
func Run(ctx context.Context, w Workload) (Result, error) {
	dir, err := os.MkdirTemp("", "ratatoskr-benchmark")
	if err != nil {
		return Result{}, err
	}
	defer os.RemoveAll(dir)
	st, err := store.Open(ctx, dir, "")
	if err != nil {
		return Result{}, err
	}
	defer st.Close()

	r := Result{Workload: w.Version, Cases: len(w.Cases), Scores: []Score{{System: "ratatoskr"}}}
	for _, other := range others {
		r.Scores = append(r.Scores, Score{System: other.name})
	}
	client := coordinate.Client{Store: st, By: coordinate.By{Actor: "(policy)"}}
	for i, c := range w.Cases {
		r.Findings += len(c.findings())
		o, err := replay(ctx, client, fmt.Sprint("case-", i+1), c.scenario)
		if err != nil {
			return Result{}, fmt.Errorf("the case %.100q: %w", c.ID, err)
		}
		r.Scores[0].add(c, o, r.Cases)
		for j, other := range others {
			start := time.Now()
			o := other.run(c.scenario)
			o.briefTime = time.Since(start)
			r.Scores[1+j].add(c, o, r.Cases)
		}
	}
	return r, nil
}

func (s Score) column() []string {
	column := []string{s.System}
	for _, share := range []Share{
		s.AcceptedPrecision, s.AcceptedRecall, s.ConflictPrecision, s.ConflictRecall, s.StaleRejection,
		s.Consolidation, s.EvidenceCoverage, s.CitationCoverage, s.Answerability,
	} {
		column = append(column, share.String())
	}
	return append(column, strings.Fields(fmt.Sprintf("%.0f %.0f %.2f %.2f", s.InjectedTokens, s.ReturnedTokens, s.BriefMillis, s.PromotionMillis))...)
}

func (r Result) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "Workload %q. Cases: %d. Findings: %d.\n\n", r.Workload, r.Cases, r.Findings)
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	for i, label := range []string{
		"", "accepted precision", "accepted recall", "conflict precision", "conflict recall", "stale rejection",
		"duplicate consolidation", "evidence coverage", "citation coverage", "answerability",
		"injected tokens", "returned tokens", "brief ms", "promotion ms",
	} {
		for _, s := range r.Scores {
			label += "\t" + s.column()[i]
		}
		fmt.Fprintln(table, label)
	}
	table.Flush()
	return b.String()
}
