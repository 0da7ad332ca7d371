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
	memory    []*item // promoted in other missions on the repository, with a key that this one uses
	judged    []Conflict
	conflicts []Conflict // the open ones
}

// item is a finding's index row, and what follows from the others and from the files.
type item struct {
	*store.Finding
	freshness
	conflict    *Conflict // one of those that it is in
	duplicateOf string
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
	if err := v.loadMemory(); err != nil {
		return nil, err
	}
	entries, err := tx.Conflicts(mission, string(semanticConflict))
	if err != nil {
		return nil, err
	}
	v.judged = make([]Conflict, len(entries))
	for i, e := range entries {
		if err := json.Unmarshal([]byte(e.Data), &v.judged[i]); err != nil {
			return nil, err
		}
	}
	v.compare()
	return v, nil
}

func (c *checker) items(repo string, rows []*store.Finding) []*item {
	items := make([]*item, len(rows))
	for i, row := range rows {
		items[i] = &item{Finding: row, freshness: c.check(repo, row)}
	}
	return items
}

// loadMemory matters because each session is a mission of its own: without it,
// two sessions could fill one repository's memory with opposite claims.
func (v *view) loadMemory() error {
	if v.mission.Repo == "" {
		return nil
	}
	rows, err := v.tx.PromotedFindings(v.mission.Repo)
	rows = slices.DeleteFunc(rows, func(f *store.Finding) bool { return f.Mission == v.mission.ID || f.Key == "" })
	if err != nil || len(rows) == 0 {
		return err
	}
	used := map[string]bool{}
	for _, it := range v.items {
		used[it.Key] = true
	}
	v.memory = v.files.items(v.mission.Repo, slices.DeleteFunc(rows, func(f *store.Finding) bool { return !used[f.Key] }))
	return nil
}

func (v *view) find(id string) (*item, error) {
	row, err := findFinding(v.tx, id)
	if err != nil {
		return nil, err
	}
	if row.Mission != v.mission.ID {
		return nil, fmt.Errorf("the finding %s belongs to the mission %s: name that one", row.ID, row.Mission)
	}
	i, _ := slices.BinarySearchFunc(v.items, row.Seq, func(it *item, seq int64) int { return int(it.Seq - seq) })
	return v.items[i], nil
}

func findFinding(tx *store.Tx, id string) (*store.Finding, error) {
	row, err := tx.Finding(fold(id))
	if errors.Is(err, store.ErrNotFound) {
		return nil, fmt.Errorf("there is no finding %s: check the id in the list of findings", quoted(id))
	}
	return row, err
}

// live reports whether it can be in a conflict.
func (it *item) live() bool { return it.Status != store.FindingRejected && it.stale == "" }

// remembered reports whether it may be told to agents.
func (it *item) remembered() bool {
	return it.Promoted > 0 && it.Status == store.FindingAccepted && it.freshness == freshness{}
}

// stale is no review, but a brief sets those findings apart as if it were.
const stale store.Review = "stale"

// section is the one part of a brief that it belongs in. A mere report cannot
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

// obstacle says what, apart from a review, keeps it from promotion, and what helps.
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
	}
	return ""
}
