package pipeline

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/ratatoskr/ratatoskr/internal/pipeline/roles"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// What is remembered across builds only advises: no gate reads it.
const (
	remembered = 200 // entries of a stream that count
	recursAt   = 3   // builds

	held, missed = "held", "missed"
)

func roleStream(role roles.Role) string { return "role/" + role.Name + "/" + role.Hash() }

// mark adds to a role's record whether its work held up.
func (r *run) mark(name string, good bool) {
	role, err := r.role(name)
	if err != nil {
		return // its file broke meanwhile, which its next run will say
	}
	entry := store.Entry{Stream: roleStream(role), Kind: missed, Actor: name, Text: r.job.ID}
	if good {
		entry.Kind = held
	}
	r.effects = append(r.effects, func(tx *store.Tx) { tx.Log(entry) })
}

// score marks whether a role handed in its form. A run that failed is not its fault.
func (r *run) score(name string, err error) {
	if _, silent := errors.AsType[*silentError](err); silent || err == nil {
		r.mark(name, !silent)
	}
}

// Record is how a role's present prompt has done: a planner's plans that passed
// review, an executor's tries that passed verification, and the runs of any other
// that ended in a valid hand-in.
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

// tripped remembers that a gate has failed in this repository.
func (r *run) tripped(gate, detail string) {
	entry := store.Entry{Stream: failureStream(r.repo.Name), Kind: "tripped", Actor: gate, Text: prose.Line(detail, 300), Data: strconv.Quote(r.job.Work)}
	r.effects = append(r.effects, func(tx *store.Tx) { tx.Log(entry) })
}

func recurringFailures(tx *store.Tx, repo string) (recurring []string, err error) {
	entries, err := tx.Latest(failureStream(repo), remembered)
	builds, last := map[string][]string{}, map[string]string{} // by gate
	for _, e := range slices.Backward(entries) {
		builds[e.Actor], last[e.Actor] = appendNew(builds[e.Actor], e.Data), e.Text
	}
	for _, gate := range slices.Sorted(maps.Keys(builds)) {
		if n := len(builds[gate]); n >= recursAt {
			recurring = append(recurring, fmt.Sprintf("%s failed in %d builds, last with: %s", gate, n, last[gate]))
		}
	}
	return recurring, err
}
