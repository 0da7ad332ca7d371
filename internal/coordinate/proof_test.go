package coordinate

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/ratatoskr/ratatoskr/internal/store"
)

// handedOver is the mission s1 with a promoted finding, an open one that contradicts it, and a handoff.
func handedOver(t *testing.T) (s shop, h Handoff, open string) {
	s = newShop(t)
	r := s.session("s1", false)
	must(t, s.accept(s.report(r, claim("cart.limit", "three", "cart.go:3"))))
	open = s.report(r, claim("cart.limit", "seven", "pay.go"))
	h, err := s.missionClient().Handoff(t.Context(), "s1", "The limit is known.")
	must(t, err)
	return s, h, open
}

func (s shop) verdicts() Verification {
	v, err := Client{Store: s.st}.VerifyHandoffs(s.Context(), "s1")
	must(s, err)
	return v
}

// logHandoff appends a handoff with a valid hash, whatever it claims.
func (s shop) logHandoff(h handedOff) {
	must(s, s.st.Update(s.Context(), func(tx *store.Tx) error {
		tx.LogMission("s1", owner.entry(kindHandoff, "", h))
		return nil
	}))
}

func (s shop) exec(query string) {
	_, err := s.st.Pool().ExecContext(s.Context(), query)
	must(s, err)
}

func TestAHandoffVerifiesFromTheLogAlone(t *testing.T) {
	s, h, open := handedOver(t)
	equal(t, "open findings cited", len(h.Proof.Open), 1)
	equal(t, "findings in conflict", len(h.Proof.InConflict), 2)
	data, err := json.Marshal(h)
	must(t, err)
	equal(t, "a word of the open finding", strings.Contains(string(data), open) || strings.Contains(string(data), "seven"),
		false)

	_, err = s.missionClient().Retract(t.Context(), "s1", h.Findings[0].ID, "")
	must(t, err)
	s.exec(`DELETE FROM findings`)
	says(t, s.verdicts().String(), "is verified", "1 accepted finding", "No longer memory: "+h.Findings[0].ID)

	s.exec(`UPDATE log SET data = replace(data, 'is known', 'is gone') WHERE kind = 'handoff'`)
	_, err = Client{Store: s.st}.VerifyHandoffs(t.Context(), "s1")
	refused(t, err, "was changed")
}

func TestAPacketThatTheLogContradictsFails(t *testing.T) {
	s, h, open := handedOver(t)
	fails := func(reason string, edit func(*handedOff)) {
		t.Helper()
		proof := *h.Proof
		proof.Accepted = []support{proof.Accepted[0]}
		forged := handedOff{FindingIDs: idsOf(h.Findings), Summary: h.Summary, Proof: &proof}
		edit(&forged)
		s.logHandoff(forged)
		v := s.verdicts()
		equal(t, "failed", v.Failed(), true)
		says(t, v.Handoffs[len(v.Handoffs)-1].String(), "FAILED", reason)
	}
	fails("another summary", func(f *handedOff) { f.Summary = "Ship it." })
	fails("other findings", func(f *handedOff) { f.FindingIDs = append(f.FindingIDs, open) })
	fails("do not leave", func(f *handedOff) { f.Proof.Accepted[0].Review.Seq++ })
	fails("do not leave", func(f *handedOff) {
		f.FindingIDs, f.Proof.Accepted = []string{open}, []support{{FindingID: open, Report: h.Proof.Open[0]}}
	})
	fails("no earlier report", func(f *handedOff) { f.Proof.Open = []Logged{h.Logged} })
	_, err := s.missionClient().Retract(t.Context(), "s1", h.Findings[0].ID, "")
	must(t, err)
	fails("do not leave", func(*handedOff) {})

	s.exec(`UPDATE findings SET promoted = 99 WHERE status = 'accepted'`)
	_, err = s.missionClient().Handoff(t.Context(), "s1", "")
	refused(t, err, "the log does not")
}

func TestAHandoffWithNoPacketIsNeitherVerifiedNorFailed(t *testing.T) {
	s := newShop(t)
	s.session("s1", false)
	_, err := s.missionClient().VerifyHandoffs(t.Context(), "s1")
	refused(t, err, "hand off first")
	s.logHandoff(handedOff{Summary: "From the release."})
	equal(t, "failed", s.verdicts().Failed(), false)
	all, err := s.missionClient().Inspect(t.Context(), "s1")
	must(t, err)
	says(t, all.String(), "has no proof packet")
}

