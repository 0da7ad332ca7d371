package coordinate

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/ratatoskr/ratatoskr/internal/store"
)

// view is a mission at one moment, in one transaction.
type view struct {
	tx      *store.Tx
	mission store.Mission
	files   *checker

	items     []*item // oldest first
	rivals    []*item // of other missions on the repository, with a key that this one uses
	judged    []Conflict
	conflicts []Conflict // the open conflicts
}

// item is a finding's index row, and what follows from the other findings and from the files.
type item struct {
	*store.Finding
	freshness
	offBase     string    // why the repository does not bear out what was cited in a worker's folder
	conflict    *Conflict // one of the conflicts that the finding is in
	duplicateOf string
	overruledBy string // a later promotion that the finding is in conflict with
}

func load(tx *store.Tx, mission string, files *checker) (v *view, err error) {
	v = &view{tx: tx, files: files}
	if v.mission, err = findMission(tx, mission); err != nil {
		return nil, err
	}
	rows, err := tx.Findings(mission)
	if err != nil {
		return nil, err
	}
	v.items = files.items(v.mission.Repo, rows)
	// Each session is a mission of its own, so most contradictions are between missions.
	if rows, err = tx.RivalFindings(v.mission); err != nil {
		return nil, err
	}
	v.rivals = files.items(v.mission.Repo, rows)
	if v.judged, err = judgedIn(tx, mission); err != nil {
		return nil, err
	}
	v.compare()
	return v, nil
}

// judgedIn returns the conflicts that a model has found in a mission, open or not.
func judgedIn(tx *store.Tx, mission string) ([]Conflict, error) {
	entries, err := tx.Conflicts(mission, string(semanticConflict))
	judged := make([]Conflict, len(entries))
	for i, e := range entries {
		if err := json.Unmarshal([]byte(e.Data), &judged[i]); err != nil {
			return nil, err
		}
	}
	return judged, err
}

func (c *checker) items(repo string, rows []*store.Finding) []*item {
	items, block := make([]*item, len(rows)), make([]item, len(rows))
	for i, row := range rows {
		block[i].Finding, items[i] = row, &block[i]
		c.judge(repo, items[i])
	}
	return items
}

func (v *view) find(id string) (*item, error) {
	row, err := findFinding(v.tx, id)
	if err != nil {
		return nil, err
	}
	if row.Mission != v.mission.ID {
		return nil, fmt.Errorf("the finding %s belongs to the mission %s: name that one", row.ID, row.Mission)
	}
	return v.itemAt(row.Seq), nil
}

// itemAt returns the mission's finding that was reported in the entry seq.
func (v *view) itemAt(seq int64) *item {
	i, _ := slices.BinarySearchFunc(v.items, seq, func(it *item, seq int64) int { return int(it.Seq - seq) })
	return v.items[i]
}

func findFinding(tx *store.Tx, id string) (*store.Finding, error) {
	row, err := tx.Finding(fold(id))
	if errors.Is(err, store.ErrNotFound) {
		return nil, fmt.Errorf("there is no finding %s: check the id in the list of findings", quoted(id))
	}
	return row, err
}

// live reports whether the finding can be in a conflict.
func (it *item) live() bool { return it.Status != store.FindingRejected && it.stale == "" }

// remembered reports whether the finding may be told to agents.
func (it *item) remembered() bool {
	return it.Promoted > 0 && it.Status == store.FindingAccepted && it.freshness == freshness{} && it.overruledBy == ""
}

// stale is not a review status, but a brief gives stale findings a section of their own.
const stale store.Review = "stale"

// section is the one part of a brief that the finding belongs in. A mere report cannot
// unsettle what is promoted, or any worker could empty the memory.
func (it *item) section() store.Review {
	switch {
	case it.Status == store.FindingRejected:
		return it.Status
	case it.stale != "":
		return stale
	case it.conflict != nil && it.Promoted == 0 && it.Status != store.FindingDeferred:
		return store.FindingConflicted
	}
	return it.Status
}

// obstacle says what, apart from a review, keeps the finding from promotion, and what helps.
func (it *item) obstacle() string {
	switch {
	case it.stale != "":
		return "it is stale (" + it.stale + "); reject it, and report it anew if it still holds"
	case it.unchecked != "":
		return "it is not known to be fresh (" + it.unchecked + "); try again when that file can be read"
	case it.Backing == store.Unbacked:
		return "it has no evidence; reject it, or report it anew with some"
	case it.conflict != nil:
		return "it is in an open conflict (" + it.conflict.String() + "); reject the side that is wrong"
	case it.offBase != "":
		return "a file that it cites is not known to be the same on the repository's base branch (there, " + it.offBase +
			"); try again once the base has that version, or reject it and report it anew from the repository's files"
	}
	return ""
}
