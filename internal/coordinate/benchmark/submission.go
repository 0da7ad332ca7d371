package benchmark

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"time"
)

// maxPairs bounds the pairs of findings that a result's conflicts imply.
const maxPairs = 200_000

// submission is a competitor's result file. It has no field for a score, so none that the file holds is read.
type submission struct {
	Name      string       `json:"name"`
	Contract  string       `json:"adapter_contract"`
	Workload  string       `json:"workload_fingerprint"`
	Generated string       `json:"generated_at_utc,omitempty" jsonschema:"as in 2026-01-31T12:00:00Z"`
	Template  bool         `json:"template,omitempty" jsonschema:"a result with true here is refused"`
	Manifest  manifest     `json:"manifest"`
	Cases     []caseOutput `json:"cases" jsonschema:"exactly one for each case of the workload"`
}

// caseOutput needs every field: a misspelt injected_text would otherwise score as the cheapest of all.
type caseOutput struct {
	ID        string            `json:"case_id"`
	Accepted  []acceptedFinding `json:"accepted_findings"`
	Stale     []staleFinding    `json:"stale_findings"`
	Conflicts []conflict        `json:"conflicts"`
	Returned  *string           `json:"returned_text" jsonschema:"what the coordinator reads"`
	Injected  *string           `json:"injected_text" jsonschema:"what a later agent is told"`
}

type acceptedFinding struct {
	ID   string `json:"finding_id"`
	Seq  int64  `json:"source_event_seq,omitempty" jsonschema:"counts as a citation if positive, with a hash"`
	Hash string `json:"source_event_hash,omitempty" jsonschema:"64 lower-case hex digits"`
}

type staleFinding struct {
	ID string `json:"finding_id"`
}

type conflict struct {
	IDs []string `json:"finding_ids" jsonschema:"two or more; duplicates are one side, and each two sides are one pair"`
}

var eventHash = regexp.MustCompile(`^[0-9a-f]{64}$`)

// scoreResult checks a result file against the workload, and scores it as every other system is scored.
func scoreResult(data []byte, name string, w Workload) (Competitor, error) {
	var s submission
	if err := json.Unmarshal(data, &s); err != nil {
		return Competitor{}, fmt.Errorf("it is no result (%w): see the kit's result.schema.json", err)
	}
	if s.Template {
		return Competitor{}, errTemplate
	}
	err := cmp.Or(checkIdentity("result", s.Name, s.Contract, name), w.checkFingerprint(s.Workload),
		s.Manifest.check(name))
	if err != nil {
		return Competitor{}, err
	}
	if _, err := time.Parse(time.RFC3339, s.Generated); s.Generated != "" && err != nil {
		return Competitor{}, fmt.Errorf("generated_at_utc is %.100q: write it as 2026-01-31T12:00:00Z", s.Generated)
	}
	outputs, err := s.byCase(w)
	if err != nil {
		return Competitor{}, err
	}
	score := Score{System: name}
	for _, c := range w.Cases {
		o, err := outputs[c.ID].outcome(c.scenario)
		if err != nil {
			return Competitor{}, fmt.Errorf("in the case %.100q, %w", c.ID, err)
		}
		score.add(c, o, len(w.Cases))
	}
	// The contract has no field for duplicates, and a competitor's own timing cannot be checked.
	score.Consolidation, score.BriefMillis, score.PromotionMillis = Share{}, notMeasured, notMeasured
	sum, err := fingerprint(data)
	return Competitor{
		Name: name, DisplayName: s.Manifest.DisplayName, Status: completed, Claim: sameHarness, Source: fromFile,
		Fingerprint: sum, Generated: s.Generated, Cases: len(s.Cases), Manifest: &s.Manifest, score: score, file: data,
	}, err
}

// byCase refuses a result unless it has exactly one output for each case.
func (s submission) byCase(w Workload) (map[string]*caseOutput, error) {
	outputs, pairs := map[string]*caseOutput{}, 0
	for _, c := range w.Cases {
		outputs[c.ID] = nil
	}
	for _, o := range s.Cases {
		switch earlier, known := outputs[o.ID]; {
		case !known:
			return nil, fmt.Errorf("the workload has no case %.100q: remove that output, or correct its case_id", o.ID)
		case earlier != nil:
			return nil, fmt.Errorf("the case %.100q has two outputs: keep one", o.ID)
		}
		outputs[o.ID] = &o
		for _, c := range o.Conflicts {
			pairs += len(c.IDs) * (len(c.IDs) - 1) / 2
		}
	}
	if pairs > maxPairs {
		return nil, fmt.Errorf("its conflicts make %d pairs, and the limit is %d: name one finding a side", pairs, maxPairs)
	}
	for _, c := range w.Cases {
		if outputs[c.ID] == nil {
			return nil, fmt.Errorf("the case %.100q has no output: give one for each case", c.ID)
		}
	}
	return outputs, nil
}

func (c caseOutput) outcome(s scenario) (outcome, error) {
	if c.Accepted == nil || c.Stale == nil || c.Conflicts == nil || c.Returned == nil || c.Injected == nil {
		return outcome{}, errIncomplete
	}
	o := outcome{injected: *c.Injected, returned: *c.Returned}
	var stale []string
	for _, f := range c.Stale {
		stale = append(stale, f.ID)
	}
	for _, f := range c.Accepted {
		o.accepted = append(o.accepted, f.ID)
		if f.Seq > 0 && eventHash.MatchString(f.Hash) {
			o.cited++
		}
	}
	known := findingSet{}
	for _, f := range s.findings() {
		known[f.ID] = true
	}
	if err := cmp.Or(known.check("accepted_findings", o.accepted), known.check("stale_findings", stale)); err != nil {
		return o, err
	}
	for _, conflict := range c.Conflicts {
		if len(conflict.IDs) < 2 {
			return o, errOneSided
		}
		if err := known.check("a conflict", conflict.IDs); err != nil {
			return o, err
		}
		o.conflicts = append(o.conflicts, conflict.IDs)
	}
	return o, nil
}

var (
	errIncomplete = errors.New("a field is missing: give accepted_findings, stale_findings, conflicts, " +
		"returned_text and injected_text, even if they are empty")
	errOneSided = errors.New("a conflict has fewer than two finding_ids: name both sides")
)

// findingSet is the ids of one case's findings.
type findingSet map[string]bool

func (known findingSet) check(list string, ids []string) error {
	seen := findingSet{}
	for _, id := range ids {
		if !known[id] {
			return fmt.Errorf("%s names %.100q, which is no finding of that case: use the workload's ids", list, id)
		}
		if seen[id] {
			return fmt.Errorf("%s names %.100q twice: keep one", list, id)
		}
		seen[id] = true
	}
	return nil
}
