// Package benchmark replays CoordinationBench workloads through the real ledger
// and through three baselines, takes the results of competitors, and scores them all alike.
//
// A system is handed a scenario, which has no field for the answers. Only the
// scorer sees those. The ledger runs on a scratch store, never on a home's.
package benchmark

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"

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

	source      document
	fingerprint string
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
	data, err := readJSON(r)
	if err != nil {
		return w, err
	}
	if err := cmp.Or(json.Unmarshal(data, &w), json.Unmarshal(data, &w.source)); err != nil {
		return w, fmt.Errorf("the workload is not CoordinationBench JSON: %w", err)
	}
	if err := w.check(); err != nil {
		return w, err
	}
	// The file's own fingerprint is not trusted: after an edit, it would let an old result pass for a new one.
	delete(w.source, "fingerprint")
	content, err := json.Marshal(w.source)
	if err != nil {
		return w, err
	}
	w.fingerprint, err = fingerprint(content)
	w.source["fingerprint"] = asciiString(w.fingerprint)
	return w, err
}

// MarshalJSON gives the workload as it was read, with its fingerprint.
func (w Workload) MarshalJSON() ([]byte, error) { return json.Marshal(w.source) }

// withoutAnswers is the workload's file for a runner. It keeps the fingerprint of the whole.
func (w Workload) withoutAnswers() ([]byte, error) {
	var cases []document
	if err := json.Unmarshal(w.source["cases"], &cases); err != nil {
		return nil, err
	}
	for _, c := range cases {
		maps.DeleteFunc(c, func(field string, _ json.RawMessage) bool { return strings.EqualFold(field, "gold") })
	}
	blind, err := json.Marshal(cases)
	if err != nil {
		return nil, err
	}
	source := maps.Clone(w.source)
	source["cases"] = blind
	return json.Marshal(source)
}

// checkCaseIDs is needed only with competitors, whose outputs are matched to cases by id.
func (w Workload) checkCaseIDs() error {
	seen := map[string]bool{}
	for _, c := range w.Cases {
		if c.ID == "" || seen[c.ID] {
			return fmt.Errorf("the workload's case_id %.100q is empty or used twice: give each case its own", c.ID)
		}
		seen[c.ID] = true
	}
	return nil
}

func (w Workload) check() error {
	total := 0
	for _, c := range w.Cases {
		seen := map[string]bool{}
		for _, f := range c.findings() {
			if f.ID == "" || seen[f.ID] {
				return fmt.Errorf("in the case %.100q, the finding_id %.100q is empty or used twice: "+
					"give each finding its own", c.ID, f.ID)
			}
			seen[f.ID] = true
		}
		for _, pair := range c.Gold.Conflicts {
			if len(pair) != 2 || !seen[pair[0]] || !seen[pair[1]] {
				return fmt.Errorf("in the case %.100q, an expected conflict is not a pair of its findings: correct it", c.ID)
			}
		}
		total += len(seen)
	}
	switch {
	case total == 0:
		return errors.New("the workload holds no finding: give it cases, with workers, with findings")
	case total > maxFindings:
		return fmt.Errorf("the workload holds %d findings, and the limit is %d: split it", total, maxFindings)
	}
	return nil
}

func (s scenario) findings() (all []finding) {
	for _, w := range s.Workers {
		all = append(all, w.Findings...)
	}
	return all
}
