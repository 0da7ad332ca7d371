package coordinate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

type proofStatus string

const (
	proofVerified proofStatus = "verified"
	proofMissing  proofStatus = "no_proof_packet" // the handoff is from a version that wrote none
	proofFailed   proofStatus = "failed"
)

// Verdict is what the log says of one handoff.
type Verdict struct {
	Handoff   Logged      `json:"handoff_event_ref"`
	Status    proofStatus `json:"status"`
	Reason    string      `json:"reason,omitempty"` // of a failure
	Summary   string      `json:"summary"`
	Proof     *Proof      `json:"proof_packet"`
	Withdrawn []string    `json:"withdrawn_finding_ids"` // handed off, and since rejected, retracted or superseded

	recorded handedOff
}

func (v Verdict) String() string {
	text := "Handoff " + v.Handoff.String()
	switch v.Status {
	case proofVerified:
		findings := prose.Count(len(v.recorded.FindingIDs), "accepted finding")
		text += " is verified: the log binds its summary to " + findings + "."
	case proofMissing:
		text += " has no proof packet, because an earlier version wrote it. Hand off again to get one."
	case proofFailed:
		text += " FAILED: " + v.Reason + ". Do not rely on it: hand off again."
	}
	if len(v.Withdrawn) > 0 {
		text += " No longer memory: " + strings.Join(v.Withdrawn, ", ") + "."
	}
	return text
}

// Verification is the verdicts on a mission's handoffs, oldest first.
type Verification struct {
	Handoffs []Verdict `json:"handoffs"`
}

func (v Verification) String() string { return strings.TrimPrefix(bullets(v.Handoffs), "\n") }

// Failed reports whether the log contradicts a handoff.
func (v Verification) Failed() bool {
	return slices.ContainsFunc(v.Handoffs, func(v Verdict) bool { return v.Status == proofFailed })
}

// VerifyHandoffs checks each handoff of a mission. It reads the mission's stream of the log, and no index or file.
func (d Client) VerifyHandoffs(ctx context.Context, mission string) (Verification, error) {
	_, verdicts, err := d.verifiedLog(ctx, mission)
	return Verification{verdicts}, err
}

func (d Client) verifiedLog(ctx context.Context, mission string) ([]store.Entry, []Verdict, error) {
	entries, err := store.Get(ctx, d.Store, func(tx *store.Tx) ([]store.Entry, error) { return tx.MissionLog(mission) })
	if err != nil {
		return nil, nil, fmt.Errorf("no handoff can be verified (%w): run `ratatoskr audit`", err)
	}
	verdicts, err := verify(entries)
	if err == nil && len(verdicts) == 0 {
		err = fmt.Errorf("the log has no handoff of a mission %s: check the id, or hand off first", quoted(mission))
	}
	return entries, verdicts, err
}

// LatestHandoff is the verdict on a mission's newest handoff, without the packet.
type LatestHandoff struct {
	Handoff Logged      `json:"handoff_event_ref"`
	Status  proofStatus `json:"status"`
	Reason  string      `json:"reason,omitempty"` // of a failure
}

func (l LatestHandoff) String() string {
	text := "Latest handoff: " + l.Handoff.String()
	switch l.Status {
	case proofVerified:
		return text + ", whose proof packet is verified."
	case proofMissing:
		return text + ", which has no proof packet."
	default:
		return text + ", whose proof FAILED: " + l.Reason + "."
	}
}

// latestHandoff returns nil for a mission with no handoff, and replays the log only for a mission that has one.
// A log that cannot be replayed fails the proof, so that the rest of a brief can still be read.
func latestHandoff(tx *store.Tx, mission string) (*LatestHandoff, error) {
	e, err := tx.LastMissionEntry(mission, kindHandoff)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var verdicts []Verdict
	entries, err := tx.MissionLog(mission)
	if err == nil {
		verdicts, err = verify(entries)
	}
	if err != nil {
		return &LatestHandoff{logged(e), proofFailed, err.Error()}, nil //nolint:nilerr // the verdict holds it
	}
	v := verdicts[len(verdicts)-1]
	return &LatestHandoff{v.Handoff, v.Status, v.Reason}, nil
}

// verify replays a stream whose chain is whole, and judges each handoff by the entries before it.
func verify(entries []store.Entry) ([]Verdict, error) {
	findings, verdicts := replayed{}, []Verdict{}
	for i, e := range entries {
		if err := findings.apply(e); err != nil {
			return nil, err
		}
		if e.Kind != kindHandoff {
			continue
		}
		h, err := dataOf[handedOff](e)
		if err != nil {
			return nil, err
		}
		v := Verdict{Handoff: logged(e), Status: proofVerified, Summary: h.Summary, Proof: h.Proof, recorded: h}
		if h.Proof == nil {
			v.Status = proofMissing
		} else if err := h.check(findings, entries[:i]); err != nil {
			v.Status, v.Reason = proofFailed, err.Error()
		}
		verdicts = append(verdicts, v)
	}
	for i, v := range verdicts {
		verdicts[i].Withdrawn = slices.DeleteFunc(append([]string{}, v.recorded.FindingIDs...), func(id string) bool {
			_, ok := findings.promoted(id)
			return ok
		})
	}
	return verdicts, nil
}

func (h handedOff) check(findings replayed, earlier []store.Entry) error {
	if h.Proof.SummarySHA256 != digest(h.Summary) {
		return errors.New("its proof packet is for another summary")
	}
	if !slices.EqualFunc(h.FindingIDs, h.Proof.Accepted, func(id string, s support) bool { return id == s.FindingID }) {
		return errors.New("its proof packet is for other findings")
	}
	for _, claimed := range h.Proof.Accepted {
		if s, ok := findings.promoted(claimed.FindingID); !ok || s != claimed {
			return fmt.Errorf("the cited entries do not leave %s accepted and promoted", quoted(claimed.FindingID))
		}
	}
	for _, cited := range slices.Concat(h.Proof.Open, h.Proof.InConflict) {
		if e, ok := citedEntry(earlier, cited); !ok || e.Kind != kindFinding {
			return fmt.Errorf("its proof packet cites %s, which is no earlier report", quoted(cited.String()))
		}
	}
	return nil
}

// citedEntry finds an entry by its number and hash, in a stream that begins with entry 1.
func citedEntry(entries []store.Entry, cited Logged) (store.Entry, bool) {
	if cited.Seq < 1 || cited.Seq > int64(len(entries)) {
		return store.Entry{}, false
	}
	e := entries[cited.Seq-1]
	return e, logged(e) == cited
}
