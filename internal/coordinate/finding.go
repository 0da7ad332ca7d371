package coordinate

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Finding is a report and where it stands.
type Finding struct {
	record
	Mission     string       `json:"mission_id"`
	Worker      string       `json:"worker_id"`
	Status      store.Review `json:"status"`
	Promoted    bool         `json:"promoted"`
	Stale       string       `json:"stale,omitempty"`     // why the finding is stale
	Unchecked   string       `json:"unchecked,omitempty"` // why its freshness is not known
	InConflict  bool         `json:"in_conflict,omitempty"`
	DuplicateOf string       `json:"duplicate_of,omitempty"`
	OverruledBy string       `json:"overruled_by,omitempty"` // a later promotion, which is told in its place
	Logged      Logged       `json:"citation"`
}

// Logged cites an entry of the log.
type Logged struct {
	Stream string `json:"stream"`
	Seq    int64  `json:"seq"`
	Hash   string `json:"hash"`
}

func logged(e store.Entry) Logged { return Logged{e.Stream, e.Seq, e.Hash} }

func (l Logged) String() string { return fmt.Sprintf("%s#%d", l.Stream, l.Seq) }

func describe(tx *store.Tx, it *item) (Finding, error) {
	e, err := tx.MissionEntry(it.Mission, it.Seq)
	if err != nil {
		return Finding{}, fmt.Errorf("the log entry of %s cannot be read (%w): run `ratatoskr audit`", it.ID, err)
	}
	f := Finding{
		Mission: it.Mission, Worker: it.Worker, Status: it.Status, Promoted: it.Promoted > 0,
		Stale: it.stale, Unchecked: it.unchecked,
		InConflict: it.conflict != nil, DuplicateOf: it.duplicateOf, OverruledBy: it.overruledBy, Logged: logged(e),
	}
	if f.Stale == "" && it.SupersededBy != "" {
		f.Stale = superseded(it.Finding)
	}
	err = json.Unmarshal([]byte(e.Data), &f.record)
	return f, err
}

func describeAll(tx *store.Tx, items []*item) (list []Finding, err error) {
	list = make([]Finding, len(items))
	for i, it := range items {
		if list[i], err = describe(tx, it); err != nil {
			return nil, err
		}
	}
	return list, nil
}

func idsOf(findings []Finding) []string {
	ids := make([]string, len(findings))
	for i, f := range findings {
		ids[i] = f.ID
	}
	return ids
}

func superseded(f *store.Finding) string { return "superseded by " + line(f.SupersededBy) }

// says is the worker's words, on one line.
func (f Finding) says() string {
	if f.Key == "" {
		return line(f.Summary)
	}
	return line(f.Key) + " = " + line(f.Value) + ": " + line(f.Summary)
}

func (f Finding) cites() string {
	if len(f.Evidence) == 0 {
		return "no evidence"
	}
	cited := make([]string, len(f.Evidence))
	for i, e := range f.Evidence {
		cited[i] = e.String()
	}
	return strings.Join(cited, "; ")
}

// String puts what the hub knows before what the worker wrote.
func (f Finding) String() string {
	notes := []string{string(f.Status)}
	note := func(applies bool, text string) {
		if applies {
			notes = append(notes, text)
		}
	}
	note(f.Promoted, "promoted")
	note(f.Stale != "", "stale: "+f.Stale)
	note(f.Unchecked != "", "unchecked: "+f.Unchecked)
	note(f.InConflict, "in conflict")
	note(f.OverruledBy != "", "overruled by "+f.OverruledBy)
	note(f.DuplicateOf != "", "duplicate of "+f.DuplicateOf)
	if f.Confidence != nil {
		notes = append(notes, fmt.Sprintf("confidence %.2g", *f.Confidence))
	}
	return fmt.Sprintf("%s by %s (%s) %s [%s]", f.ID, f.Worker, strings.Join(notes, ", "), f.says(), f.cites())
}
