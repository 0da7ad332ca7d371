// Package benchmark replays CoordinationBench workloads through the real ledger
// and through three baselines, and scores them all alike.
//
// A system is handed a scenario, which has no field for the answers. Only the
// scorer sees those. The ledger runs on a scratch store, never on a home's.
package benchmark

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/ratatoskr/ratatoskr/internal/coordinate"
)

const (
	maxBytes    = 16 << 20
	maxFindings = 20_000
)

// Workload is missions whose right outcome is known.
type Workload struct {
	Version string     `json:"version"`
	Cases   []testCase `json:"cases"`
}

type testCase struct {
	scenario
	Gold gold `json:"gold"`
}

type scenario struct {
	ID        string   `json:"case_id"`
	Objective string   `json:"objective"`
	Workers   []worker `json:"workers"`
}

type worker struct {
	ID         string    `json:"worker_id"`
	Assignment string    `json:"assignment"`
	Findings   []finding `json:"findings"`
}

type finding struct {
	ID string `json:"finding_id"`
	coordinate.Claim
	Evidence []evidence `json:"evidence"`
}

type evidence struct {
	coordinate.Citation
	Stale bool `json:"stale,omitempty"`
}

type gold struct {
	Claims     map[string]string   `json:"expected_accepted_claims"`
	Conflicts  [][]string          `json:"expected_conflict_pairs"`
	Duplicates map[string][]string `json:"expected_duplicate_groups"`
	Stale      []string            `json:"expected_stale_findings"`
	Questions  []question          `json:"final_questions"`
}

type question struct {
	Query     string   `json:"query"`
	Expected  []string `json:"expected_terms"`
	Forbidden []string `json:"forbidden_terms"`
}

// Read parses a workload.
func Read(r io.Reader) (w Workload, err error) {
	data, err := io.ReadAll(io.LimitReader(r, maxBytes+1))
	if err != nil {
		return w, err
	}
	if len(data) > maxBytes {
		return w, fmt.Errorf("the workload is over the limit of %d MiB: split it", maxBytes>>20)
	}
	if err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &w); err != nil {
		return w, fmt.Errorf("the workload is not CoordinationBench JSON: %w", err)
	}
	total := 0
	for _, c := range w.Cases {
		seen := map[string]bool{}
		for _, f := range c.findings() {
			if f.ID == "" || seen[f.ID] {
				return w, fmt.Errorf("in the case %.100q, the finding_id %.100q is empty or used twice: give each finding its own", c.ID, f.ID)
			}
			seen[f.ID] = true
		}
		for _, pair := range c.Gold.Conflicts {
			if len(pair) != 2 || !seen[pair[0]] || !seen[pair[1]] {
				return w, fmt.Errorf("in the case %.100q, an expected conflict is not a pair of its findings: correct it", c.ID)
			}
		}
		total += len(seen)
	}
	switch {
	case total == 0:
		return w, errors.New("the workload holds no finding: give it cases, with workers, with findings")
	case total > maxFindings:
		return w, fmt.Errorf("the workload holds %d findings, and the limit is %d: split it", total, maxFindings)
	}
	return w, nil
}

func (s scenario) findings() (all []finding) {
	for _, w := range s.Workers {
		all = append(all, w.Findings...)
	}
	return all
}
