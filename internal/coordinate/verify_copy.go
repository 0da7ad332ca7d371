package coordinate

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"

	"github.com/ratatoskr/ratatoskr/internal/store"
)

// VerifyCopy checks a handoff that was saved as JSON against the log alone.
func (d Client) VerifyCopy(ctx context.Context, mission string, saved io.Reader) (Verification, error) {
	h, file, err := readHandoff(saved)
	if err != nil {
		return Verification{}, err
	}
	entries, verdicts, err := d.verifiedLog(ctx, mission)
	if err != nil {
		return Verification{}, err
	}
	i := slices.IndexFunc(verdicts, func(v Verdict) bool { return v.Handoff == h.Logged })
	if i < 0 {
		return Verification{}, fmt.Errorf("the log of %s has no handoff %s with the file's hash: "+
			"check --mission and --home, or ask for a new handoff", mission, quoted(h.Logged.String()))
	}
	v := verdicts[i]
	if err := cmp.Or(h.matches(v.recorded, entries), h.isAllOf(file)); err != nil {
		v.Status, v.Reason = proofFailed, err.Error()
	}
	return Verification{[]Verdict{v}}, nil
}

func readHandoff(r io.Reader) (h Handoff, data []byte, err error) {
	data, err = io.ReadAll(io.LimitReader(r, maxFile+1))
	if err != nil {
		return h, nil, err
	}
	if len(data) > maxFile {
		return h, nil, fmt.Errorf("the file is over the limit of %d MiB: verify the log's handoffs without it",
			maxFile>>20)
	}
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	if err := json.Unmarshal(data, &h); err != nil {
		return h, nil, fmt.Errorf("the file is no handoff (%w): give what `coordinate handoff --json` printed", err)
	}
	return h, data, nil
}

// isAllOf refuses a file that says more than the handoff parsed from it. Go skips an unknown key, matches a key in any
// case and keeps the last of two, so another reader could see words that were never compared with the log.
func (h Handoff) isAllOf(file []byte) error {
	again, err := json.Marshal(h)
	if err != nil {
		return err
	}
	var saved, parsed any
	if err := cmp.Or(json.Unmarshal(file, &saved), json.Unmarshal(again, &parsed)); err != nil {
		return err
	}
	// A key that is written twice in the same case shows only in the number of tokens.
	if !reflect.DeepEqual(saved, parsed) || countTokens(file) != countTokens(again) {
		return errors.New("the file has a field that was added, repeated, renamed or removed")
	}
	return nil
}

func countTokens(validJSON []byte) int {
	tokens := json.NewDecoder(bytes.NewReader(validJSON))
	tokens.UseNumber()
	for n := 0; ; n++ {
		if _, err := tokens.Token(); err != nil {
			return n
		}
	}
}

// matches compares a saved handoff with the log.
func (h Handoff) matches(recorded handedOff, entries []store.Entry) error {
	mission, err := dataOf[store.Mission](entries[0])
	switch {
	case err != nil:
		return err
	case h.Mission != mission:
		return errors.New("the file's mission or objective differs from the log's")
	case h.Summary != recorded.Summary:
		return errors.New("the file's summary differs from the log's")
	case !reflect.DeepEqual(h.Proof, recorded.Proof):
		return errors.New("the file's proof packet differs from the log's")
	case h.Proof != nil && digest(h.Prompt) != h.Proof.PromptSHA256:
		return errors.New("the file's prompt is not the one that was handed off")
	case !slices.Equal(idsOf(h.Findings), recorded.FindingIDs):
		return errors.New("the file lists other findings than the log does")
	case recorded.Open != nil && h.Open != *recorded.Open,
		recorded.Conflicts != nil && h.Conflicts != *recorded.Conflicts:
		return errors.New("the file's count of open findings or conflicts differs from the log's")
	case h.Unchecked != recorded.Unchecked || h.UncheckedReason != recorded.UncheckedReason || h.Omitted != 0:
		return errors.New("what the file says was left out differs from the log")
	case recorded.Marks != nil && !maps.Equal(marksOf(h.Findings), recorded.Marks):
		return errors.New("the file marks other findings as duplicates or in conflict than the log does")
	}
	for _, f := range h.Findings {
		e, ok := citedEntry(entries, f.Logged)
		if !ok || e.Kind != kindFinding {
			return fmt.Errorf("the file cites a report of %s that the log does not have", f.ID)
		}
		reported, err := dataOf[record](e)
		if err != nil {
			return err
		}
		if f.Worker != e.Actor || !reflect.DeepEqual(f.record, reported) {
			return fmt.Errorf("the file's %s differs from what was reported", f.ID)
		}
		remembered := f.Status == store.FindingAccepted && f.Promoted && f.Stale+f.Unchecked+f.OverruledBy == ""
		if f.Mission != mission.ID || !remembered {
			return fmt.Errorf("the file's %s has another mission or standing than it was handed off with", f.ID)
		}
	}
	return nil
}
