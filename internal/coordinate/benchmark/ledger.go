package benchmark

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/coordinate"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// replay reports a scenario's findings, decides on them by policy, and reads the outcome from the ledger.
func replay(ctx context.Context, client coordinate.Client, mission string, s scenario) (o outcome, err error) {
	names, err := reportAll(ctx, client, mission, s)
	if err != nil {
		return o, err
	}
	start := time.Now()
	brief, err := client.Brief(ctx, mission)
	if err != nil {
		return o, err
	}
	o.briefTime, o.returned = time.Since(start), brief.String()
	whole, err := client.Inspect(ctx, mission)
	if err != nil {
		return o, err
	}
	for _, c := range whole.Brief.Conflicts {
		var sides []string
		for _, side := range c.Sides {
			sides = append(sides, names[side.FindingIDs[0]])
		}
		o.conflicts = append(o.conflicts, sides)
	}
	fresh := slices.Concat(whole.Brief.Pending, whole.Brief.Conflicted)
	slices.SortFunc(fresh, func(a, b coordinate.Finding) int { return cmp.Compare(a.Logged.Seq, b.Logged.Seq) })
	o.merged = map[string]string{}
	for _, f := range slices.Concat(fresh, whole.Brief.Stale) {
		o.merged[names[f.ID]] = names[cmp.Or(f.DuplicateOf, f.ID)]
	}

	start = time.Now()
	if err := apply(ctx, client, mission, decide(fresh)); err != nil {
		return o, err
	}
	o.promoteTime = time.Since(start)
	checkout, err := client.Checkout(ctx, mission, 0, false)
	if err != nil {
		return o, err
	}
	audit, err := client.Audit(ctx, mission)
	if err != nil {
		return o, err
	}
	for _, f := range checkout.Findings {
		o.accepted = append(o.accepted, names[f.ID])
		if audit.Events[f.Logged.Seq-1].Logged == f.Logged {
			o.cited++
		}
	}
	o.injected = checkout.Prompt
	return o, nil
}

// reportAll returns the workload's name for each finding's id.
func reportAll(ctx context.Context, client coordinate.Client, mission string, s scenario) (map[string]string, error) {
	names := map[string]string{}
	var workers []store.Worker
	for _, w := range s.Workers {
		workers = append(workers, store.Worker{ID: w.ID, Assignments: []string{cmp.Or(w.Assignment, s.Objective)}})
	}
	if _, err := client.Start(ctx, store.Mission{ID: mission, Objective: s.Objective}, workers...); err != nil {
		return nil, err
	}
	for _, w := range s.Workers {
		for _, f := range w.Findings {
			report := coordinate.Report{Claim: f.Claim}
			for _, e := range f.Evidence {
				if e.Stale {
					e.SupersededBy = cmp.Or(e.SupersededBy, "a later source")
				}
				report.Evidence = append(report.Evidence, e.Citation)
			}
			stored, err := client.Report(ctx, coordinate.Reporter{Mission: mission, Worker: w.ID, Replay: true}, report)
			if err == nil {
				err = ctx.Err()
			}
			if err != nil {
				return nil, fmt.Errorf("the finding %.100q: %w", f.ID, err)
			}
			names[stored.ID] = f.ID
		}
	}
	return names, nil
}

// decide is the coordinator's policy. It ignores confidence. Of the claims for
// one key it accepts the one with the most weight, and with a tie it defers.
func decide(fresh []coordinate.Finding) []coordinate.Decision {
	// Each distinct source weighs 1, and a command that passed weighs 2. A claim
	// is named by the first finding that made it.
	weights, counted, keys := map[string]int{}, map[[2]string]bool{}, map[string]string{}
	for _, f := range fresh {
		claim := cmp.Or(f.DuplicateOf, f.ID)
		keys[claim] = cmp.Or(fold(f.Key), "\x00"+f.ID)
		for _, e := range f.Evidence {
			if source := [2]string{claim, e.Reference}; !counted[source] {
				counted[source] = true
				weights[claim]++
				if e.Result == "passed" {
					weights[claim]++
				}
			}
		}
	}
	best, ties := map[string]int{}, map[string]int{}
	for claim, weight := range weights {
		switch key := keys[claim]; {
		case weight > best[key]:
			best[key], ties[key] = weight, 0
		case weight == best[key]:
			ties[key]++
		}
	}
	decisions := make([]coordinate.Decision, len(fresh))
	for i, f := range fresh {
		claim := cmp.Or(f.DuplicateOf, f.ID)
		decisions[i] = coordinate.Decision{FindingID: f.ID, Status: store.FindingAccepted}
		switch key := keys[claim]; {
		case len(f.Evidence) == 0 || weights[claim] < best[key]:
			decisions[i].Status = store.FindingRejected
		case ties[key] > 0:
			decisions[i].Status = store.FindingDeferred
		}
	}
	return decisions
}

// apply records the reviews, and then promotes each accepted finding that they left in no conflict.
func apply(ctx context.Context, client coordinate.Client, mission string, decisions []coordinate.Decision) error {
	inParts := func(decisions []coordinate.Decision) error {
		for part := range slices.Chunk(decisions, coordinate.MaxDecisions) {
			if _, err := client.Decide(ctx, mission, part...); err != nil {
				return err
			}
		}
		return nil
	}
	if err := inParts(decisions); err != nil {
		return err
	}
	whole, err := client.Inspect(ctx, mission)
	if err != nil {
		return err
	}
	var promotions []coordinate.Decision
	for _, f := range whole.Brief.Accepted {
		promotions = append(promotions, coordinate.Decision{FindingID: f.ID, Status: f.Status, Promote: true})
	}
	return inParts(promotions)
}
