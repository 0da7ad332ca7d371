package coordinate

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"

	"github.com/ratatoskr/ratatoskr/internal/store"
)

// VerifyCopy checks a handoff that was saved as JSON against the log alone.
func (d Client) VerifyCopy(ctx context.Context, mission string, saved io.Reader) (Verification, error) {
	h, err := readHandoff(saved)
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
	if err := h.matches(v, entries); err != nil {
		v.Status, v.Reason = proofFailed, err.Error()
	}
	return Verification{[]Verdict{v}}, nil
}

func readHandoff(r io.Reader) (h Handoff, err error) {
	data, err := io.ReadAll(io.LimitReader(r, maxFile+1))
	if err != nil {
		return h, err
	}
	if len(data) > maxFile {
		return h, fmt.Errorf("the file is over the limit of %d MiB: verify the log's handoffs without it", maxFile>>20)
	}
	if err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &h); err != nil {
		return h, fmt.Errorf("the file is no handoff (%w): give what `coordinate handoff --json` printed", err)
	}
	return h, nil
}

// matches compares the words in a saved handoff with those in the log.
func (h Handoff) matches(recorded Verdict, entries []store.Entry) error {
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
	case !slices.Equal(idsOf(h.Findings), recorded.findingIDs):
		return errors.New("the file lists other findings than the log does")
	}
	for _, f := range h.Findings {
		e, ok := citedEntry(entries, f.Logged)
		if !ok {
			return fmt.Errorf("the file cites an entry for %s that the log does not have", f.ID)
		}
		reported, err := dataOf[record](e)
		if err != nil {
			return err
		}
		if f.Worker != e.Actor || !reflect.DeepEqual(f.record, reported) {
			return fmt.Errorf("the file's %s differs from what was reported", f.ID)
		}
	}
	return nil
}
