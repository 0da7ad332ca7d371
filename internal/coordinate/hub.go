package coordinate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Listing is the newest open findings.
type Listing struct {
	Findings  []Finding
	Total     int
	Conflicts []Conflict // the conflicts that the listed findings are in
}

func (l Listing) String() string {
	text := l.heading() + bullets(l.Findings)
	if len(l.Conflicts) > 0 {
		text += "\n\nIn conflict, until a side is rejected:" + bullets(l.Conflicts)
	}
	return text
}

// Gist is the listing with no word of a finding, for a model.
func (l Listing) Gist() string {
	return strings.TrimSpace(l.heading() + " " + strings.Join(idsOf(l.Findings), ", "))
}

func (l Listing) heading() string {
	switch {
	case l.Total == 0:
		return "No finding is open."
	case l.Total > len(l.Findings):
		return fmt.Sprintf("%d open findings; the newest %d:", l.Total, len(l.Findings))
	}
	return prose.Count(l.Total, "open finding") + ":"
}

// Open lists a repository's findings that are not promoted, rejected or
// superseded; with no repo, those of all repositories. Each is judged as in its mission's brief.
func (d Client) Open(ctx context.Context, repo string) (Listing, error) {
	return store.Get(ctx, d.Store, func(tx *store.Tx) (Listing, error) {
		rows, total, err := tx.OpenFindings(repo, shown)
		if err != nil {
			return Listing{}, err
		}
		l, items := Listing{Total: total}, make([]*item, len(rows))
		views, checkers := map[string]*view{}, map[string]*checker{}
		for i, row := range rows {
			if views[row.Mission] == nil {
				m, err := findMission(tx, row.Mission)
				if err != nil {
					return l, err
				}
				checkers[m.Repo] = cmp.Or(checkers[m.Repo], newChecker(d.files(ctx)))
				if views[m.ID], err = load(tx, m.ID, checkers[m.Repo]); err != nil {
					return l, err
				}
			}
			it := views[row.Mission].itemAt(row.Seq)
			items[i] = it
			same := func(c Conflict) bool { return c.has(it.ID) && c.Subject == it.conflict.Subject }
			if it.conflict != nil && !slices.ContainsFunc(l.Conflicts, same) {
				l.Conflicts = append(l.Conflicts, *it.conflict)
			}
		}
		l.Findings, err = describeAll(tx, items)
		return l, err
	})
}

// MissionOf returns the mission of a finding, which names the repository that Accept reads.
func MissionOf(tx *store.Tx, finding string) (store.Mission, error) {
	row, err := findFinding(tx, finding)
	if err != nil {
		return store.Mission{}, err
	}
	return findMission(tx, row.Mission)
}

// Accept accepts and promotes a finding, or changes nothing. It reads each file
// that the mission's findings cite, once. Without files, a finding that cites
// one in the repository is refused.
func Accept(tx *store.Tx, by By, finding string, files Files) (f Finding, err error) {
	m, err := MissionOf(tx, finding)
	if err != nil {
		return f, err
	}
	v, err := load(tx, m.ID, only(files))
	if err != nil {
		return f, err
	}
	err = tx.Try(func() (err error) {
		f, err = sole(v.decide(by, []Decision{{FindingID: finding, Status: store.FindingAccepted, Promote: true}}))
		return err
	})
	return f, err
}

// Reject rejects a finding, which also takes it out of memory. It reads no file.
func Reject(tx *store.Tx, by By, finding, rationale string) (Finding, error) {
	row, err := findFinding(tx, finding)
	if err == nil {
		err = review(tx, by, row, Decision{Status: store.FindingRejected, Rationale: rationale})
	}
	if err != nil {
		return Finding{}, err
	}
	return describe(tx, &item{Finding: row})
}
