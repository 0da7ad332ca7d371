package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/coordinate"
	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/home"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

type coordinateCmd struct {
	Start    missionStartCmd `cmd:"" help:"Start a mission." example:"coordinate start 'Why do logins fail?' --mission auth"`
	Template struct {
		List  templateListCmd  `cmd:"" help:"List the templates." example:"coordinate template list"`
		Show  templateShowCmd  `cmd:"" help:"Show a template's workers." example:"coordinate template show software-delivery"`
		Apply templateApplyCmd `cmd:"" help:"Start a mission with a template's workers." example:"coordinate template apply release-validation --mission rc1"`
	} `cmd:"" help:"Work with mission templates." example:"coordinate template list"`
	Worker struct {
		Create workerCreateCmd `cmd:"" help:"Add a worker to a mission." example:"coordinate worker create --mission auth --worker api"`
	} `cmd:"" help:"Manage workers." example:"coordinate worker create --mission auth --worker api"`
	Assign           assignCmd           `cmd:"" help:"Give a worker a task." example:"coordinate assign --mission auth --worker api 'Trace the 401s'"`
	Report           reportFindingCmd    `cmd:"" help:"Report a finding." example:"coordinate report --mission auth --worker api --summary 'Keys are cached for ever' --evidence file:auth/keys.go:40"`
	Brief            briefCmd            `cmd:"" help:"Tell where a mission stands, and the next decision." example:"coordinate brief --mission auth"`
	Inspect          inspectCmd          `cmd:"" help:"Show all that is known of a mission." example:"coordinate inspect --mission auth --json"`
	Decide           decideCmd           `cmd:"" help:"Review a finding." example:"coordinate decide --mission auth --finding f-1a2b3c4d5e6f --status accepted"`
	Promote          promoteCmd          `cmd:"" help:"Make an accepted finding memory." example:"coordinate promote --mission auth --finding f-1a2b3c4d5e6f"`
	Retract          retractCmd          `cmd:"" help:"Take a finding out of memory." example:"coordinate retract --mission auth --finding f-1a2b3c4d5e6f"`
	Checkout         checkoutCmd         `cmd:"" help:"Print a mission's promoted, fresh findings." example:"coordinate checkout --mission auth"`
	Ledger           ledgerCmd           `cmd:"" help:"Count what became of each worker's findings." example:"coordinate ledger --mission auth"`
	DetectConflicts  detectCmd           `cmd:"" help:"Record the open conflicts in the log." example:"coordinate detect-conflicts --mission auth --semantic"`
	ApprovalPacket   packetCmd           `cmd:"" help:"List the open findings, with decisions to edit." example:"coordinate approval-packet --mission auth"`
	ApplyApproval    applyApprovalCmd    `cmd:"" help:"Apply a list of decisions: all, or none." example:"coordinate apply-approval --mission auth --decisions-file decisions.json"`
	ReviewExport     reviewExportCmd     `cmd:"" help:"Print the approval packet as Markdown." example:"coordinate review-export --mission auth > review.md"`
	Handoff          handoffCmd          `cmd:"" help:"Record and print a mission's memory, for a successor." example:"coordinate handoff --mission auth"`
	VerifyHandoff    verifyHandoffCmd    `cmd:"" help:"Check the proof packets of a mission's handoffs against the log." example:"coordinate verify-handoff --mission auth"`
	Graph            graphCmd            `cmd:"" help:"Print a mission's nodes and edges, as Mermaid or JSON." example:"coordinate graph --mission auth > auth.mmd"`
	AdapterTemplate  adapterTemplateCmd  `cmd:"" help:"Print a starter that makes an outside agent a worker." example:"coordinate adapter-template langgraph --mission auth > langgraph_worker.py"`
	AuditReport      missionAuditCmd     `cmd:"" help:"Verify and print a mission's log." example:"coordinate audit-report --mission auth"`
	Benchmark        benchmarkCmd        `cmd:"" help:"Score the ledger, baselines and competitors on a workload." example:"coordinate benchmark --seed 1 --cases 50"`
	BenchmarkAdapter benchmarkAdapterCmd `cmd:"" help:"Prepare a competitor for the benchmark." example:"coordinate benchmark-adapter export-kit --output-dir kit"`
}

// missionFlags are shared by the commands that work on one mission.
type missionFlags struct {
	reporting
	Mission string `required:"" help:"The mission's id." placeholder:"M"`
	Actor   string `default:"coordinator" help:"Whom the log names for a decision." placeholder:"NAME"`
}

// printMission prints what fn makes of a mission in a store that exists.
func printMission[T fmt.Stringer](
	ctx context.Context, dir homeDir, f missionFlags, fn func(coordinate.Client) (T, error),
) error {
	if _, err := os.Stat(string(dir)); os.IsNotExist(err) {
		return fmt.Errorf("there is no mission in %s: start one with `ratatoskr coordinate start`, "+
			"or name another home with --home", dir)
	}
	client, err := dir.missionClient(ctx, f.Actor)
	if err != nil {
		return err
	}
	defer client.Store.Close()
	result, err := fn(client)
	if err != nil {
		return err
	}
	return f.print(result)
}

// missionClient needs no home until a finding cites a listed repository.
func (dir homeDir) missionClient(ctx context.Context, actor string) (coordinate.Client, error) {
	if err := coordinate.CheckID("an actor", actor); err != nil {
		return coordinate.Client{}, err
	}
	folder, err := filepath.Abs(string(dir))
	if err != nil {
		return coordinate.Client{}, err
	}
	var database string
	if home.Exists(folder) {
		cfg, err := dir.salvage()
		if err != nil {
			return coordinate.Client{}, err
		}
		database = cfg.Database
	}
	st, err := store.Open(ctx, folder, database)
	return coordinate.Client{Store: st, By: coordinate.By{Actor: actor}, Checkouts: dir.checkoutOf}, err
}

// checkoutOf returns a folder with the current files of a listed repository.
func (dir homeDir) checkoutOf(ctx context.Context, name string) (string, error) {
	cfg, err := dir.load()
	if err != nil {
		return "", err
	}
	repo, ok := cfg.Repos[name]
	if !ok {
		return "", notListed(name)
	}
	return forgesOf(cfg).Mirrors.View(ctx, repo)
}

func notListed(repo string) error {
	return fmt.Errorf("the repository %.100q is not listed: add it with `ratatoskr repo add`", repo)
}

// missionRepo returns the listed repository with the given name. Without a name, it returns the listed
// repository that holds the folder, or "" if none does.
func (dir homeDir) missionRepo(ctx context.Context, name, folder string) (string, error) {
	if name == "" && !home.Exists(string(dir)) {
		return "", nil
	}
	cfg, err := dir.load()
	if err != nil {
		return "", err
	}
	var here, origin string
	if folder, err := filepath.Abs(folder); err == nil && name == "" && len(cfg.Repos) > 0 {
		if repo, err := fence.Locate(ctx, folder); err == nil {
			here = repo.URL
			origin, _ = fence.Origin(ctx, here) // with no origin, only the path can match
		}
	}
	var cloned string
	for _, listed := range slices.Sorted(maps.Keys(cfg.Repos)) { // a repository may be listed under two names
		repo := cfg.Repos[listed]
		if strings.EqualFold(listed, name) || repo.URL == here {
			return listed, nil
		}
		if repo.URL == origin {
			cloned = cmp.Or(cloned, listed)
		}
	}
	if name != "" {
		return "", notListed(name)
	}
	return cloned, nil
}
