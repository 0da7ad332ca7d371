package coordinate

import (
	"context"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/ratatoskr/ratatoskr/internal/store"
)

// Ledger is what became of each worker's findings.
type Ledger struct {
	Mission string  `json:"mission_id"`
	Workers []Tally `json:"workers"`
}

// Tally counts one worker's findings. The six from Accepted to Stale are the
// sections of the brief, and add up to Findings.
type Tally struct {
	Worker     string `json:"worker_id"`
	Findings   int    `json:"findings"`
	Accepted   int    `json:"accepted"`
	Pending    int    `json:"pending"`
	Rejected   int    `json:"rejected"`
	Deferred   int    `json:"deferred"`
	Conflicted int    `json:"conflicted"`
	Stale      int    `json:"stale"`
	Promoted   int    `json:"promoted"`
	Duplicate  int    `json:"duplicate"`
	Unbacked   int    `json:"missing_evidence"`
	Tested     int    `json:"test_backed"`
}

func (l Ledger) String() string {
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "worker\tfindings\taccepted\tpending\trejected\tdeferred\tconflicted\tstale"+
		"\tpromoted\tduplicate\tno evidence\ttest-backed")
	for _, t := range l.Workers {
		fmt.Fprintf(table, "%s"+strings.Repeat("\t%d", 11)+"\n", t.Worker,
			t.Findings, t.Accepted, t.Pending, t.Rejected, t.Deferred, t.Conflicted, t.Stale,
			t.Promoted, t.Duplicate, t.Unbacked, t.Tested)
	}
	table.Flush()
	return strings.TrimSuffix(b.String(), "\n")
}

// Ledger returns a mission's ledger.
func (d Client) Ledger(ctx context.Context, mission string) (Ledger, error) {
	return read(ctx, d, mission, (*view).ledger)
}

func (v *view) ledger() (Ledger, error) {
	workers, err := v.tx.Workers(v.mission.ID)
	if err != nil {
		return Ledger{}, err
	}
	l, index := Ledger{v.mission.ID, make([]Tally, len(workers))}, map[string]int{}
	for i, w := range workers {
		l.Workers[i].Worker, index[w.ID] = w.ID, i
	}
	count := func(n *int, applies bool) {
		if applies {
			*n++
		}
	}
	for _, it := range v.items {
		t, section := &l.Workers[index[it.Worker]], it.section()
		t.Findings++
		count(&t.Accepted, section == store.FindingAccepted)
		count(&t.Pending, section == store.FindingPending)
		count(&t.Rejected, section == store.FindingRejected)
		count(&t.Deferred, section == store.FindingDeferred)
		count(&t.Conflicted, section == store.FindingConflicted)
		count(&t.Stale, section == stale)
		count(&t.Promoted, it.Promoted > 0)
		count(&t.Duplicate, it.duplicateOf != "")
		count(&t.Unbacked, it.Backing == store.Unbacked)
		count(&t.Tested, it.Backing >= store.Tested)
	}
	return l, nil
}
