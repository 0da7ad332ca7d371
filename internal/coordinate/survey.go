package coordinate

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Standing is how much of a mission waits for a decision.
type Standing struct {
	Open      int // findings that are neither memory, rejected nor deferred
	Conflicts int
}

// Standings returns the Standing of each mission. It reads each cited file once.
func (d Client) Standings(ctx context.Context, missions []string) ([]Standing, error) {
	return store.Get(ctx, d.Store, func(tx *store.Tx) ([]Standing, error) {
		standings, files := make([]Standing, len(missions)), newChecker(d.files(ctx))
		for i, mission := range missions {
			v, err := load(tx, mission, files)
			if err != nil {
				return nil, err
			}
			standings[i] = Standing{len(v.undecided()), len(v.conflicts)}
		}
		return standings, nil
	})
}

// Survey is a mission for a person who decides on its findings.
type Survey struct {
	Roster
	Next      string
	Conflicts []Conflict
	Sections  []Section // the sections that have findings, the most pressing first
}

// Section is the newest of the findings that have one status.
type Section struct {
	Name     store.Review
	Total    int
	Findings []Considered
}

// Considered is a finding, and what can become of it.
type Considered struct {
	Finding
	Remembered bool   // agents are told of the finding now
	Obstacle   string // why Accept would refuse the finding
	Rationale  string // given with the finding's last review
}

// Survey returns at most limit findings of each section, or with an id only that finding. What is new stays new.
func (d Client) Survey(ctx context.Context, mission, id string, limit int) (Survey, error) {
	return read(ctx, d, mission, func(v *view) (s Survey, err error) {
		s.Next = v.next()
		s.Conflicts = slices.DeleteFunc(slices.Clone(v.conflicts), func(c Conflict) bool { return id != "" && !c.has(id) })
		if s.Roster, err = roster(v.tx, mission); err != nil {
			return s, err
		}
		rationales, err := v.rationales()
		if err != nil {
			return s, err
		}
		for _, name := range []store.Review{
			store.FindingConflicted, store.FindingPending, store.FindingAccepted,
			store.FindingDeferred, stale, store.FindingRejected,
		} {
			members := slices.DeleteFunc(slices.Clone(v.items), func(it *item) bool {
				return it.section() != name || id != "" && it.ID != id
			})
			slices.Reverse(members)
			section := Section{Name: name, Total: len(members)}
			for _, it := range head(members, limit) {
				f, err := describe(v.tx, it)
				if err != nil {
					return s, err
				}
				obstacle := v.obstacleToAccepting(it, d.By)
				section.Findings = append(section.Findings, Considered{f, it.remembered(), obstacle, rationales[it.ID]})
			}
			if section.Total > 0 {
				s.Sections = append(s.Sections, section)
			}
		}
		return s, nil
	})
}

// obstacleToAccepting tries a rejected finding out as an accepted one, since only then can it be in a conflict.
func (v *view) obstacleToAccepting(it *item, by By) string {
	if by.Actor == it.Worker {
		return ownFinding(it.Finding).Error()
	}
	if it.Status == store.FindingRejected {
		it.Status = store.FindingAccepted
		v.compare()
		defer v.compare()
		defer func() { it.Status = store.FindingRejected }()
	}
	return it.obstacle()
}

// rationales returns the reason that was given with each finding's last review.
func (v *view) rationales() (map[string]string, error) {
	entries, err := v.tx.MissionLog(v.mission.ID)
	reasons := map[string]string{}
	for _, e := range entries {
		if e.Kind != kindReview {
			continue
		}
		var d Decision
		if err := json.Unmarshal([]byte(e.Data), &d); err != nil {
			return nil, err
		}
		reasons[d.FindingID] = d.Rationale
	}
	return reasons, err
}
