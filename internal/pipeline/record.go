package pipeline

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/ratatoskr/ratatoskr/internal/coordinate"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/build"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/roles"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// What is remembered across builds only advises: no gate reads it.
const (
	remembered = 200 // how many of a stream's latest entries count
	recursAt   = 3   // in how many builds a gate must fail for the failure to count as recurring

	held, missed = "held", "missed"
)

func roleStream(role roles.Role) string { return "role/" + role.Name + "/" + role.Hash() }

// scoring adds to a role's record whether its work held up.
func scoring(state *home.State, session string, score build.Score) func(*store.Tx) error {
	role, err := loadRole(state, score.Role)
	entry := store.Entry{Stream: roleStream(role), Kind: missed, Actor: score.Role, Text: session}
	if score.Held {
		entry.Kind = held
	}
	return func(tx *store.Tx) error {
		if err == nil { // a role's file that has broken meanwhile is reported by the role's next run
			tx.Log(entry)
		}
		return nil
	}
}

// reporting adds a verdict's blockers to the findings ledger.
func reporting(work string, secrets []string, report build.Report) func(*store.Tx) error {
	reporter := coordinate.Reporter{Mission: work, Worker: report.Run, Secrets: secrets}
	return func(tx *store.Tx) error {
		for _, text := range report.Blockers {
			if _, err := reporter.Blocker(tx, text, coordinate.Citation{Kind: "git", Reference: report.Commit}); err != nil {
				return err
			}
		}
		return nil
	}
}

// Record is how well a role's present prompt has done. Held counts a planner's plans that passed review, an
// executor's tries that passed verification, or any other role's runs that ended in a valid hand-in.
type Record struct {
	Held int `json:"held"`
	Of   int `json:"of"`
}

func (r Record) String() string {
	if r.Of == 0 {
		return "no runs"
	}
	return fmt.Sprintf("%d of %d", r.Held, r.Of)
}

// RecordOf returns a role's record.
func RecordOf(tx *store.Tx, role roles.Role) (Record, error) {
	entries, err := tx.Latest(roleStream(role), remembered)
	record := Record{Of: len(entries)}
	for _, e := range entries {
		if e.Kind == held {
			record.Held++
		}
	}
	return record, err
}

func failureStream(repo string) string { return "failures/" + repo }

// remembering records that a gate has failed in a repository.
func remembering(repo, work string, t build.Tripped) func(*store.Tx) error {
	return func(tx *store.Tx) error {
		tx.Log(store.Entry{
			Stream: failureStream(repo), Kind: "tripped", Actor: t.Gate,
			Text: prose.Line(t.Detail, 300), Data: strconv.Quote(work),
		})
		return nil
	}
}

func recurringFailures(tx *store.Tx, repo string) (recurring []string, err error) {
	entries, err := tx.Latest(failureStream(repo), remembered)
	builds, last := map[string][]string{}, map[string]string{} // by gate
	for _, e := range slices.Backward(entries) {
		last[e.Actor] = e.Text
		if !slices.Contains(builds[e.Actor], e.Data) {
			builds[e.Actor] = append(builds[e.Actor], e.Data)
		}
	}
	for _, gate := range slices.Sorted(maps.Keys(builds)) {
		if n := len(builds[gate]); n >= recursAt {
			recurring = append(recurring, fmt.Sprintf("%s failed in %d builds, last with: %s", gate, n, last[gate]))
		}
	}
	return recurring, err
}
