package mcpserver

import (
	"cmp"
	"context"

	"github.com/ratatoskr/ratatoskr/internal/coordinate"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

const defaultTokens = 4000

type inMission struct {
	Mission string `json:"mission_id"`
}

type inWorker struct {
	inMission
	Worker string `json:"worker_id,omitempty" jsonschema:"needed unless the server was started for one worker"`
}

// reported shows the keys in use, so that the same question gets the same key.
type reported struct {
	coordinate.Finding
	Keys []string `json:"claim_keys_in_use,omitempty"`
}

func (s *server) addWorking() {
	add(s, writes, "start", "Start a mission: an objective that workers report findings on.",
		func(ctx context.Context, in struct {
			inMission
			Objective string `json:"objective"`
			Repo      string `json:"repo,omitempty" jsonschema:"the listed repository whose memory its promoted findings join"`
		}) (coordinate.Roster, error) {
			repo, err := s.Repo(ctx, in.Repo)
			if err != nil {
				return coordinate.Roster{}, err
			}
			return s.Client.Start(ctx, store.Mission{ID: in.Mission, Objective: in.Objective, Repo: repo})
		})
	add(s, writes, "worker_create", "Add a worker to a mission.",
		func(ctx context.Context, in inWorker) (coordinate.Roster, error) {
			worker, err := s.subject(in.Worker)
			if err != nil {
				return coordinate.Roster{}, err
			}
			return s.Client.AddWorker(ctx, in.Mission, worker)
		})
	add(s, writes, "assign", "Give a worker a task.",
		func(ctx context.Context, in struct {
			inWorker
			Assignment string `json:"assignment"`
		}) (coordinate.Roster, error) {
			worker, err := s.subject(in.Worker)
			if err != nil {
				return coordinate.Roster{}, err
			}
			return s.Client.Assign(ctx, in.Mission, worker, in.Assignment)
		})
	add(s, writes, "report_finding",
		"Report one fact with its evidence. It stays pending until a coordinator decides.", s.report)
	add(s, reads, "merge_brief",
		"Tell where a mission stands: findings by status, conflicts, what is new and the next decision. "+
			"Only coordination_checkout is authoritative.",
		func(ctx context.Context, in inMission) (coordinate.Brief, error) {
			if s.Coordinator {
				return s.Client.Brief(ctx, in.Mission)
			}
			return s.Client.Peek(ctx, in.Mission)
		})
	add(s, reads, "checkout", "Get a mission's accepted, promoted and fresh findings.",
		func(ctx context.Context, in struct {
			inMission
			Diagnostics bool `json:"include_diagnostics,omitempty" jsonschema:"also list open findings, which are not authoritative"`
			Tokens      int  `json:"max_tokens,omitempty" jsonschema:"of the prompt; 4000 by default"`
		}) (coordinate.Checkout, error) {
			return s.Client.Checkout(ctx, in.Mission, cmp.Or(in.Tokens, defaultTokens), in.Diagnostics)
		})
	add(s, reads, "performance_ledger", "Count what became of each worker's findings.",
		func(ctx context.Context, in inMission) (coordinate.Ledger, error) {
			return s.Client.Ledger(ctx, in.Mission)
		})
	add(s, writes, "handoff", "Record and return a mission's memory, for whoever takes it over.",
		func(ctx context.Context, in struct {
			inMission
			Summary string `json:"summary,omitempty"`
		}) (coordinate.Handoff, error) {
			return s.Client.Handoff(ctx, in.Mission, in.Summary)
		})
}

func (s *server) report(ctx context.Context, in struct {
	inWorker
	coordinate.Report
}) (out reported, err error) {
	worker, err := s.worker(in.Worker)
	// A worker named with --worker joins by itself. One that a model names must exist, as the name could be a slip.
	if err == nil && s.Worker != "" {
		_, err = s.Client.AddWorker(ctx, in.Mission, worker)
	}
	if err == nil {
		out.Keys, err = s.Client.Keys(ctx, in.Mission)
	}
	if err == nil {
		r := coordinate.Reporter{Mission: in.Mission, Worker: worker, Place: s.Place}
		out.Finding, err = s.Client.Report(ctx, r, in.Report)
	}
	return out, err
}

func (s *server) addDeciding() {
	add(s, decides, "review_finding", "Set a finding's status. The latest review stands.",
		func(ctx context.Context, in struct {
			inMission
			coordinate.Decision
		}) (coordinate.Finding, error) {
			return s.Client.Review(ctx, in.Mission, in.Decision)
		})
	add(s, decides, "promote", "Make an accepted finding memory. It needs evidence, freshness and no open conflict.",
		func(ctx context.Context, in struct {
			inMission
			Finding string `json:"finding_id"`
		}) (coordinate.Finding, error) {
			return s.Client.Promote(ctx, in.Mission, in.Finding)
		})
	add(s, decides, "approval_packet", "List the open findings, each with what to do next, and decisions to edit.",
		func(ctx context.Context, in inMission) (coordinate.Packet, error) {
			return s.Client.Packet(ctx, in.Mission)
		})
	add(s, decides, "apply_approval", "Apply a list of decisions: all of them, or none.",
		func(ctx context.Context, in struct {
			inMission
			Decisions []coordinate.Decision `json:"decisions"`
		}) (coordinate.Decided, error) {
			return s.Client.Decide(ctx, in.Mission, in.Decisions...)
		})
}
