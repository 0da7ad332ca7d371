package coordinate

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Decision is a coordinator's review of one finding.
type Decision struct {
	FindingID    string       `json:"finding_id"`
	Status       store.Review `json:"status" jsonschema:"accepted, rejected, deferred, conflicted or pending"`
	Promote      bool         `json:"promote,omitempty" jsonschema:"also make it memory; needs the status accepted"`
	Rationale    string       `json:"rationale,omitempty"`
	SupersededBy string       `json:"superseded_by,omitempty" jsonschema:"what has replaced it; makes it stale for good"`
}

// Decided is findings as a decision left them.
type Decided struct {
	Findings []Finding `json:"findings"`
}

func (d Decided) String() string { return strings.TrimPrefix(bullets(d.Findings), "\n") }

// ParseDecisions reads a JSON list of decisions, and refuses a field that it does not know.
func ParseDecisions(data []byte) (decisions []Decision, err error) {
	if len(data) > MaxJSON {
		return nil, fmt.Errorf("the decisions are over the limit of %d MiB: send them in parts", MaxJSON>>20)
	}
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err = decoder.Decode(&decisions); err == nil && !json.Valid(data) {
		err = errors.New("more follows the list")
	}
	if err != nil {
		return nil, fmt.Errorf("the decisions are malformed (%w), and nothing was applied: "+
			`write [{"finding_id": "f-…", "status": "accepted", "promote": true}]`, err)
	}
	return decisions, nil
}

func (d *Decision) check() error {
	d.Status = store.Review(fold(string(d.Status)))
	switch d.Status {
	case store.FindingAccepted:
	case store.FindingPending, store.FindingRejected, store.FindingDeferred, store.FindingConflicted:
		if d.Promote {
			return fmt.Errorf("%s cannot be both %s and promoted: accept it, or leave out promote",
				quoted(d.FindingID), d.Status)
		}
	default:
		return fmt.Errorf("%s is no status: use accepted, rejected, deferred, conflicted or pending",
			quoted(string(d.Status)))
	}
	return cmp.Or(tidy("rationale", &d.Rationale, maxText), tidy("successor", &d.SupersededBy, maxValue))
}

// Decide applies all of the decisions, or none.
func (d Client) Decide(ctx context.Context, mission string, decisions ...Decision) (Decided, error) {
	if len(decisions) == 0 || len(decisions) > MaxDecisions {
		return Decided{}, fmt.Errorf("there are %d decisions: give from 1 to %d at a time", len(decisions), MaxDecisions)
	}
	decided, err := change(ctx, d, mission, func(v *view) (Decided, error) { return v.decide(d.By, decisions) })
	if err != nil {
		return decided, fmt.Errorf("nothing was applied: %w", err)
	}
	return decided, nil
}

// Review is Decide for one decision.
func (d Client) Review(ctx context.Context, mission string, decision Decision) (Finding, error) {
	return sole(d.Decide(ctx, mission, decision))
}

func sole(decided Decided, err error) (Finding, error) {
	if err != nil {
		return Finding{}, err
	}
	return decided.Findings[0], nil
}

// decide records every review before any promotion, so that one list can
// resolve a conflict and promote the winner, in either order.
func (v *view) decide(by By, decisions []Decision) (Decided, error) {
	items, seen := make([]*item, len(decisions)), map[*item]bool{}
	for i, d := range decisions {
		it, err := v.find(d.FindingID)
		if err != nil {
			return Decided{}, err
		}
		if seen[it] {
			return Decided{}, fmt.Errorf("there are two decisions on %s: keep one", it.ID)
		}
		if err := review(v.tx, by, it.Finding, d); err != nil {
			return Decided{}, err
		}
		items[i], seen[it] = it, true
		v.files.judge(v.mission.Repo, it)
	}
	v.compare()
	for i, d := range decisions {
		if d.Promote {
			if err := v.promote(by, items[i]); err != nil {
				return Decided{}, err
			}
		}
	}
	findings, err := describeAll(v.tx, items)
	return Decided{findings}, err
}

// review records a decision. Any status but accepted ends the promotion, and accepting again does not restore it.
func review(tx *store.Tx, by By, f *store.Finding, d Decision) error {
	if err := d.check(); err != nil {
		return err
	}
	if d.Status == store.FindingAccepted && by.Actor == f.Worker {
		return ownFinding(f)
	}
	d.FindingID, f.Status, f.SupersededBy = f.ID, d.Status, cmp.Or(f.SupersededBy, d.SupersededBy)
	if d.Status != store.FindingAccepted {
		f.Promoted = 0
	}
	tx.UpdateFinding(by.entry(kindReview, fmt.Sprintf("%s %s. %s", f.ID, d.Status, d.Rationale), d), *f)
	return nil
}

func ownFinding(f *store.Finding) error {
	return fmt.Errorf("%s reported %s, and a worker cannot accept or promote its own finding: "+
		"leave that to the coordinator", f.Worker, f.ID)
}

// act is the data of a promotion's or a retraction's entry.
type act struct {
	FindingID string `json:"finding_id"`
	Rationale string `json:"rationale,omitempty"`
}

func (v *view) promote(by By, it *item) error {
	switch obstacle := it.obstacle(); {
	case by.Actor == it.Worker:
		return ownFinding(it.Finding)
	case it.remembered():
	case it.Status != store.FindingAccepted:
		return fmt.Errorf("%s cannot be promoted: it is %s; accept it first", it.ID, it.Status)
	case obstacle != "":
		return fmt.Errorf("%s cannot be promoted: %s", it.ID, obstacle)
	default:
		v.tx.PromoteFinding(by.entry(kindPromotion, it.ID, act{FindingID: it.ID}), it.Finding)
	}
	return nil
}

// Promote makes an accepted finding memory. A finding that is memory already stays as it is.
func (d Client) Promote(ctx context.Context, mission, id string) (Finding, error) {
	return d.changeOne(ctx, mission, id, func(v *view, it *item) error { return v.promote(d.By, it) })
}

// Retract takes a finding out of memory. It stays accepted.
func (d Client) Retract(ctx context.Context, mission, id, rationale string) (Finding, error) {
	return d.changeOne(ctx, mission, id, func(v *view, it *item) error { return v.retract(d.By, it, rationale) })
}

func (v *view) retract(by By, it *item, rationale string) error {
	if it.Promoted == 0 {
		return fmt.Errorf("%s is not promoted, so there is nothing to retract: to rule it out, reject it", it.ID)
	}
	if err := tidy("rationale", &rationale, maxText); err != nil {
		return err
	}
	it.Promoted = 0
	v.files.judge(v.mission.Repo, it)
	v.compare()
	v.tx.UpdateFinding(by.entry(kindRetraction, it.ID+" "+rationale, act{it.ID, rationale}), *it.Finding)
	return nil
}

func (d Client) changeOne(ctx context.Context, mission, id string, fn func(*view, *item) error) (Finding, error) {
	return change(ctx, d, mission, func(v *view) (Finding, error) {
		it, err := v.find(id)
		if err == nil {
			err = fn(v, it)
		}
		if err != nil {
			return Finding{}, err
		}
		return describe(v.tx, it)
	})
}