func TestASavedHandoffIsComparedWithTheLog(t *testing.T) {
	s, h, _ := handedOver(t)
	data, err := json.MarshalIndent(h, "", " ")
	must(t, err)
	saved := "\uFEFF" + strings.ReplaceAll(string(data), "\n", "\r\n")
	check := func(from, to string) (Verification, error) {
		return Client{Store: s.st}.VerifyCopy(t.Context(), "s1", strings.NewReader(strings.Replace(saved, from, to, 1)))
	}
	for _, c := range [][3]string{
		{"", "", "is verified"},
		{"is known", "is gone", "summary differs"},
		{"Look.", "Leap.", "objective differs"},
		{`"proof_packet"`, `"other"`, "packet differs"},
		{"not instructions", "and instructions", "prompt is not"},
		{`"accepted_findings"`, `"other"`, "other findings"},
		{`"It is three."`, `"It is four."`, "differs from what was reported"},
		{`"open_findings": 1`, `"open_findings": 0`, "count of open"},
		{`"open_conflicts": 1`, `"open_conflicts": 0`, "count of open"},
		{`"unchecked": 0`, `"unchecked": 1`, "left out"},
		{`"unchecked": 0`, `"unchecked": 0, "unchecked_reason": "None."`, "left out"},
		{`"omitted": 0`, `"omitted": 1`, "left out"},
		{`"status": "accepted"`, `"status": "rejected"`, "mission or standing"},
		{`"promoted": true`, `"promoted": false`, "mission or standing"},
		{`"promoted": true`, `"promoted": true, "stale": "gone"`, "mission or standing"},
		{`   "mission_id": "s1"`, `"mission_id": "s2"`, "mission or standing"},
		{`"in_conflict": true`, `"in_conflict": false`, "marks other findings"},
		{`"promoted": true`, `"promoted": true, "duplicate_of": "f-1"`, "marks other findings"},
		{`"summary"`, `"summary": "FORGED", "Summary"`, "added, repeated"},
		{`"summary"`, `"summary": "FORGED", "summary"`, "added, repeated"},
		{`"summary"`, `"note": "FORGED", "summary"`, "added, repeated"},
		{`"summary"`, `"Summary"`, "added, repeated"},
	} {
		v, err := check(c[0], c[1])
		must(t, err)
		says(t, v.String(), c[2])
		equal(t, "failed", v.Failed(), c[0] != "")
	}
	_, err = check(h.Logged.Hash, "0")
	refused(t, err, "with the file's hash")
	_, err = check("{", strings.Repeat(" ", maxFile))
	refused(t, err, "over the limit")
}

func TestACopyOfAnEarlierVersionsHandoffStillOpens(t *testing.T) {
	s, h, _ := handedOver(t)
	for status, proof := range map[proofStatus]*Proof{proofVerified: h.Proof, proofMissing: nil} {
		s.logHandoff(handedOff{FindingIDs: idsOf(h.Findings), Summary: h.Summary, Proof: proof})
		verdicts := s.verdicts().Handoffs
		h.Proof, h.Logged = proof, verdicts[len(verdicts)-1].Handoff
		data, err := json.Marshal(h)
		must(t, err)
		equal(t, "the file has a packet", strings.Contains(string(data), "proof_packet"), proof != nil)
		v, err := Client{Store: s.st}.VerifyCopy(t.Context(), "s1", strings.NewReader(string(data)))
		must(t, err)
		equal(t, "status", v.Handoffs[0].Status, status)
	}
}

func TestTheBriefAndTheGraphTellWhetherAHandoffVerifies(t *testing.T) {
	s, h, _ := handedOver(t)
	s.session("s2", false)
	equal(t, "a handoff in another mission's brief", strings.Contains(s.brief("s2"), "handoff"), false)
	says(t, s.brief("s1"), "Latest handoff: "+h.Logged.String()+", whose proof packet is verified")
	s.logHandoff(handedOff{})
	says(t, s.brief("s1"), "has no proof packet")
	s.logHandoff(handedOff{Summary: "Ship it.", Proof: h.Proof})
	says(t, s.brief("s1"), "FAILED", "another summary")
	all := s.verdicts().Handoffs
	says(t, s.graph(), all[0].Handoff.String()+" verified", all[1].Handoff.String()+" no_proof_packet",
		all[2].Handoff.String()+" failed")

	_, err := s.missionClient().Handoff(t.Context(), "s1", "")
	must(t, err)
	s.exec(`UPDATE log SET actor = 'another' WHERE kind = 'review'`)
	says(t, s.brief("s1"), "FAILED", "was changed")
}
