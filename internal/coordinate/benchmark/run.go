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

// Result is every system's score on one workload, the ledger's first. A competitor that was not run has no score.
type Result struct {
	Workload    string       `json:"workload"`
	Fingerprint string       `json:"workload_fingerprint"`
	Cases       int          `json:"cases"`
	Findings    int          `json:"findings"`
	Scores      []Score      `json:"scores"`
	Competitors []Competitor `json:"competitors"`
}

const ledgerName = "ratatoskr"

type baseline struct {
	name string
	run  func(scenario) outcome
}

var baselines = []baseline{
	{"flat-transcript", transcript}, {"notes", notes}, {"bm25", bm25}, {"confidence-0.8", confident},
}

// Run scores the ledger, the baselines and the entrants on a workload.
func Run(ctx context.Context, w Workload, entrants Entrants) (r Result, err error) {
	r = Result{Workload: w.Version, Fingerprint: w.fingerprint, Cases: len(w.Cases)}
	for _, c := range w.Cases {
		r.Findings += len(c.findings())
	}
	if r.Competitors, err = entrants.score(ctx, w); err != nil {
		return Result{}, err
	}
	ledger, err := scoreLedger(ctx, w)
	if err != nil {
		return Result{}, err
	}
	r.Scores = []Score{ledger}
	for _, b := range baselines {
		r.Scores = append(r.Scores, b.score(w))
	}
	for _, c := range r.Competitors {
		if c.Status == completed {
			r.Scores = append(r.Scores, c.score)
		}
	}
	return r, nil
}

func scoreLedger(ctx context.Context, w Workload) (Score, error) {
	dir, err := os.MkdirTemp("", "ratatoskr-benchmark")
	if err != nil {
		return Score{}, err
	}
	defer os.RemoveAll(dir)
	st, err := store.Open(ctx, dir, "")
	if err != nil {
		return Score{}, err
	}
	defer st.Close()

	score := Score{System: ledgerName}
	client := coordinate.Client{Store: st, By: coordinate.By{Actor: "(policy)"}}
	for i, c := range w.Cases {
		o, err := replay(ctx, client, fmt.Sprint("case-", i+1), c.scenario)
		if err != nil {
			return Score{}, fmt.Errorf("the case %.100q: %w", c.ID, err)
		}
		score.add(c, o, len(w.Cases))
	}
	return score, nil
}

func (b baseline) score(w Workload) Score {
	score := Score{System: b.name}
	for _, c := range w.Cases {
		start := time.Now()
		o := b.run(c.scenario)
		o.briefTime = time.Since(start)
		score.add(c, o, len(w.Cases))
	}
	return score
}

func (s Score) column() []string {
	column := []string{s.System}
	for _, share := range []Share{
		s.AcceptedPrecision, s.AcceptedRecall, s.ConflictPrecision, s.ConflictRecall, s.StaleRejection,
		s.Consolidation, s.EvidenceCoverage, s.CitationCoverage, s.Answerability,
	} {
		column = append(column, share.String())
	}
	return append(column, fmt.Sprintf("%.0f", s.InjectedTokens), fmt.Sprintf("%.0f", s.ReturnedTokens),
		s.BriefMillis.String(), s.PromotionMillis.String())
}

func table(scores ...Score) string {
	var b strings.Builder
	rows := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	for i, label := range []string{
		"", "accepted precision", "accepted recall", "conflict precision", "conflict recall", "stale rejection",
		"duplicate consolidation", "evidence coverage", "citation coverage", "answerability",
		"injected tokens", "returned tokens", "brief ms", "promotion ms",
	} {
		for _, s := range scores {
			label += "\t" + s.column()[i]
		}
		fmt.Fprintln(rows, label)
	}
	rows.Flush()
	return b.String()
}

func (r Result) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "Workload %q. Cases: %d. Findings: %d.\nFingerprint: %s\n\n%s\nCompetitors:\n",
		r.Workload, r.Cases, r.Findings, r.Fingerprint, table(r.Scores...))
	for _, c := range r.Competitors {
		fmt.Fprintf(&b, "- %s\n", c)
	}
	return b.String()
}
