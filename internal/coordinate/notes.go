package coordinate

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// notesMission holds what the owner has asked to be remembered. No other mission
// can have this id. It also stands for the mission's repository, to index the notes.
const notesMission = "(remembered)"

// Limits in bytes. Every note is told in full, so a new one is refused when they are reached.
const (
	maxNote  = 2000
	maxNotes = 8000 // for one repository, and likewise for the notes about no repository
)

// Note is a finding in the owner's own words, with the owner's message as its evidence.
// Unlike a worker's finding it is an instruction, and needs no review.
type Note struct {
	ID      string
	Repo    string // empty if the note holds everywhere
	Text    string
	Message string // the id of the owner's message
}

// Notes returns the notes that are in force, oldest first.
func Notes(tx *store.Tx) ([]Note, error) {
	rows, err := tx.PromotedFindings(notesMission)
	if err != nil {
		return nil, err
	}
	var notes []Note
	for _, row := range slices.Backward(rows) {
		if row.Mission != notesMission {
			continue
		}
		f, err := describe(tx, &item{Finding: row})
		if err != nil {
			return nil, err
		}
		notes = append(notes, Note{f.ID, f.About, f.Summary, f.Evidence[0].Reference})
	}
	return notes, nil
}

// Remember records a note as accepted and promoted, and returns it with its id. If the
// same note is in force already, it returns that one.
func Remember(tx *store.Tx, by By, n Note) (Note, error) {
	if err := require("text", &n.Text, maxNote); err != nil {
		return n, err
	}
	notes, err := Notes(tx)
	if err != nil {
		return n, err
	}
	size := len(n.Text)
	for _, other := range notes {
		if other.Repo != n.Repo {
			continue
		}
		if fold(line(other.Text)) == fold(line(n.Text)) {
			return other, nil
		}
		size += len(other.Text)
	}
	if size > maxNotes {
		return n, fmt.Errorf("with this the notes would have %d bytes, and the limit is %d; "+
			"`!memory` lists them, and `!forget <id>` makes room", size, maxNotes)
	}

	if err := openNotes(tx, by); err != nil {
		return n, err
	}
	evidence := Evidence{Citation: Citation{Kind: "message", Reference: n.Message}, Verified: true}
	rec := record{Claim: Claim{Summary: n.Text}, About: n.Repo, Evidence: []Evidence{evidence}}
	f, err := Reporter{Mission: notesMission, Worker: by.Actor, Cause: by.Cause}.add(tx, rec, rand.Text())
	if err != nil {
		return n, err
	}
	row := store.Finding{ID: f.ID, Mission: notesMission}
	accept := Decision{Status: store.FindingAccepted, Rationale: "the owner's own words"}
	if err := review(tx, by, &row, accept); err != nil {
		return n, err
	}
	tx.PromoteFinding(by.entry(kindPromotion, f.ID, act{FindingID: f.ID}), &row)
	n.ID = f.ID
	return n, nil
}

// openNotes starts the mission of the notes if need be, with by as one of its workers.
func openNotes(tx *store.Tx, by By) error {
	_, err := tx.Mission(notesMission)
	if errors.Is(err, store.ErrNotFound) {
		m := store.Mission{ID: notesMission, Repo: notesMission, Objective: "What the owner has asked to be remembered"}
		tx.AddMission(by.entry(kindMission, m.Objective, m), m)
	} else if err != nil {
		return err
	}
	return enrol(tx, by, notesMission, store.Worker{ID: by.Actor})
}

// Promoted returns a repository's promoted findings, the latest first. It reads no
// file, so some of them may be stale.
func Promoted(tx *store.Tx, repo string) ([]Finding, error) {
	rows, err := tx.PromotedFindings(repo)
	if err != nil {
		return nil, err
	}
	items := make([]*item, len(rows))
	for i, row := range rows {
		items[i] = &item{Finding: row}
	}
	return describeAll(tx, items)
}

// Forget takes a note, or any promoted finding, out of memory for good.
func Forget(tx *store.Tx, by By, id string) (Finding, error) {
	row, err := tx.Finding(fold(id))
	if errors.Is(err, store.ErrNotFound) || err == nil && row.Promoted == 0 {
		return Finding{}, fmt.Errorf("nothing in memory has the id %q; `!memory` lists it all", prose.Line(id, 40))
	}
	if err == nil {
		err = review(tx, by, row, Decision{Status: store.FindingRejected, SupersededBy: "the owner's !forget"})
	}
	if err != nil {
		return Finding{}, err
	}
	return describe(tx, &item{Finding: row})
}
