package pipeline

import (
	"context"
	"errors"
	"slices"

	"github.com/ratatoskr/ratatoskr/internal/agent"
	"github.com/ratatoskr/ratatoskr/internal/fence"
	"github.com/ratatoskr/ratatoskr/internal/pipeline/gate"
	"github.com/ratatoskr/ratatoskr/internal/prose"
)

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
