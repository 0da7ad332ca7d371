package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/gate"
	"github.com/ratatoskr/ratatoskr/internal/openspec"
	"github.com/ratatoskr/ratatoskr/internal/prose"
)

// The gates, by the names that people see.
const (
	lintGate       = "plan lint"
	reviewGate     = "plan review"
	verifyGate     = "verify"
	integrityGate  = "test integrity"
	importsGate    = "imports"
	complianceGate = "plan compliance"
	regressionGate = "regression"
	qaGate         = "QA"
	qualityGate    = "quality"
	fidelityGate   = "scope fidelity"
	securityGate   = "security"
	auditGate      = "audit"
)

// hurdle is a gate on the commit: code, or else a role's verdict.
type hurdle struct {
	name string
	code func(context.Context, []fence.Change) (gate.Result, error)

	role, question string
}

// hurdles lists what the commit must pass, cheap ones first.
func (r *run) hurdles(changes []fence.Change) []hurdle {
	list := []hurdle{
		{name: integrityGate, code: r.testIntegrity},
		{name: importsGate, code: r.imports},
		{name: complianceGate, code: r.planCompliance},
		{name: regressionGate, code: r.regression},
		{name: qaGate, code: r.qa},
	}
	if !r.trivial() {
		list = append(list,
			hurdle{name: qualityGate, role: "reviewer", question: "Judge the quality of this change, and of its tests."},
			hurdle{name: fidelityGate, role: "oracle", question: "Judge scope fidelity: does this change do all that was asked, and nothing else?"})
	}
	if slices.ContainsFunc(changes, func(c fence.Change) bool { return gate.IsSensitive(c.Path) }) {
		list = append(list, hurdle{name: securityGate, role: "security-reviewer", question: "This change touches sensitive paths. Judge its security."})
	}
	return append(list, hurdle{name: auditGate, role: "auditor", question: "Judge whether this diff really does what the task and the plan say. Each gap is a finding."})
}

// finalWave takes the commit over one more hurdle, sends it back, or lets it land.
func (r *run) finalWave(ctx context.Context) error {
	changes, err := r.ownChanges(ctx)
	switch {
	case err != nil:
		return err
	case len(changes) == 0:
		return &stopError{gate: complianceGate, detail: "The diff is empty."}
	case r.Change != "" && r.Archived == nil:
		return r.archive(ctx)
	}
	for _, h := range r.hurdles(changes) {
		i := slices.IndexFunc(r.Gates, func(g Gate) bool { return g.Name == h.name })
		if i < 0 {
			return r.clear(ctx, h, changes)
		}
		g, returns := r.Gates[i], &r.Loops.Final
		if h.name == auditGate {
			returns = &r.Loops.Audit
		}
		switch {
		case g.Open():
			continue
		case g.Status != gate.Fail:
			return r.stop(g.Name, "It could not run. "+g.Detail)
		case r.Loops.Stalled == r.Head:
			return r.stop(g.Name, g.Detail+"\nIt went back, and nothing was changed.")
		case *returns >= maxReturns:
			return r.stop(g.Name, fmt.Sprintf("%s\nThe work has gone back %d times.", g.Detail, maxReturns))
		}
		*returns++
		r.tripped(g.Name, g.Detail)
		r.rework(fmt.Sprintf("The gate %s fails. %s", g.Name, g.Detail))
		return nil
	}
	r.Phase = leaving
	return nil
}

func (r *run) clear(ctx context.Context, h hurdle, changes []fence.Change) (err error) {
	g := Gate{Name: h.name, Role: h.role}
	if h.code == nil {
		g.Result, err = r.verdictOn(ctx, h, changes)
	} else if g.Result, err = h.code(ctx, changes); err != nil && ctx.Err() == nil {
		g.Result, err = gate.Result{Status: gate.CouldNotRun, Detail: err.Error()}, nil
	}
	if err != nil {
		return err
	}
	r.Gates = append(r.Gates, g)
	r.log(h.role, "%s on %.12s: %s. %s", g.Name, r.Head, g.Status, prose.Line(g.Detail, 200))
	return nil
}

// ownChanges is what the executors have changed.
func (r *run) ownChanges(ctx context.Context) ([]fence.Change, error) {
	changes, err := r.mirrors.Changes(ctx, r.repo, r.Base, r.Head)
	return slices.DeleteFunc(changes, func(c fence.Change) bool { return slices.Contains(r.Archived, c.Path) }), err
}

// focus names the paths whose diff is worth reading, unless that is all of them.
func (b *Build) focus(own []fence.Change) (paths []string) {
	for i := 0; i < len(own) && b.Change != ""; i++ {
		paths = append(paths, own[i].Path)
	}
	return paths
}

// archive ticks and archives the OpenSpec change, so that the gates see the very
// commit that lands.
func (r *run) archive(ctx context.Context) error {
	const tree = 0 // which no todo has
	r.discard(ctx, tree)
	defer r.discard(ctx, tree)
	branch, dir := r.treeOf(tree)
	worktree, err := r.mirrors.Worktree(ctx, r.repo, branch, dir, r.Head)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := openspec.Archive(root, r.Change, time.Now()); err != nil {
		return fmt.Errorf("the change could not be archived: %w", err)
	}
	snapshot, err := worktree.Commit(ctx, "Archive "+r.Change)
	if err == nil {
		err = r.graft(ctx, snapshot.Commit)
	}
	if err != nil {
		return err
	}
	for _, change := range snapshot.Changes {
		r.Archived = append(r.Archived, change.Path)
	}
	r.log("", "the change %s is ticked and archived", r.Change)
	return nil
}

// testCommand is the owner's or else the base's, so that no change can swap it.
func (r *run) testCommand() string { return cmp.Or(r.repo.Test, r.Test) }
