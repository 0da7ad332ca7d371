package pipeline

import (
	"context"
	"strings"

	"github.com/ratatoskr/ratatoskr/internal/prose"
	"github.com/ratatoskr/ratatoskr/internal/store"
)

func (r *run) triage(ctx context.Context) error {
	briefs, err := ask(ctx, r, call{role: "scout", prompt: r.background(), commit: r.Base, tools: readingTools}, briefForm, func(b Brief) error {
		if err := b.check(); err != nil || b.Size != trivial || b.Plan == nil {
			return err
		}
		return r.lint(ctx, *b.Plan)
	})
	if r.score("scout", err); err != nil {
		return err
	}
	r.Brief, r.Phase = briefs[len(briefs)-1], consulting
	if r.Brief.Size == trivial {
		if r.Plan, r.Phase = r.Brief.Plan, reviewing; r.Plan == nil {
			r.Phase = planning
		}
	}
	r.Brief.Plan = nil
	r.log("scout", "the task is %s: %s", r.Brief.Size, prose.Line(r.Brief.Goal, 200))
	r.tell("works to this brief, which `!steer %s <text>` amends:\n%s", r.job.ID, prose.Quote(strings.TrimSpace(r.Brief.String())))
	return nil
}

// consult asks one adviser a step.
func (r *run) consult(ctx context.Context) error {
	advisers := []string{"metis"}
	if r.Brief.Size == architecture {
		advisers = append(advisers, "oracle", "librarian")
	}
	c := call{role: advisers[len(r.Advice)], commit: r.Base, tools: readingTools, prompt: r.background() + "\nName the risks that a plan for this must meet.\n"}
	switch c.role {
	case "metis":
		if err := r.job.View(ctx, func(tx *store.Tx) error {
			recurring, err := recurringFailures(tx, r.repo.Name)
			c.prompt += section("What has gone wrong here in three builds or more", bullets(recurring, 500))
			return err
		}); err != nil {
			return err
		}
	case "librarian": // who can reach the web has no files to send there
		c = call{role: c.role, tools: []string{"WebFetch", "WebSearch"}, unbiased: true, prompt: r.assignment()}
	}
	handed, err := ask(ctx, r, c, risksForm, func(risks) error { return nil })
	if r.score(c.role, err); err != nil {
		return err
	}
	found := handed[len(handed)-1].Risks
	r.Advice = append(r.Advice, advice{c.role, found})
	r.log(c.role, "names %s", prose.Count(len(found), "risk"))
	if len(r.Advice) == len(advisers) {
		if r.Phase = planning; r.Mode == reviewPlan {
			r.Phase = reviewing
		}
	}
	return nil
}
