package coordinate

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Claim is what a finding says.
type Claim struct {
	Summary    string   `json:"summary" jsonschema:"one fact, in a sentence or two that stand on their own"`
	Key        string   `json:"claim_key,omitempty" jsonschema:"the question that it answers, such as auth.failure.cause"`
	Value      string   `json:"claim_value,omitempty" jsonschema:"the short answer; needed with claim_key"`
	Confidence *float64 `json:"confidence,omitempty" jsonschema:"from 0 to 1"`
}

// Report is a finding as a worker gives it.
type Report struct {
	Claim
	Evidence []Citation `json:"evidence,omitempty" jsonschema:"without any, the finding can never become memory"`
}

// record is the data of a finding's entry in the log.
type record struct {
	ID string `json:"finding_id"`
	Claim
	About    string     `json:"about,omitempty"` // the repository of a Note
	Evidence []Evidence `json:"evidence"`
}

// Reporter takes the findings of one worker, whose identity no report can change.
type Reporter struct {
	Mission, Worker string
	Cause           string // the id of the message that started the work

	Files   Files    // the mission's repository as the worker has it; nil if the mission has none
	Base    Files    // the repository's base branch, by which an automatic promotion is judged
	Secrets []string // values to keep out of the log

	// Ran tells whether the hub ran a command for this worker. It may be nil.
	Ran func(command string) (status int, ran bool)

	Place  Place  // for a worker outside the hub
	Git    string // a checkout whose state is added as evidence
	Replay bool   // the reports are from a workload, so no evidence is looked at
}

// Report records an outside worker's finding. The mission's repository is found through d.
func (d Client) Report(ctx context.Context, r Reporter, report Report) (Finding, error) {
	rec, err := store.Get(ctx, d.Store, func(tx *store.Tx) (record, error) {
		m, err := findWorker(tx, r.Mission, r.Worker)
		if err = cmp.Or(refuseSession(tx, r.Mission), err); err != nil {
			return record{}, err
		}
		r.Files = d.files(ctx)(m.Repo)
		return r.check(tx, report)
	})
	if err != nil {
		return Finding{}, err
	}
	if r.Git != "" {
		state, err := gitState(ctx, r.Git)
		if err != nil {
			return Finding{}, err
		}
		rec.Evidence = append(rec.Evidence, state)
	}
	var f Finding
	err = d.Store.Update(ctx, func(tx *store.Tx) error {
		f, err = r.add(tx, rec, rand.Text())
		return err
	})
	return f, err
}

// check reads the cited files, and writes nothing.
func (r Reporter) check(tx *store.Tx, report Report) (record, error) {
	rec := record{Claim: report.Claim, Evidence: []Evidence{}}
	err := cmp.Or(require("summary", &rec.Summary, maxText),
		tidy("claim's key", &rec.Key, maxKey), tidy("claim's value", &rec.Value, maxValue))
	switch c := rec.Confidence; {
	case err != nil:
		return rec, err
	case (rec.Key == "") != (rec.Value == ""):
		return rec, errors.New("a claim has a key and a value: give both or neither")
	case c != nil && !(*c >= 0 && *c <= 1): // written this way, the test also refuses NaN
		return rec, fmt.Errorf("the confidence is %v: give a number from 0 to 1", *c)
	case len(report.Evidence) > maxCitations:
		return rec, fmt.Errorf("the finding has %d pieces of evidence, and the limit is %d: keep the strongest",
			len(report.Evidence), maxCitations)
	}
	scrub := func(texts ...*string) {
		for _, text := range texts {
			*text = prose.Scrub(*text, r.Secrets)
		}
	}
	scrub(&rec.Summary, &rec.Key, &rec.Value)
	for _, c := range report.Evidence {
		e, err := r.examine(tx, c)
		if err != nil {
			return rec, err
		}
		scrub(&e.Reference, &e.SupersededBy)
		rec.Evidence = append(rec.Evidence, e)
	}
	return rec, nil
}

// add stores a checked finding. Its id derives from what it says and from the
// nonce, so with the same nonce a step that runs twice adds it once.
func (r Reporter) add(tx *store.Tx, rec record, nonce string) (Finding, error) {
	m, err := findWorker(tx, r.Mission, r.Worker)
	if err != nil {
		return Finding{}, err
	}
	by := By{r.Worker, r.Cause}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{m.ID, r.Worker, nonce, by.entry(kindFinding, "", rec).Data}))
	rec.ID = fmt.Sprintf("f-%x", sum[:6])
	row, err := tx.Finding(rec.ID)
	if errors.Is(err, store.ErrNotFound) {
		// The text is only the id, because !why quotes it in the chat, which models read.
		tx.AddFinding(by.entry(kindFinding, rec.ID, rec), m.Repo, r.index(rec))
		row, err = tx.Finding(rec.ID)
	}
	if err != nil {
		return Finding{}, err
	}
	return describe(tx, &item{Finding: row})
}

func (r Reporter) index(rec record) store.Finding {
	f := store.Finding{
		ID: rec.ID, Mission: r.Mission, Worker: r.Worker,
		Key: fold(rec.Key), Value: fold(rec.Value), Status: store.FindingPending,
	}
	ceiling := store.Proven
	for _, e := range rec.Evidence {
		f.SupersededBy = cmp.Or(f.SupersededBy, e.SupersededBy)
		if s, ok := e.source(); ok {
			f.Sources = append(f.Sources, s)
		}
		f.Backing = max(f.Backing, store.Cited)
		switch {
		case e.Result == passed && e.Verified:
			f.Backing = store.Proven
		case e.Result == passed:
			f.Backing = max(f.Backing, store.Tested)
		case e.Result == failed:
			ceiling = store.Tested
		}
	}
	f.Backing = min(f.Backing, ceiling)
	return f
}
