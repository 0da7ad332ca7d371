package coordinate

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Proof is a handoff's proof packet. It is stored in the handoff's own log entry, so one hash covers the summary and
// the findings. It names a finding that is not memory only by its log entry, and so holds none of its words.
type Proof struct {
	SummarySHA256 string    `json:"summary_sha256"`
	PromptSHA256  string    `json:"prompt_sha256"`
	Accepted      []support `json:"accepted"`
	Open          []Logged  `json:"non_authoritative"` // the reports of the oldest open findings
	InConflict    []Logged  `json:"in_conflict"`       // the reports of the oldest findings in an open conflict
}

// support is the three entries that made a finding memory.
type support struct {
	FindingID string `json:"finding_id"`
	Report    Logged `json:"report"`
	Review    Logged `json:"review"`
	Promotion Logged `json:"promotion"`
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// replayed is a mission's findings, by id, as the log alone tells them.
type replayed map[string]*replayedFinding

type replayedFinding struct {
	support
	accepted, superseded bool
}

// apply takes the next entry of the mission's stream.
func (r replayed) apply(e store.Entry) error {
	if !slices.Contains([]string{kindFinding, kindReview, kindPromotion, kindRetraction}, e.Kind) {
		return nil
	}
	d, err := dataOf[Decision](e) // the data of all four kinds has a finding_id
	if err != nil {
		return err
	}
	f := r[d.FindingID]
	switch {
	case e.Kind == kindFinding:
		r[d.FindingID] = &replayedFinding{support: support{FindingID: d.FindingID, Report: logged(e)}}
	case f == nil:
		return fmt.Errorf("log entry %s decides on %s, which no earlier entry reports", logged(e), quoted(d.FindingID))
	case e.Kind == kindReview:
		f.Review, f.accepted = logged(e), d.Status == store.FindingAccepted
		f.superseded = f.superseded || d.SupersededBy != ""
		if !f.accepted {
			f.Promotion = Logged{}
		}
	case e.Kind == kindPromotion:
		f.Promotion = logged(e)
	default:
		f.Promotion = Logged{}
	}
	return nil
}

// promoted returns a finding's support, and whether the finding is accepted, promoted and not superseded.
func (r replayed) promoted(id string) (support, bool) {
	f := r[id]
	if f == nil {
		return support{}, false
	}
	return f.support, f.accepted && !f.superseded && f.Promotion != Logged{}
}

func dataOf[T any](e store.Entry) (data T, err error) {
	if err := json.Unmarshal([]byte(e.Data), &data); err != nil {
		return data, fmt.Errorf("log entry %s cannot be read (%w): run `ratatoskr audit`", logged(e), err)
	}
	return data, nil
}

// prove builds the packet from the log, and refuses a finding that only the index calls promoted.
func (v *view) prove(h Handoff) (*Proof, error) {
	entries, err := v.tx.MissionLog(v.mission.ID)
	if err != nil {
		return nil, fmt.Errorf("%w, so no handoff can be proved: restore the home from a backup", err)
	}
	findings := replayed{}
	for _, e := range entries {
		if err := findings.apply(e); err != nil {
			return nil, err
		}
	}
	p := &Proof{SummarySHA256: digest(h.Summary), PromptSHA256: digest(h.Prompt), Accepted: []support{}}
	for _, f := range h.Findings {
		s, ok := findings.promoted(f.ID)
		if !ok {
			return nil, fmt.Errorf("the store calls %s promoted, and the log does not: reject it, then try again", f.ID)
		}
		p.Accepted = append(p.Accepted, s)
	}
	if p.Open, err = v.reports(v.open()); err != nil {
		return nil, err
	}
	p.InConflict, err = v.reports(slices.DeleteFunc(slices.Clone(v.items), func(it *item) bool {
		return it.conflict == nil
	}))
	return p, err
}

// reports cites the entries in which the first of the items were reported.
func (v *view) reports(items []*item) ([]Logged, error) {
	findings, err := describeAll(v.tx, head(items, maxPacket))
	cited := make([]Logged, len(findings))
	for i, f := range findings {
		cited[i] = f.Logged
	}
	return cited, err
}
