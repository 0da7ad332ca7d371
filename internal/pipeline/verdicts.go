package pipeline

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/agent"
	"github.com/ratatoskr/ratatoskr/internal/coordinate"
	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/gate"
	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

// maxBlockers bounds what one verdict adds to the findings ledger.
const maxBlockers = 50

// judge asks a role for its verdict. Its blockers become findings.
func (r *run) judge(ctx context.Context, c call) (verdict, error) {
	verdicts, err := ask(ctx, r, c, verdictForm, verdict.check)
	if r.score(c.role, err); err != nil {
		return verdict{}, err
	}
	v := sum(verdicts)
	if !v.blocks() {
		return v, nil
	}
	reporter := coordinate.Reporter{Mission: r.job.Work, Worker: r.part(c), Secrets: r.dock.Secrets(r.state)}
	return v, r.job.Update(ctx, func(tx *store.Tx) error {
		for _, f := range v.Findings[:min(len(v.Findings), maxBlockers)] {
			if f.Severity == blocker && strings.TrimSpace(f.Text) != "" {
				if _, err := reporter.Blocker(tx, f.Text, coordinate.Citation{Kind: "git", Reference: c.commit}); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// verdictOn has a role judge the commit. The auditor gets the task, the plan and
// the diff, and no word from those who made them.
func (r *run) verdictOn(ctx context.Context, h hurdle, changes []fence.Change) (gate.Result, error) {
	diff, err := r.mirrors.Patch(ctx, r.repo, r.Head, r.focus(changes)...)
	if err != nil {
		return gate.Result{}, err
	}
	c := call{role: h.role, commit: r.Head, tools: readingTools}
	if h.name == auditGate {
		c.prompt, c.unbiased, c.provider = section("The task", r.Task), true, r.outsider()
	} else {
		c.prompt = r.assignment() + section("What the executors say, unverified", r.notes()) + section("What code has checked", r.evidence(1000))
	}
	c.prompt += section("The plan", r.Plan.String()) + section("The diff; your folder has the whole result", prose.Clip(diff, diffBytes)) + "\n" + h.question + "\n"

	v, err := r.judge(ctx, c)
	if silent, ok := errors.AsType[*silentError](err); ok {
		return result(gate.CouldNotRun, "%v", silent), nil
	}
	if !v.approves() {
		return result(gate.Fail, "%s", v), err
	}
	if h.name != auditGate {
		return result(gate.Pass, "%s", v), nil
	}
	if r.independent() {
		return result(gate.Pass, "Independent: a fresh context, on another provider than wrote the code. %s", v), nil
	}
	return result(gate.Pass, "Not independent: a fresh context, but on a provider that wrote the code. %s", v), nil
}

// wroteOn reports whether a provider has served a role that could change files.
func (b *Build) wroteOn(provider string) bool {
	return slices.ContainsFunc(b.Uses, func(u Use) bool {
		return slices.Contains(u.Providers, provider) && slices.ContainsFunc(u.Declared, func(tool string) bool {
			return slices.Contains(workingTools, tool) && !slices.Contains(readingTools, tool)
		})
	})
}

// outsider names a provider that wrote none of the code, if there is one.
func (r *run) outsider() string {
	for _, p := range agent.Providers(r.state.Config) {
		if !r.wroteOn(p.Name) {
			return p.Name
		}
	}
	return ""
}

func (b *Build) independent() bool {
	return !slices.ContainsFunc(b.Uses, func(u Use) bool { return u.Role == "auditor" && slices.ContainsFunc(u.Providers, b.wroteOn) })
}
