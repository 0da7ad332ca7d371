package benchmark

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// Entrants are the competitors of one run, each written as NAME=PATH.
type Entrants struct {
	Results []string      // result files
	Runners []string      // runner manifests
	Timeout time.Duration // for each runner
}

type (
	runStatus    string
	claimStatus  string
	resultSource string
)

const (
	notRun    runStatus = "not_run"
	completed runStatus = "completed"

	disclosureOnly claimStatus = "disclosure_only"
	sameHarness    claimStatus = "same_harness"

	fromFile   resultSource = "result_file"
	fromRunner resultSource = "runner"
)

// Competitor says whether another system was scored, and from what.
type Competitor struct {
	Name        string       `json:"name"`
	DisplayName string       `json:"display_name"`
	Status      runStatus    `json:"status"`
	Claim       claimStatus  `json:"claim_status"`
	Source      resultSource `json:"source,omitempty"`
	Fingerprint string       `json:"result_fingerprint,omitempty"`
	Generated   string       `json:"generated_at_utc,omitempty"`
	Cases       int          `json:"case_count,omitempty"`
	Manifest    *manifest    `json:"manifest,omitempty"`

	score Score
	file  []byte // the result
}

func (c Competitor) String() string {
	if c.Status == notRun {
		return c.Name + ": not run"
	}
	how := "from a result file"
	if c.Source == fromRunner {
		how = "run here"
	}
	return fmt.Sprintf("%s: %s, %s. Adapter %.100q, from %.200q at %.100q. Result %.12s, generated %s.",
		c.Name, prose.Count(c.Cases, "case"), how, c.Manifest.Version, c.Manifest.SourceURL, c.Manifest.SourceRef,
		c.Fingerprint, cmp.Or(c.Generated, "at an unknown time"))
}

// listed are the systems that get templates, and that a report shows as not run until it has their result.
var listed = []struct{ name, display string }{
	{"mem0", "Mem0"}, {"agent_memory", "Agent Memory"}, {"zep_graphiti", "Zep/Graphiti"}, {"mempalace", "MemPalace"},
	{"gbrain", "GBrain"}, {"quarq", "Quarq"}, {"hybi", "Semantic Reach/Hybi"}, {"zaxy", "Zaxy"},
	{"vector_retrieval", "Vector retrieval"},
}

type entrant struct {
	name, path string
	data       []byte
}

var validName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,39}$`)

// readEntrant reads the file of a NAME=PATH.
func readEntrant(spec string, w Workload) (e entrant, err error) {
	e.name, e.path, _ = strings.Cut(spec, "=")
	if !validName.MatchString(e.name) || e.path == "" {
		return e, fmt.Errorf("%.100q is not NAME=PATH: write it as mem0=result.json, "+
			"with a name of up to 40 lower-case letters, digits, _ and -", spec)
	}
	if e.name == ledgerName || slices.ContainsFunc(baselines, func(b baseline) bool { return b.name == e.name }) {
		return e, fmt.Errorf("%s is the name of a built-in system: choose another", e.name)
	}
	if err := w.checkCaseIDs(); err != nil {
		return e, err
	}
	e.data, err = readJSONFile(e.path)
	return e, e.blame(err)
}

func (e entrant) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s=%s: %w", e.name, e.path, err)
}

// score checks every file before it starts any runner. One that fails ends the run, and never shows as not run.
func (all Entrants) score(ctx context.Context, w Workload) (scored []Competitor, err error) {
	var runners []runner
	named := map[string]bool{}
	for i, spec := range slices.Concat(all.Results, all.Runners) {
		e, err := readEntrant(spec, w)
		if err != nil {
			return nil, err
		}
		if named[e.name] {
			return nil, fmt.Errorf("%s is named twice: give each competitor one result or one runner", e.name)
		}
		named[e.name] = true
		if i < len(all.Results) {
			c, err := scoreResult(e.data, e.name, w)
			if err != nil {
				return nil, e.blame(err)
			}
			scored = append(scored, c)
			continue
		}
		m, err := parseManifest(e.data, e.name, w)
		if err != nil {
			return nil, e.blame(err)
		}
		runners = append(runners, runner{m.manifest, filepath.Dir(e.path), all.Timeout})
	}
	for _, r := range runners {
		c, err := r.score(ctx, w)
		if err != nil {
			return nil, fmt.Errorf("the runner of %s: %w", r.Name, err)
		}
		scored = append(scored, c)
	}
	for _, l := range listed {
		if !named[l.name] {
			scored = append(scored, Competitor{Name: l.name, DisplayName: l.display, Status: notRun, Claim: disclosureOnly})
		}
	}
	return scored, nil
}

// Validated is a competitor's file that the benchmark would take.
type Validated struct {
	Name     string   `json:"name"`
	Workload string   `json:"workload_fingerprint"`
	Manifest manifest `json:"manifest"`
	Score    *Score   `json:"score,omitempty"` // of a result
}

func (v Validated) String() string {
	if v.Score == nil {
		return fmt.Sprintf("The manifest of %s is valid for this workload. Its command was not run: %q",
			v.Name, v.Manifest.Run.argv)
	}
	return fmt.Sprintf("The result of %s is valid for this workload.\n\n%s", v.Name, table(*v.Score))
}

// ValidateManifest checks the runner manifest of a NAME=PATH, and runs nothing.
func ValidateManifest(spec string, w Workload) (Validated, error) {
	e, err := readEntrant(spec, w)
	if err != nil {
		return Validated{}, err
	}
	m, err := parseManifest(e.data, e.name, w)
	return Validated{Name: e.name, Workload: w.fingerprint, Manifest: m.manifest}, e.blame(err)
}

// ValidateResult checks and scores the result file of a NAME=PATH.
func ValidateResult(spec string, w Workload) (Validated, error) {
	e, err := readEntrant(spec, w)
	if err != nil {
		return Validated{}, err
	}
	c, err := scoreResult(e.data, e.name, w)
	if err != nil {
		return Validated{}, e.blame(err)
	}
	return Validated{e.name, w.fingerprint, *c.Manifest, &c.score}, nil
}
